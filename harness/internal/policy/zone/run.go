package zone

import (
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Of is the zone of a run: the scenario's internal entries and its nodes, started or not.
func Of(sc *scenario.Scenario, run evidence.Run) *Zone {
	z := New(sc.Internal)
	for _, node := range sc.Nodes {
		z.AddNode(node.Name)
	}
	for _, node := range run.Nodes {
		z.AddNode(node.Name, node.Addresses...)
	}
	return z
}

// Inside reports whether a flow's target is internal, by its name or by the address that was dialled.
func (z *Zone) Inside(flow *evidence.Flow) bool {
	return z.Internal(flow.Target) || flow.Address != "" && z.Internal(flow.Address)
}
