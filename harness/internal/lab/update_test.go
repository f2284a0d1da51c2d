package lab

import (
	"testing"

	"github.com/proxygate/proxygate/harness/scenario"
)

func TestWhichEditsARunningLabFollows(t *testing.T) {
	old := scenario.Scenario{Name: "it", Dir: "/project", Nodes: []scenario.Node{{Name: "n1"}}, Internet: scenario.Internet{Mirror: "/given"}}
	for name, c := range map[string]struct {
		edit     func(*scenario.Scenario)
		followed bool
	}{
		"a file":      {func(sc *scenario.Scenario) { sc.Internet.Files = []scenario.File{{URL: "http://a.test/"}} }, true},
		"direct":      {func(sc *scenario.Scenario) { sc.Internet.Direct = scenario.Serve }, true},
		"a group":     {func(sc *scenario.Scenario) { sc.Nodes[0].Groups = []string{"a"} }, true},
		"a user":      {func(sc *scenario.Scenario) { sc.Nodes[0].User = "deploy" }, false},
		"internal":    {func(sc *scenario.Scenario) { sc.Internal = []string{"a.test"} }, false},
		"a deny list": {func(sc *scenario.Scenario) { sc.Proxy.Deny = []string{"a.test"} }, false},
	} {
		edited := scenario.Scenario{Nodes: []scenario.Node{{Name: "n1"}}}
		c.edit(&edited)
		next, err := afterEdit(&old, &edited)
		if (err == nil) != c.followed {
			t.Errorf("%s: got %v", name, err)
		} else if c.followed && (next.Name != old.Name || next.Dir != old.Dir || next.Internet.Mirror != "/given") {
			t.Errorf("%s: the lab would follow %+v", name, next)
		}
	}
}
