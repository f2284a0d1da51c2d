package evidence_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/proxygate/proxygate/harness/evidence"
)

// Each line of flows.jsonl is a Flow.
func ExampleFlow() {
	const line = `{"route":"direct","target":"dl.example.test:443","step":"deploy","node":"n1","exe":"/usr/bin/curl"}`
	var flow evidence.Flow
	if err := json.Unmarshal([]byte(line), &flow); err != nil {
		log.Fatal(err)
	}
	if flow.Route == evidence.Direct {
		fmt.Println(flow.Exe, "on", flow.Node, "dialled", flow.Target)
	}
	// Output: /usr/bin/curl on n1 dialled dl.example.test:443
}
