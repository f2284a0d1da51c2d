package capture

import (
	"os"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The list stands twice so that neither public package imports the other, and a flow's problem is a plain conversion.
func TestEvidenceNamesEveryProblemOfTheProxy(t *testing.T) {
	declared := func(path string) map[string]string {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		values := map[string]string{}
		for _, match := range regexp.MustCompile(`(\w+) +Problem = "(.*)"`).FindAllStringSubmatch(string(source), -1) {
			values[match[1]] = match[2]
		}
		if len(values) == 0 {
			t.Fatalf("%s declares no problem", path)
		}
		return values
	}
	if diff := cmp.Diff(declared("../../../../fakeproxy/exchange.go"), declared("../../../evidence/flow.go")); diff != "" {
		t.Error(diff)
	}
}
