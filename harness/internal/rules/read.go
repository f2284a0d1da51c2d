package rules

import (
	"errors"
	"fmt"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/scenario"
)

// holderID finds a flow's holder.
type holderID struct {
	stepNode
	id string
}

// readSnapshots returns the states after each step, in order. What a node had at boot is not among them:
// it is judged only if a step leaves it there.
func (j *judge) readSnapshots() (afterEachStep [][]*holders.State) {
	var snapshots []evidence.Snapshot
	read(j, "snapshot", j.Snapshots, j.Run.Snapshots, func(snapshot *evidence.Snapshot) error {
		if snapshot.Node == "" {
			return errors.New("a snapshot has no node name")
		}
		snapshots = append(snapshots, *snapshot)
		return nil
	})
	step := ""
	for _, s := range holders.Read(j.Scenario.Components, j.Run, snapshots) {
		j.states[placeOf(s)] = s
		for _, h := range s.All {
			if h.ID != "" {
				j.holders[holderID{placeOf(s), h.ID}], j.holders[holderID{stepNode{node: s.Node}, h.ID}] = h, h
			}
		}
		if s.Step == "" {
			continue
		}
		if s.Step != step {
			step, afterEachStep = s.Step, append(afterEachStep, nil)
		}
		last := &afterEachStep[len(afterEachStep)-1]
		*last = append(*last, s)
	}
	return afterEachStep
}

func placeOf(s *holders.State) stepNode { return stepNode{s.Step, s.Node} }

// observedFlow is a flow, with what every rule wants to know about it.
type observedFlow struct {
	*evidence.Flow
	// actor is the flow's process without what differs from run to run.
	actor     evidence.Actor
	component *scenario.Component
	step      *step
}

func (s observedFlow) who() string { return component.Name(s.actor) }

// readFlows hands each flow to the families that read flows, and notes which components used the proxy.
func (j *judge) readFlows(families []family) {
	var readers []flowReader
	for _, f := range families {
		if f.flows != nil {
			readers = append(readers, f.flows(j))
		}
	}
	opened := map[stepNode]bool{}
	read(j, "flow", j.Flows, j.Run.Flows, func(flow *evidence.Flow) error {
		if flow.Route != evidence.Proxied && (flow.Route != evidence.Direct || flow.Target == "") {
			return fmt.Errorf("a flow has the route %q and the target %q", flow.Route, flow.Target)
		}
		s := observedFlow{flow, component.Stable(flow.Actor), component.OfFlow(j.Scenario.Components, flow), j.stepOf(flow)}
		opened[stepNode{flow.Step, flow.Node}] = true
		if s.component != nil && isUseOfProxy(flow) {
			j.usedProxy[s.component.Name] = true
		}
		if len(j.Scenario.Components) > 0 {
			j.connected[candidate{node: flow.Node, actor: s.actor}] = true
		}
		for _, reader := range readers {
			reader.read(s)
		}
		return nil
	})
	j.excuseFailures(opened)
	for _, reader := range readers {
		reader.finish()
	}
}

// isUseOfProxy reports whether a flow satisfies a required component. Junk does not, except for
// a wrong scheme: that is an error already, and needs no second one.
func isUseOfProxy(flow *evidence.Flow) bool {
	return flow.Route == evidence.Proxied &&
		(junk[flow.Problem] == "" || flow.Problem == evidence.TLSOnPlainPort || flow.Problem == evidence.PlainOnTLSPort)
}

// holderOf returns the proxy variables of a flow's process, or nil if it had none or they were not recorded.
func (j *judge) holderOf(s observedFlow) *holders.Holder {
	return j.holderByID(stepNode{s.Step, s.Node}, s.Holder)
}

func (j *judge) holderByID(at stepNode, id string) *holders.Holder {
	if id == "" {
		return nil
	}
	if h := j.holders[holderID{at, id}]; h != nil {
		return h
	}
	return j.holders[holderID{stepNode{node: at.node}, id}]
}
