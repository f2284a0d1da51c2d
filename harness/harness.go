// Package harness runs a deployment in a sealed lab, behind a recording fake
// proxy, and judges who used the proxy.
//
// Run runs a whole scenario. Start returns a lab in which to run steps one by one.
// Both need a Docker engine; the running test binary itself is copied into
// the lab as its helper. Check judges a saved run and needs no engine.
//
// For tests there are the same calls with automatic clean-up: in package suite for
// Ginkgo, and in package harnesstest for plain testing. Package matchers asserts on a Result.
package harness

import (
	"context"
	"errors"
	"io"

	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Options says where a run's output goes. The zero value works.
type Options struct {
	// Out gets a folder of the scenario's name, with evidence and reports. Default: a new temporary folder.
	Out string
	// Log gets progress and the steps' output, redacted. Default: they are discarded.
	Log io.Writer
	// Record lets this process fetch what the scenario's mirror lacks.
	Record bool
}

// Run runs a scenario's steps, up to the first that fails, in a lab of their own.
// Findings and failed steps are in the result, and do not cause an error. Other missing evidence does;
// the result, if there is one, then has what was recorded.
func Run(ctx context.Context, sc *scenario.Scenario, options Options) (*Result, error) {
	if sc != nil && len(sc.Steps) == 0 {
		if options.Out != "" {
			gate.Withdraw(options.Out, sc.Name)
		}
		return nil, errors.New("the scenario has no steps: give it some, or use Start to give them later")
	}
	l, err := start(ctx, sc, options, gate.Policy{})
	if err != nil {
		return nil, err
	}
	result, err := l.Run(ctx, sc.Steps...)
	return result, errors.Join(err, l.Close())
}

// Check judges the run saved in dir again. If policy is not nil, its components, internal, rules
// and steps' expectations replace the saved ones. Errors are as for Run.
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
