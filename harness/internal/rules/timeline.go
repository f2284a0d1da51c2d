package rules

import (
	"cmp"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// step is a step that began. Of one that ran several times, only the last run has evidence.
type step struct {
	evidence.Step
	index int
	// before names the step whose snapshots show the nodes as this step found them. It is empty for the snapshots taken at boot.
	before string
	// beforeLost is set if that step has run again since, which replaced those snapshots.
	beforeLost bool
	// proxyNamed is set from the first step that says which proxy is in force.
	proxyNamed bool
	// nodes are the cluster's nodes that had started, without the controller.
	nodes []evidence.Node
	// known are the nodes that a no_proxy is expected to list after this step.
	known []evidence.Node
}

// timeline puts steps and nodes in order.
type timeline struct {
	steps     []*step
	byName    map[string]*step
	nodeIndex map[string]int
	// outside is the step used for evidence that belongs to none: from before the first step, or from a machine under audit.
	outside *step
}

// stepNode is where and when something was seen.
type stepNode struct{ step, node string }

func newTimeline(sc *scenario.Scenario, run evidence.Run) *timeline {
	t := &timeline{byName: map[string]*step{}, nodeIndex: map[string]int{}}
	for i, node := range run.Nodes {
		t.nodeIndex[node.Name] = i
	}
	last := map[string]int{}
	for i, s := range run.Steps {
		last[s.Name] = i
	}
	started := func(steps []evidence.Step) []evidence.Node {
		return slices.DeleteFunc(slices.Clone(run.Nodes), func(node evidence.Node) bool {
			return node.Controller || node.Joined != "" && !slices.ContainsFunc(steps, func(s evidence.Step) bool { return s.Name == node.Joined })
		})
	}

	t.outside = &step{Step: evidence.Step{Proxy: scenario.FirstProxy}, index: -1, nodes: started(nil), known: started(nil)}
	named := false
	for i, s := range run.Steps {
		s = Conclude(s)
		s.Proxy = cmp.Or(s.Proxy, scenario.FirstProxy)
		named = named || s.Proxy != scenario.FirstProxy ||
			slices.ContainsFunc(sc.Steps, func(planned scenario.Step) bool { return planned.Name == s.Name && planned.Proxy != "" })
		if i == 0 {
			t.outside.Proxy = s.Proxy
		}
		if last[s.Name] != i {
			continue
		}
		current := &step{Step: s, index: i, proxyNamed: named, nodes: started(run.Steps[:i+1])}
		current.known = current.nodes
		if i < len(run.Steps)-1 && preparesNode(sc, run, s.Name) {
			current.known = started(run.Steps[:i])
		}
		for k, earlier := range slices.Backward(run.Steps[:i]) {
			if earlier.Name != s.Name {
				current.before, current.beforeLost = earlier.Name, last[earlier.Name] != k
				break
			}
		}
		// If only a step's last run was saved, it comes after the step that the scenario has next.
		if at := slices.IndexFunc(sc.Steps, func(planned scenario.Step) bool { return planned.Name == s.Name }); at > 0 && last[sc.Steps[at-1].Name] > i {
			current.before, current.beforeLost = sc.Steps[at-1].Name, true
		}
		t.steps = append(t.steps, current)
		t.byName[s.Name] = current
	}
	return t
}

// preparesNode reports whether a step runs only on a node that joins at it, and so cannot add that node to the other nodes' no_proxy.
func preparesNode(sc *scenario.Scenario, run evidence.Run, name string) bool {
	return slices.ContainsFunc(sc.Steps, func(planned scenario.Step) bool {
		return planned.Name == name && slices.ContainsFunc(run.Nodes, func(node evidence.Node) bool { return node.Joined == name && node.Name == planned.Node })
	})
}

func (t *timeline) step(name string) *step { return cmp.Or(t.byName[name], t.outside) }

// stepOf returns a flow's step. A flow that opened between two steps is judged by the earlier step's proxy.
func (t *timeline) stepOf(flow *evidence.Flow) *step {
	if s := t.byName[flow.Step]; s != nil {
		return s
	}
	for _, s := range slices.Backward(t.steps) {
		if s.Started.Before(flow.Time) {
			return s
		}
	}
	return t.outside
}

func (t *timeline) compareSteps(a, b string) int {
	return cmp.Or(cmp.Compare(t.step(a).index, t.step(b).index), cmp.Compare(a, b))
}

func (t *timeline) compareNodes(a, b string) int {
	return cmp.Or(cmp.Compare(t.nodeIndex[a], t.nodeIndex[b]), cmp.Compare(a, b))
}

func (t *timeline) compare(a, b stepNode) int {
	if a == b {
		return 0
	}
	return cmp.Or(t.compareSteps(a.step, b.step), t.compareNodes(a.node, b.node))
}
