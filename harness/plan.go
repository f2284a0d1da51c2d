package harness

import (
	"errors"
	"fmt"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// plan returns a copy of the scenario in which the next steps directly follow those that have begun.
// A next step replaces a planned step of the same name.
func plan(sc *scenario.Scenario, began []evidence.Step, next []scenario.Step) (*scenario.Scenario, error) {
	if len(next) == 0 {
		return nil, errors.New("no steps were given: for the scenario's own, pass its Steps")
	}
	for _, step := range began {
		if hasStep(next, step.Name) {
			return nil, fmt.Errorf("step %q has already run: give this one another name, so that the evidence of both counts", step.Name)
		}
	}
	if err := sc.ValidateSteps(next...); err != nil {
		return nil, err
	}
	later := slices.DeleteFunc(slices.Clone(sc.Steps[len(began):]), func(step scenario.Step) bool { return hasStep(next, step.Name) })
	planned := *sc
	planned.Steps = slices.Concat(sc.Steps[:len(began)], next, later)
	return &planned, soFar(&planned).Validate()
}

// soFar returns a copy of the scenario without references to steps that have not been given yet, since those would make it invalid.
func soFar(sc *scenario.Scenario) *scenario.Scenario {
	valid := *sc
	valid.Nodes = slices.Clone(sc.Nodes)
	for i, node := range valid.Nodes {
		if !hasStep(sc.Steps, node.Joins) {
			valid.Nodes[i].Joins = ""
		}
	}
	valid.Proxy.Faults = slices.DeleteFunc(slices.Clone(sc.Proxy.Faults), func(fault scenario.Fault) bool {
		return fault.Step != "" && !hasStep(sc.Steps, fault.Step)
	})
	return &valid
}

func hasStep(steps []scenario.Step, name string) bool {
	return slices.ContainsFunc(steps, func(step scenario.Step) bool { return step.Name == name })
}
