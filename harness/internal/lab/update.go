package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

// reconfigureGateway makes a running gateway serve the fake internet that the scenario now has.
func (l *Lab) reconfigureGateway(ctx context.Context) error {
	content, err := l.prepareContent(ctx)
	if err == nil {
		_, err = ask(ctx, l.link, wire.Reconfigure, wire.Gateway, content)
	}
	for _, m := range l.running() {
		err = cmp.Or(err, l.installStandIns(ctx, m))
	}
	return err
}

// Follow makes a running lab serve and save an edited scenario.
func (l *Lab) Follow(ctx context.Context, edited *scenario.Scenario) error {
	next, err := afterEdit(l.scenario, edited)
	if err != nil {
		return err
	}
	*l.scenario = *next
	// A step that runs again loses its analysis, so its project must be analysed again.
	clear(l.projects)
	return cmp.Or(l.SavePlan(l.scenario), l.reconfigureGateway(ctx))
}

// afterEdit returns the scenario that a lab follows after an edit, or says why the edit needs a new lab.
func afterEdit(old, edited *scenario.Scenario) (*scenario.Scenario, error) {
	if fixedPart(edited) != fixedPart(old) {
		return nil, fmt.Errorf("the nodes, network, proxy or internal of %s have changed, which needs a new lab", old.Name)
	}
	next := *edited
	next.Name, next.Dir, next.Steps = old.Name, old.Dir, slices.Clone(edited.Steps)
	// The mirror may have come from the command line.
	if old.Internet.Mirror != "" {
		next.Internet.Mirror = old.Internet.Mirror
	}
	return &next, nil
}

// fixedPart is what a running lab cannot change, in a form that does not tell nil from empty.
func fixedPart(sc *scenario.Scenario) string {
	nodes := slices.Clone(sc.Nodes)
	for i := range nodes {
		nodes[i].Vars, nodes[i].Groups = nil, nil
	}
	part := scenario.Scenario{Nodes: nodes, Network: sc.Network, Proxy: sc.Proxy, Internal: sc.Internal}
	text, _ := json.Marshal(part) // without Vars, nothing in it can fail to encode
	return string(text)
}
