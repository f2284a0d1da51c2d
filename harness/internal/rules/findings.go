package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/scenario"
)

// folded is a finding with all its repeats.
type folded struct {
	finding      evidence.Finding
	first        stepNode
	steps, nodes []string
	causes       []string
	variables    []string
	// gap is set if the finding also means that evidence is missing.
	gap string
	// lastState is the last state in which addOnce counted the finding.
	lastState *holders.State
}

// addCauses gathers causes from all repeats, so that folding hides none. It is for findings whose identity has no cause.
func (f *folded) addCauses(causes ...string) { f.causes = include(f.causes, causes...) }

// addVariables gathers the names of the settings at fault, so that a change which breaks one more is told from its base.
func (f *folded) addVariables(names ...string) { f.variables = include(f.variables, names...) }

// findings folds repeats as they come, so memory grows with the faults and not with the evidence.
type findings struct {
	order *timeline
	all   map[evidence.Identity]*folded
}

func newFindings(order *timeline) *findings {
	return &findings{order: order, all: map[evidence.Identity]*folded{}}
}

// add records that a finding was seen. Only the earliest repeat, by step and then by node, is described,
// so that the result does not depend on which node happened to be faster.
func (fs *findings) add(id evidence.Identity, at stepNode, describe func() evidence.Finding) *folded {
	f := fs.all[id]
	fresh := f == nil
	if fresh {
		f = &folded{}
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

// addOnce is add for a finding about settings. It counts once for a state, in however many holders it shows.
func (fs *findings) addOnce(id evidence.Identity, s *holders.State, describe func() evidence.Finding) *folded {
	f := fs.all[id]
	if f == nil || f.lastState != s {
		f = fs.add(id, placeOf(s), describe)
		f.lastState = s
	}
	return f
}

// repeatsError reports whether id is the minor form of a finding that its rule has already added for this state.
func (fs *findings) repeatsError(id evidence.Identity, s *holders.State) bool {
	minor := id.Minor
	id.Minor = false
	return minor && fs.all[id] != nil && fs.all[id].lastState == s
}

// gapOf says what evidence is missing because of a finding, if any is.
func (fs *findings) gapOf(f *evidence.Finding) string {
	if found := fs.all[f.Identity]; found != nil {
		return found.gap
	}
	return ""
}

// include adds to a set the items that are neither empty nor already there.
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
	for id, folded := range fs.all {
		f := &folded.finding
		f.Rule, f.Component, f.Target, f.PID = id.Rule, cmp.Or(id.Component, f.Component), id.Target, 0
		f.Step, f.Node = folded.first.step, folded.first.node
		if len(folded.steps) > 1 || f.Step == "" {
			f.Steps = slices.SortedFunc(slices.Values(folded.steps), fs.order.compareSteps)
		}
		if len(folded.nodes) > 1 {
			f.Nodes = slices.SortedFunc(slices.Values(folded.nodes), fs.order.compareNodes)
		}
		f.Variables = slices.Sorted(slices.Values(folded.variables))
		slices.Sort(folded.causes)
		id.Cause = cmp.Or(id.Cause, strings.Join(folded.causes, ","))
		f.Cause, f.Identity = id.Cause, id
		switch override := overrides[f.Rule]; {
		case override == scenario.Error || override == scenario.Warning:
			f.Severity = override
		case id.Minor:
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
