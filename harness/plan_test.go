package harness

import (
	"fmt"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

func stepsNamed(names string) (steps []scenario.Step) {
	for name := range strings.FieldsSeq(names) {
		steps = append(steps, scenario.Step{Name: name, Run: "true"})
	}
	return steps
}

func TestPlan(t *testing.T) {
	for _, c := range []struct{ planned, began, next, want string }{
		{"", "", "a b", "[a b]"},
		{"a b", "", "a b", "[a b]"},
		{"a b", "a", "x", "[a x b]"},
		{"a b c", "a", "c", "[a c b]"},
		{"a b", "a", "a", `step "a" has already run`},
		{"a", "", "", "no steps were given"},
		{"", "", "x x", `steps[1].name`},
	} {
		sc := &scenario.Scenario{Nodes: []scenario.Node{{Name: "n1"}}, Steps: stepsNamed(c.planned)}
		var began []evidence.Step
		for name := range strings.FieldsSeq(c.began) {
			began = append(began, evidence.Step{Name: name})
		}
		planned, err := plan(sc, began, stepsNamed(c.next))
		got := fmt.Sprint(err)
		if err == nil {
			var names []string
			for _, step := range planned.Steps {
				names = append(names, step.Name)
			}
			got = fmt.Sprint(names)
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAPlanThatAwaitsAStepCanBeSaved(t *testing.T) {
	sc := &scenario.Scenario{
		Nodes: []scenario.Node{{Name: "n1"}, {Name: "n2", Joins: "scale"}},
		Proxy: scenario.Proxy{Faults: []scenario.Fault{{Step: "scale", Status: 503}}},
	}
	var began []evidence.Step
	for i, name := range []string{"deploy", "scale"} {
		var err error
		if sc, err = plan(sc, began, stepsNamed(name)); err != nil {
			t.Fatal(err)
		}
		began = append(began, evidence.Step{Name: name})
		text, err := soFar(sc).YAML()
		if err != nil {
			t.Fatal(err)
		}
		saved, err := scenario.Parse(text, "scenario.yaml")
		if err != nil {
			t.Fatal(err)
		}
		if len(saved.Proxy.Faults) != i || (saved.Nodes[1].Joins == "scale") != (i == 1) {
			t.Errorf("saved with %s:\n%s", name, text)
		}
	}
}
