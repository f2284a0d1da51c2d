package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/scenario"
)

// identity is what makes a finding one. Sightings with the same identity are
// folded, whatever their step and node.
type identity struct {
	rule string
	// minor lowers the rule's default severity to a warning.
	minor               bool
	component           string
	actor               evidence.Actor
	target, file, cause string
	// apart separates findings by something that they do not show as a field of their own.
	apart string
}

type folded struct {
	identity
	finding      evidence.Finding
	first        stepNode
	steps, nodes []string
	// causes, if set, are gathered from all sightings, so that folding hides none.
	causes []string
}

// findings folds sightings as they come, so memory grows with the faults and not with the evidence.
type findings struct {
	order *timeline
	all   map[identity]*folded
}

func newFindings(order *timeline) *findings {
	return &findings{order: order, all: map[identity]*folded{}}
}

// add records a sighting. describe is called only for the earliest, by step and then by
// node, so that the result does not depend on which node happened to be faster.
func (fs *findings) add(id identity, at stepNode, describe func() evidence.Finding) *folded {
	f := fs.all[id]
	fresh := f == nil
	if fresh {
		f = &folded{identity: id}
		fs.all[id] = f
	}
	count := f.finding.Count
	if fresh || fs.order.compare(at, f.first) < 0 {
		f.first, f.finding = at, describe()
	}
	f.finding.Count = count + 1
	f.steps, f.nodes = include(f.steps, at.step), include(f.nodes, at.node)
	return f
}

func include(set []string, items ...string) []string {
	for _, item := range items {
		if item != "" && !slices.Contains(set, item) {
			set = append(set, item)
		}
	}
	return set
}

// sorted completes the findings and orders them: errors first, then by first step, rule, node and subject.
func (fs *findings) sorted(overrides map[string]scenario.Severity) []*evidence.Finding {
	rules, rank := rulebook.All(), map[string]int{}
	for i, rule := range rules {
		rank[rule.Name] = i
	}
	all := make([]*evidence.Finding, 0, len(fs.all))
	for _, folded := range fs.all {
		f := &folded.finding
		f.Rule, f.Component, f.Target, f.PID = folded.rule, cmp.Or(folded.component, f.Component), folded.target, 0
		f.Step, f.Node = folded.first.step, folded.first.node
		if len(folded.steps) > 1 || f.Step == "" {
			f.Steps = slices.SortedFunc(slices.Values(folded.steps), fs.order.compareSteps)
		}
		if len(folded.nodes) > 1 {
			f.Nodes = slices.SortedFunc(slices.Values(folded.nodes), fs.order.compareNodes)
		}
		slices.Sort(folded.causes)
		f.Cause = cmp.Or(folded.cause, strings.Join(folded.causes, ","))
		switch override := overrides[f.Rule]; {
		case override == scenario.Error || override == scenario.Warning:
			f.Severity = override
		case folded.minor:
			f.Severity = scenario.Warning
		default:
			f.Severity = scenario.Severity(rules[rank[f.Rule]].Default)
		}
		all = append(all, f)
	}
	slices.SortFunc(all, func(a, b *evidence.Finding) int {
		if order := cmp.Or(cmp.Compare(a.Severity, b.Severity), fs.order.compareSteps(a.Step, b.Step),
			cmp.Compare(rank[a.Rule], rank[b.Rule]), fs.order.compareNodes(a.Node, b.Node)); order != 0 {
			return order
		}
		return slices.Compare(
			[]string{a.File, a.Unit, a.Pod, a.Exe, a.Script, a.Task, a.Role, a.Target, a.Cause, a.Component, a.Message, a.Text, a.Detail},
			[]string{b.File, b.Unit, b.Pod, b.Exe, b.Script, b.Task, b.Role, b.Target, b.Cause, b.Component, b.Message, b.Text, b.Detail})
	})
	return all
}
