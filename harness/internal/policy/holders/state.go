package holders

import (
	"cmp"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/scenario"
)

// State is one node's proxy settings after one step.
type State struct {
	evidence.Snapshot
	// All has the snapshot's holders, files before processes, so that a value is met first at the line that set it.
	All []*Holder

	units map[string]*Unit
}

var kindOrder = []evidence.HolderKind{
	evidence.UnitFiles, evidence.Manifest, evidence.Config, evidence.EnvFile, evidence.Inline, evidence.Login,
	evidence.UnitLoaded, evidence.Running, evidence.Seen,
}

// Read turns a run's snapshots into states, in the order of the run's steps and then of its nodes.
func Read(components []scenario.Component, run evidence.Run, snapshots []evidence.Snapshot) []*State {
	steps, nodes := map[string]int{}, map[string]int{}
	for i, step := range run.Steps {
		steps[step.Name] = i + 1 // after boot, which has no name
	}
	for i, node := range run.Nodes {
		nodes[node.Name] = i
	}
	var states []*State
	past := map[string]*history{}
	for _, snapshot := range slices.SortedStableFunc(slices.Values(snapshots), func(a, b evidence.Snapshot) int {
		return cmp.Or(cmp.Compare(steps[a.Step], steps[b.Step]), cmp.Compare(a.Step, b.Step),
			cmp.Compare(nodes[a.Node], nodes[b.Node]), cmp.Compare(a.Node, b.Node))
	}) {
		if past[snapshot.Node] == nil {
			past[snapshot.Node] = newHistory()
		}
		states = append(states, newState(components, snapshot, past[snapshot.Node]))
	}
	return states
}

func newState(components []scenario.Component, snapshot evidence.Snapshot, past *history) *State {
	s := &State{Snapshot: snapshot, units: map[string]*Unit{}}
	for i, service := range snapshot.Services {
		s.units[service.Unit] = &Unit{Service: &snapshot.Services[i]}
	}
	for _, source := range slices.Concat(snapshot.Holders, forbiddenIdle(components, snapshot)) {
		h := newHolder(source, s)
		s.All = append(s.All, h)
		s.addToUnit(h)
	}
	slices.SortStableFunc(s.All, func(a, b *Holder) int {
		x, y := component.Stable(a.Actor), component.Stable(b.Actor)
		return cmp.Or(cmp.Compare(slices.Index(kindOrder, a.Kind), slices.Index(kindOrder, b.Kind)),
			slices.Compare([]string{a.File, x.Unit, x.Pod, x.Exe, x.Script, x.Task}, []string{b.File, y.Unit, y.Pod, y.Exe, y.Script, y.Task}))
	})
	for _, file := range cmp.Or(s.Inventory, &evidence.Inventory{}).Files {
		if u := s.units[UnitOfFile(file)]; u != nil {
			u.paths = append(u.paths, file)
		}
	}
	s.trace(past)
	for _, h := range s.All {
		h.belongTo(component.Of(components, s.Node, h.Actor, h.Files()))
	}
	for _, u := range s.units {
		u.rememberStart(past)
		u.Outdated, u.Stale = u.outdated(), s.stale(u, past)
	}
	return s
}

// forbiddenIdle makes a holder of each stopped service that a forbidden component names, with the settings that it would start with.
// The settings of all other stopped services are judged once, at the file that gives them to every service.
func forbiddenIdle(components []scenario.Component, snapshot evidence.Snapshot) []evidence.Holder {
	var found []evidence.Holder
	for _, idle := range snapshot.Idle {
		for _, service := range idle.Services {
			c := component.Of(components, snapshot.Node, service, nil)
			if c != nil && c.Proxy == scenario.Forbidden && (c.Match.Unit != "" || c.Match.Exe != "") {
				found = append(found, evidence.Holder{Kind: evidence.UnitFiles, Actor: service, Settings: idle.Settings})
			}
		}
	}
	return found
}
