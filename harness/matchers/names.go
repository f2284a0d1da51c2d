package matchers

import (
	"fmt"
	"maps"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
)

// checkNames refuses a step that did not run, a node that did not start and a component that is not declared.
func (v *view) checkNames() error {
	if v.blank != "" {
		return fmt.Errorf("the %s is empty", v.blank)
	}
	var steps, nodes, components []string
	for _, step := range v.result.Run.Steps {
		steps = append(steps, step.Name)
	}
	for _, node := range v.result.Run.Nodes {
		if v.step == "" || slices.Index(steps, node.Joined) <= slices.Index(steps, v.step) {
			nodes = append(nodes, node.Name)
		}
	}
	for _, c := range v.result.Scenario.Components {
		if !slices.Contains(components, c.Name) {
			components = append(components, c.Name)
		}
	}
	switch {
	case v.step != "" && !slices.Contains(steps, v.step):
		return fmt.Errorf("no step %q ran; the steps that did: %s", v.step, list(steps))
	case v.node != "" && !slices.Contains(nodes, v.node):
		return fmt.Errorf("no node %q was up; the nodes that were: %s", v.node, list(nodes))
	case v.component != "" && !slices.Contains(components, v.component):
		return fmt.Errorf("the scenario has no component %q; its components: %s", v.component, list(components))
	}
	return nil
}

// trace is a sign that a program or a file exists.
type trace struct {
	program
	files []string
}

// traces lists all that opened a connection, held a proxy setting or ran as a service, at any time.
func (v *view) traces() []trace {
	var traces []trace
	for p := range v.programs {
		traces = append(traces, trace{program: p})
	}
	for _, h := range v.holders {
		traces = append(traces, trace{program{h.State.Node, component.Stable(h.Actor)}, h.Files()})
	}
	for _, snapshot := range v.snapshots {
		for _, service := range snapshot.Services {
			traces = append(traces, trace{program: program{snapshot.Node, actorOf(service)}})
		}
	}
	return traces
}

func actorOf(service evidence.Service) evidence.Actor {
	return evidence.Actor{Unit: service.Unit, Exe: service.Exe}
}

// checkTraces refuses a key that matches nothing in the whole run. Otherwise every
// claim that a misspelt unit did not do something would be true.
func (v *view) checkTraces() error {
	if v.ifAny {
		return nil
	}
	traces := v.traces()
	for _, c := range v.criteria() {
		if slices.ContainsFunc(traces, func(t trace) bool { return c.alone.picks(v.result.Scenario.Components, t.node, t.actor, t.files) }) {
			continue
		}
		seen := map[string]bool{}
		for _, t := range traces {
			for _, name := range v.namesOf(t, c.key) {
				seen[name] = true
			}
		}
		delete(seen, "")
		return fmt.Errorf("%s %q left no trace: no connection, no proxy setting, no running service\n"+
			"Those that did: %s\nIf it is spelt right and may leave none, add IfAny() to the selection",
			c.key, c.value, list(slices.Sorted(maps.Keys(seen))))
	}
	return nil
}

// namesOf lists the values of a key that would select a trace.
func (v *view) namesOf(t trace, key string) []string {
	switch key {
	case "file":
		return t.files
	case "exe":
		return []string{component.Program(t.actor.Exe), component.Program(t.actor.Script)}
	case "component":
		if c := component.Of(v.result.Scenario.Components, t.node, t.actor, t.files); c != nil {
			return []string{c.Name}
		}
	}
	return []string{map[string]string{"unit": t.actor.Unit, "pod": t.actor.Pod, "task": t.actor.Task, "role": t.actor.Role}[key]}
}
