package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// State says whether a lab is in use.
type State string

// A Running lab belongs to a command that has not ended. A Kept one was left up on purpose. A Dead one's gateway has stopped.
const (
	Running State = "running"
	Kept    State = "kept"
	Dead    State = "dead"
)

// Summary is a lab as the engine lists it.
type Summary struct {
	ID, Scenario string
	State        State
	Created      time.Time
	// Members lists the nodes and the controller.
	Members []string
}

// List gives the engine's labs, oldest first.
func List(ctx context.Context, e *engine.Engine) ([]Summary, error) {
	containers, err := e.Client.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("label", labLabel)})
	if err != nil {
		return nil, err
	}
	var labs []Summary
	for _, c := range containers.Items {
		i := slices.IndexFunc(labs, func(s Summary) bool { return s.ID == c.Labels[labLabel] })
		if i < 0 {
			i, labs = len(labs), append(labs, Summary{ID: c.Labels[labLabel], Scenario: c.Labels[scenarioLabel], State: Dead, Created: time.Unix(c.Created, 0)})
		}
		switch s, member := &labs[i], c.Labels[memberLabel]; {
		case member == "": // a container that an image is being read from
		case member != wire.Gateway:
			s.Members = append(s.Members, member)
			slices.Sort(s.Members)
		case alive(c) && c.Labels[keepLabel] == "true":
			s.State = Kept
		case alive(c):
			s.State = Running
		}
	}
	slices.SortStableFunc(labs, func(a, b Summary) int { return a.Created.Compare(b.Created) })
	return labs, nil
}

// Pick finds the one lab that name stands for: its id, a prefix of its id, or
// its scenario's name. An empty name stands for the only kept lab, or else the only lab.
func Pick(labs []Summary, name string) (Summary, error) {
	where := func(keep func(Summary) bool) []Summary {
		return slices.DeleteFunc(slices.Clone(labs), func(s Summary) bool { return !keep(s) })
	}
	found := where(func(s Summary) bool { return s.Scenario == name || name == "" && s.State == Kept })
	if len(found) == 0 {
		found = where(func(s Summary) bool { return strings.HasPrefix(s.ID, name) })
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(labs) == 0:
		return Summary{}, InputError{errors.New("there is no lab: proxygate run --keep leaves one up")}
	case len(found) == 0:
		return Summary{}, InputError{fmt.Errorf("there is no lab %q: proxygate ls lists them", name)}
	}
	var ids []string
	for _, s := range found {
		ids = append(ids, fmt.Sprintf("%s (%s)", s.ID, s.Scenario))
	}
	return Summary{}, InputError{fmt.Errorf("say which lab: %s", strings.Join(ids, ", "))}
}

// PickIdle finds labs to remove: those that are named, or every idle one if all is set, or
// else the only idle one. A running lab is picked only if it is named.
func PickIdle(labs []Summary, names []string, all bool) ([]Summary, error) {
	if len(names) == 0 {
		labs = slices.DeleteFunc(slices.Clone(labs), func(s Summary) bool { return s.State == Running })
		if all || len(labs) == 0 {
			return labs, nil
		}
		names = []string{""}
	}
	var picked []Summary
	for _, name := range names {
		s, err := Pick(labs, name)
		if err != nil {
			return nil, err
		}
		picked = append(picked, s)
	}
	return picked, nil
}
