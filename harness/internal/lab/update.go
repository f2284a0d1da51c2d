package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Update makes a running lab follow an edited scenario, from its next step on. The fake internet gets the new content,
// and projects are copied again. The lab keeps its name and its folder, and its mirror if it has one.
func (l *Lab) Update(ctx context.Context, edited *scenario.Scenario) error {
	if l.closed {
		return InputError{errors.New("the lab is closed")}
	}
	next, err := afterEdit(l.scenario, edited)
	if err == nil {
		err = Check(next, l.options.Record)
	}
	if err == nil && l.mirror == nil {
		l.mirror, err = openMirror(next, l.options.Record)
	}
	if err != nil {
		return InputError{err}
	}
	*l.scenario = *next
	for i, m := range membersOf(l.scenario) {
		l.members[i].node = m.node
	}
	clear(l.projects)
	l.onController = l.onController || actsOnController(next)
	if err := l.SavePlan(l.scenario); err != nil {
		return err
	}
	return l.reconfigureGateway(ctx)
}

func (l *Lab) reconfigureGateway(ctx context.Context) error {
	content, err := l.prepareContent(ctx)
	if err == nil {
		_, err = ask(ctx, l.link, wire.Reconfigure, wire.Gateway, content)
	}
	return err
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
