package matchers

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/scenario"
)

// view is a selection from a run whose evidence is all there, and whose names the run knows.
type view struct {
	Selection
	// snapshots and holders are those of the whole run.
	snapshots []evidence.Snapshot
	holders   []*holders.Holder
	// programs has each that opened a connection, once. The flows themselves stay on disk: there can be millions.
	programs map[program]bool
}

// program is a process as components tell it from others.
type program struct {
	node  string
	actor evidence.Actor
}

func newView(s Selection) (*view, error) {
	result := s.result
	switch {
	case result == nil || result.Scenario == nil:
		return nil, errors.New("there is no result: it must come from harness.Run, Lab.Run or harness.Check")
	case rules.LacksEvidence(result.Report):
		return nil, missing(result.Report.Gaps)
	}
	v := &view{Selection: s, programs: map[program]bool{}}
	if err := v.checkNames(); err != nil {
		return nil, err
	}
	for snapshot, err := range result.Snapshots() {
		if err != nil {
			return nil, fmt.Errorf("evidence is missing: %w", err)
		}
		v.snapshots = append(v.snapshots, snapshot)
	}
	for _, state := range holders.Read(result.Scenario.Components, result.Run, v.snapshots) {
		v.holders = append(v.holders, state.All...)
	}
	err := v.eachFlow(func(flow *evidence.Flow) { v.programs[program{flow.Node, component.Stable(flow.Actor)}] = true })
	return v, err
}

func (v *view) eachFlow(visit func(*evidence.Flow)) error {
	for flow, err := range v.result.Flows() {
		if err != nil {
			return fmt.Errorf("evidence is missing: %w", err)
		}
		visit(&flow)
	}
	return nil
}

// input is the run for the rules to judge again, without its flows, and whichever rules its scenario turns off.
func (v *view) input() rules.Input {
	sc, run := *v.result.Scenario, v.result.Run
	sc.Rules, run.Flows = nil, 0
	return rules.Input{Scenario: &sc, Run: run, Snapshots: infallible(v.snapshots)}
}

func infallible[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

func (s Selection) at(step, node string) bool {
	return (s.step == "" || s.step == step) && (s.node == "" || s.node == node)
}

// picks reports whether s selects an actor, wherever and whenever it ran.
func (s Selection) picks(components []scenario.Component, node string, actor evidence.Actor, files []string) bool {
	if s.component != "" {
		if c := component.Of(components, node, actor, files); c == nil || c.Name != s.component {
			return false
		}
	}
	return component.Of([]scenario.Component{{Match: s.match}}, node, actor, files) != nil
}

func (v *view) hasActor(node string, actor evidence.Actor, files []string) bool {
	return v.picks(v.result.Scenario.Components, node, actor, files)
}

func (v *view) hasFlow(flow *evidence.Flow) bool {
	actor := flow.Actor
	if flow.Exe == "" {
		actor = evidence.Actor{} // as component.OfFlow has it
	}
	return v.at(flow.Step, flow.Node) && v.hasActor(flow.Node, actor, nil)
}

// selectedHolders leaves out what a node had at boot, since no step put it there.
func (v *view) selectedHolders() []*holders.Holder {
	return slices.DeleteFunc(slices.Clone(v.holders), func(h *holders.Holder) bool {
		return h.State.Step == "" || !v.at(h.State.Step, h.State.Node) || !v.hasActor(h.State.Node, h.Actor, h.Files())
	})
}

// checkAbsence returns an error if finding nothing would prove nothing: a name may be misspelt, or a step did not finish.
func (v *view) checkAbsence() error {
	if err := v.checkTraces(); err != nil {
		return err
	}
	// A scenario that lowers step-failed expects its steps to fail.
	if severity := v.result.Scenario.Rules[rulebook.StepFailed]; severity == scenario.Off || severity == scenario.Warning {
		return nil
	}
	for _, step := range v.result.Run.Steps {
		if step.Outcome != evidence.Failed && step.Outcome != evidence.TimedOut || v.step != "" && v.step != step.Name {
			continue
		}
		failures := slices.DeleteFunc(slices.Clone(v.result.Report.Findings), func(f evidence.Finding) bool {
			return f.Rule != rulebook.StepFailed || f.Step != step.Name
		})
		return fmt.Errorf("step %q did not run to its end, so what it would have done is unknown%s", step.Name, below(describeFindings(failures)))
	}
	return nil
}

// checkRead returns an error if some of the selected settings could not be read.
func (v *view) checkRead() error {
	for _, node := range v.result.Run.Nodes {
		wasRead := func(s evidence.Snapshot) bool { return s.Node == node.Name && s.Inventory != nil }
		if node.Controller && node.Name == v.node && !slices.ContainsFunc(v.snapshots, wasRead) {
			return errors.New("the controller's files and services are not read unless a step acts on it")
		}
	}
	for _, snapshot := range v.snapshots {
		for _, unread := range snapshot.Unread {
			if snapshot.Step != "" && v.at(snapshot.Step, snapshot.Node) && v.mayRead(snapshot.Node, unread.File) {
				return errors.New(line(fmt.Sprintf("%s on %s could not be read: %s", unread.File, snapshot.Node, unread.Cause)))
			}
		}
	}
	return nil
}

// mayRead reports whether a file is selected itself, or lies where a selected service's files do.
func (v *view) mayRead(node, file string) bool {
	return v.hasActor(node, evidence.Actor{}, []string{file}) || v.hasActor(node, evidence.Actor{Unit: holders.UnitOfFile(file)}, []string{file})
}
