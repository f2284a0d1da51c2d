// Package gate takes scenarios through all stages: lab, evidence, rules, reports.
// A Gate does so for one scenario, and a Batch for many.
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

// maxJournals bounds the time spent on a run that has findings for every unit on every node.
const maxJournals = 20

// Policy says which findings count. The zero value counts all.
type Policy struct {
	Only     []string
	Baseline *baseline.Baseline
	// Open is as in rules.Input.
	Open bool
	// asBase is set for the run of the base of a change.
	asBase bool
}

// Judge applies the rules to a saved run. trouble lists what went wrong that the saved run does not say itself.
func (p Policy) Judge(saved *rundir.Saved, trouble ...error) evidence.Report {
	in := rules.Input{
		Scenario: saved.Scenario, Run: saved.Run, Flows: saved.Flows(), Snapshots: saved.Snapshots(), Only: p.Only, AsBase: p.asBase, Baseline: p.Baseline,
		Open: p.Open, Trouble: trouble,
	}
	// A run of the first release has neither file.
	if rundir.Tasks.In(saved) {
		in.Tasks = rundir.Tasks.Read(saved)
	}
	if rundir.Analyses.In(saved) {
		in.Analyses = rundir.Analyses.Read(saved)
	}
	return rules.Judge(in)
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
		// The rules decide whether a failure is the one that may_fail foresees.
		if !rules.Conclude(result).Outcome.Successful() && step.MayFail == (scenario.MayFail{}) {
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
	// A lab holds the lock on its folder, but one that did not start has released it.
	if g.Lab == nil {
		unlock, err := rundir.Lock(g.options.Out)
		if err != nil {
			return Result{Report: rules.WithoutEvidence(g.scenario, g.command, cmp.Or(trouble, err))}
		}
		defer unlock()
	}
	saved, err := rundir.Open(g.options.Out)
	// A folder that could not be written may still hold an earlier run.
	if err != nil || g.Lab == nil && saved.Run.Started.Before(g.started) {
		return Result{Report: rules.WithoutEvidence(g.scenario, g.command, cmp.Or(trouble, err))}
	}
	var unsaved []error
	// The saved run has a gap for the trouble, unless the trouble was that it could not be saved.
	if trouble != nil && len(saved.Run.Gaps) == 0 {
		unsaved = append(unsaved, trouble)
	}
	judged := g.options.Judge(saved, unsaved...)
	if trouble == nil {
		g.saveJournals(ctx, judged.Findings)
	}
	if g.Lab != nil {
		_ = g.Lab.SaveExcerpts(slices.Concat(judged.Findings, judged.Accepted)) // without them, a report shows only file and line
	}
	return g.options.publish(saved, judged, unsaved...)
}

// publish writes the reports of a run that was judged with this trouble. The caller holds the folder's lock.
// If writing fails, it judges the run again with that failure too.
func (p Policy) publish(saved *rundir.Saved, judged evidence.Report, trouble ...error) Result {
	if err := report.Write(saved, judged); err != nil {
		judged = p.Judge(saved, append(trouble, fmt.Errorf("the reports could not be written: %w", err))...)
		_ = report.Write(saved, judged) // so that the reports which can be written have this verdict too
	}
	return Result{Report: judged, Saved: saved}
}

// saveJournals saves the journals of the units that have findings, for a reader on another machine.
func (g *Gate) saveJournals(ctx context.Context, findings []evidence.Finding) {
	var blamed [][2]string
	for _, finding := range findings {
		if unit := [2]string{finding.Node, finding.Unit}; finding.Node != "" && finding.Unit != "" && !slices.Contains(blamed, unit) {
			blamed = append(blamed, unit)
		}
	}
	for _, unit := range blamed[:min(len(blamed), maxJournals)] {
		_ = g.Lab.SaveJournal(ctx, unit[0], unit[1]) // a journal is not evidence, so the verdict does not depend on it
	}
}
