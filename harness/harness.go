// Package harness runs a deployment in a sealed lab, behind a recording fake
// proxy, and judges who used the proxy.
//
// Run does a whole scenario. Start gives a lab to run steps in one by one.
// Both need a Docker engine; the running test binary itself is copied into
// the lab as its helper.
package harness

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/lab"
	"github.com/proxygate/proxygate/harness/internal/progress"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Options says where a run's output goes. The zero value works.
type Options struct {
	// Out gets a folder of the scenario's name, with evidence and reports. Default: a new temporary folder.
	Out string
	// Log gets progress and the steps' output, redacted. Default: nothing does.
	Log io.Writer
	// Record lets this process fetch what the scenario's mirror lacks.
	Record bool
}

// Result is a judged run.
type Result struct {
	// Dir holds the evidence and the reports.
	Dir    string
	Report evidence.Report

	saved *rundir.Saved
}

// Flows yields every proxied request, tunnel and direct connection.
func (r *Result) Flows() iter.Seq2[evidence.Flow, error] { return r.saved.Flows() }

// Snapshots yields each node's settings at its boot and after each step.
func (r *Result) Snapshots() iter.Seq2[evidence.Snapshot, error] { return r.saved.Snapshots() }

// Run runs a scenario's steps, up to the first that fails, in a lab of their own.
// Findings are no error. Missing evidence is one; the result, if any, then has what was recorded.
func Run(ctx context.Context, sc *scenario.Scenario, options Options) (*Result, error) {
	l, err := Start(ctx, sc, options)
	if err != nil {
		return nil, err
	}
	result, err := l.Run(ctx, sc.Steps...)
	return result, errors.Join(err, l.Close())
}

// Check judges the run saved in dir again, under policy's components, internal,
// rules and steps' expectations if it is not nil. Errors are as for Run.
func Check(dir string, policy *scenario.Scenario) (*Result, error) {
	saved, err := rundir.Open(dir)
	if err != nil {
		return nil, err
	}
	if policy != nil {
		saved.Scenario, saved.Run = rules.WithPolicy(saved.Scenario, saved.Run, policy)
	}
	return resultOf(gate.Result{Report: gate.Policy{}.Judge(saved), Saved: saved})
}

// Lab is a running lab. It is not safe for concurrent use; labs are independent of each other.
type Lab struct{ gate *gate.Gate }

// Start boots a scenario's nodes and runs none of its steps. The caller must Close the lab.
func Start(ctx context.Context, sc *scenario.Scenario, options Options) (*Lab, error) {
	named := *sc
	if named.Name == "" {
		named.Name = "scenario"
	}
	if options.Out == "" {
		dir, err := os.MkdirTemp("", "proxygate-")
		if err != nil {
			return nil, err
		}
		options.Out = dir
	}
	labOptions := lab.Options{Out: filepath.Join(options.Out, named.Name), Record: options.Record}
	if options.Log != nil {
		view := progress.New(options.Log, progress.Plain).Scenario(named.Name)
		labOptions.Progress, labOptions.Output = view.Tell, view
	}
	g, err := gate.Start(ctx, &named, gate.Options{Options: labOptions})
	if err != nil {
		return nil, err
	}
	return &Lab{g}, nil
}

// Run runs steps, up to the first that fails, and judges all that the lab has seen so far.
// Errors are as for the function Run.
func (l *Lab) Run(ctx context.Context, steps ...scenario.Step) (*Result, error) {
	result, err := l.gate.Run(ctx, steps...)
	if err != nil {
		return nil, err
	}
	return resultOf(result)
}

// Close removes the lab's containers. The output folder stays.
func (l *Lab) Close() error { return l.gate.Lab.Close() }

func resultOf(judged gate.Result) (*Result, error) {
	var gaps []error
	for _, gap := range judged.Report.Gaps {
		gaps = append(gaps, errors.New(gap))
	}
	if judged.Saved == nil {
		return nil, errors.Join(gaps...)
	}
	return &Result{Dir: judged.Saved.Dir, Report: judged.Report, saved: judged.Saved}, errors.Join(gaps...)
}
