package scenario_test

import (
	"fmt"

	"github.com/proxygate/proxygate/harness/scenario"
)

func ExampleParse() {
	_, err := scenario.Parse([]byte(`version: 1
nodes:
  - name: web
steps:
  - {name: smoke, run: "true", node: wbe}
rules: {bypas: warning}
`), "smoke.yaml")
	fmt.Println(err)
	// Output:
	// smoke.yaml:5:38: steps[0].node: unknown node "wbe": did you mean "web"?
	// smoke.yaml:6:9: rules.bypas: unknown rule "bypas": did you mean "bypass"?
}

func ExampleScenario_YAML() {
	s := scenario.Scenario{
		Nodes: []scenario.Node{{Name: "web"}},
		Steps: []scenario.Step{{Name: "deploy", Playbook: "site.yml"}},
	}
	text, _ := s.YAML()
	fmt.Print(string(text))
	// Output:
	// version: 1
	// nodes:
	//   - {name: web}
	// steps:
	//   - {name: deploy, playbook: site.yml}
}
