// Package gate is the whole path for one scenario: lab, evidence, rules, reports.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/lab"
	"github.com/proxygate/proxygate/harness/internal/report"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/rules/baseline"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// maxJournals bounds the time spent on a run that blames every unit on every node.
const maxJournals = 20

// Policy narrows what counts.
type Policy struct {
	Only     []string
	Baseline *baseline.Baseline
}

// Judge applies the rules to a saved run.
func (p Policy) Judge(saved *rundir.Saved) evidence.Report {
	return rules.Judge(rules.Input{
		Scenario: saved.Scenario, Run: saved.Run, Flows: saved.Flows(), Snapshots: saved.Snapshots(), Only: p.Only, Baseline: p.Baseline,
	})
}

// Options says how to run and judge.
type Options struct {
	lab.Options
	Policy
}

// Result is a judged run.
type Result struct {
	Report evidence.Report
	// Saved is nil if not even the output folder could be written.
	Saved *rundir.Saved
}

// Gate is a lab whose evidence is judged as it grows.
type Gate struct {
	Lab      *lab.Lab
	scenario string
	// command reproduces the run, with its secrets masked.
	command string
	options Options
	started time.Time
}

// Run runs a scenario's steps up to the first that fails. Trouble with the lab
// is a gap in the result; the error is for bad input, or a lab that could not be removed.
func Run(ctx context.Context, sc *scenario.Scenario, steps []scenario.Step, options Options) (Result, error) {
	g, err := Start(ctx, sc, options)
	if isInput(err) {
		return Result{}, err
	}
	if err != nil {
		return g.conclude(ctx, err), nil
	}
	result, err := g.Run(ctx, steps...)
	return result, errors.Join(err, g.Lab.Close())
}

// Start starts a lab.
func Start(ctx context.Context, sc *scenario.Scenario, options Options) (g *Gate, err error) {
	g = &Gate{scenario: sc.Name, command: rundir.SecretsOf(sc).String(options.Command), options: options, started: time.Now()}
	g.Lab, err = lab.Start(ctx, sc, options.Options)
	return g, err
}

// Rerun is Run in a kept lab, which stays up.
func Rerun(ctx context.Context, visit *lab.Visit, steps []scenario.Step, options Options) (_ Result, err error) {
	options.Out = visit.Out
	g := &Gate{scenario: visit.Scenario.Name, options: options}
	if g.Lab, err = visit.Resume(ctx, options.Options); err != nil {
		return Result{}, err
	}
	result, err := g.Run(ctx, steps...)
	return result, errors.Join(err, g.Lab.Close())
}

// Run runs steps up to the first that fails, and judges all evidence so far.
func (g *Gate) Run(ctx context.Context, steps ...scenario.Step) (Result, error) {
	for _, step := range steps {
		result, err := g.Lab.Run(ctx, step)
		if isInput(err) {
			return Result{}, err
		}
		if err != nil {
			return g.conclude(ctx, err), nil
		}
		if result.Outcome != evidence.Succeeded && result.Outcome != evidence.Stopped {
			return g.conclude(ctx, nil), nil
		}
	}
	return g.conclude(ctx, g.Lab.Pause()), nil
}

func isInput(err error) bool {
	_, ok := errors.AsType[lab.InputError](err)
	return ok
}

// conclude judges what is on disk and writes the reports. trouble is why the lab gave up, if it did.
func (g *Gate) conclude(ctx context.Context, trouble error) Result {
	result := Result{Report: evidence.Report{
		Version: evidence.Version, Scenario: g.scenario, Findings: []evidence.Finding{}, Reproduce: g.command,
	}}
	saved, err := rundir.Open(g.options.Out)
	// A folder that could not be written may still hold an earlier run.
	if err != nil || g.Lab == nil && saved.Run.Started.Before(g.started) {
		doubt(&result.Report, cmp.Or(trouble, err))
		return result
	}
	result.Saved, result.Report = saved, g.options.Judge(saved)
	// The saved run says so too, unless the trouble was that it could not be saved.
	if trouble != nil && len(saved.Run.Gaps) == 0 {
		doubt(&result.Report, trouble)
	}
	if trouble == nil {
		g.saveJournals(ctx, result.Report.Findings)
	}
	if err := report.Write(saved, result.Report); err != nil {
		doubt(&result.Report, fmt.Errorf("the reports could not be written: %w", err))
	}
	return result
}

// doubt adds a gap. A failure stands, whatever else is missing.
func doubt(r *evidence.Report, why error) {
	r.Gaps = append(r.Gaps, why.Error())
	if r.Verdict != evidence.Fail {
		r.Verdict = evidence.Inconclusive
	}
}

// saveJournals keeps what the blamed units said, for a reader on another machine.
func (g *Gate) saveJournals(ctx context.Context, findings []evidence.Finding) {
	var blamed [][2]string
	for _, finding := range findings {
		if unit := [2]string{finding.Node, finding.Unit}; finding.Node != "" && finding.Unit != "" && !slices.Contains(blamed, unit) {
			blamed = append(blamed, unit)
		}
	}
	for _, unit := range blamed[:min(len(blamed), maxJournals)] {
		_ = g.Lab.SaveJournal(ctx, unit[0], unit[1]) // a courtesy, not evidence
	}
}
