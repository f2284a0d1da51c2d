package harness

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/gate/progress"
	"github.com/proxygate/proxygate/harness/internal/lab"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Lab is a running lab. It is not safe for concurrent use; labs are independent of each other.
type Lab struct {
	gate *gate.Gate
	// scenario has the steps that began, in order, and then those that are still to come.
	scenario *scenario.Scenario
	closed   bool
}

// Start boots a scenario's nodes without running any step. The scenario need not have steps.
// The context bounds only the start. The caller must Close the lab.
func Start(ctx context.Context, sc *scenario.Scenario, options Options) (*Lab, error) {
	return start(ctx, sc, options, gate.Policy{Open: true})
}

func start(ctx context.Context, sc *scenario.Scenario, options Options, policy gate.Policy) (*Lab, error) {
	if sc == nil {
		return nil, errors.New("the scenario is nil")
	}
	named := *sc
	named.Name = cmp.Or(named.Name, "scenario")
	if options.Out == "" {
		dir, err := os.MkdirTemp("", "proxygate-")
		if err != nil {
			return nil, err
		}
		defer os.Remove(dir) // succeeds only if bad input has left it empty
		options.Out = dir
	}
	// A test may change its working directory while the lab is up.
	dir, err := filepath.Abs(filepath.Join(options.Out, named.Name))
	if err == nil {
		named.Dir, err = filepath.Abs(named.Dir)
	}
	if err != nil {
		return nil, err
	}
	labOptions := lab.Options{Out: dir, Record: options.Record}
	if options.Log != nil {
		view := progress.New(options.Log, progress.Plain).Scenario(named.Name)
		labOptions.Progress, labOptions.Output = view.Tell, view
	}
	gate.Withdraw(options.Out, named.Name)
	g, err := gate.Start(ctx, &named, gate.Options{Options: labOptions, Policy: policy})
	if err != nil {
		return nil, err
	}
	return &Lab{gate: g, scenario: &named}, nil
}

// Run runs steps, up to the first that fails, and judges all that the lab has seen so far.
// They may be the scenario's own or new ones, but no name can run twice.
// Errors are as for the function Run, except that what the steps have not tested yet is only a note, since more may come.
func (l *Lab) Run(ctx context.Context, steps ...scenario.Step) (*Result, error) {
	if l.closed {
		return nil, errors.New("the lab is closed")
	}
	planned, err := plan(l.scenario, l.gate.Lab.Steps(), steps)
	if err != nil {
		return nil, err
	}
	if err := l.gate.Lab.SavePlan(soFar(planned)); err != nil {
		return nil, err
	}
	l.scenario = planned
	judged, err := l.gate.Run(ctx, steps...)
	if err != nil {
		return nil, err
	}
	result, err := resultOf(judged)
	if result != nil {
		result.growing = true
	}
	return result, err
}

// Close removes the lab's containers. The output folder stays. A second call does nothing.
func (l *Lab) Close() error {
	l.closed = true
	return l.gate.Lab.Close()
}
