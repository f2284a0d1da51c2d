package gate

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/lab"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Batch says how to run a list of jobs, each in a lab of its own.
type Batch struct {
	Policy
	// Out gets a folder for each job, named after its scenario.
	Out string
	// Parallel is how many jobs run at a time.
	Parallel int
	// Mirror, if set, replaces every scenario's internet.mirror. Record lets this machine fetch what the mirror lacks.
	Mirror string
	Record bool
	// Keep leaves the labs up. PauseAfter names the last step to run, and also leaves them up.
	Keep       bool
	PauseAfter string
	Console    *Console
}

// Run runs the jobs, and shows each verdict as it comes. It checks all jobs before it starts any.
// The results are in the order of the jobs. One has no verdict if ctx ended before its turn. An error is bad input.
func (b Batch) Run(ctx context.Context, jobs []Job) ([]Result, error) {
	if err := b.prepare(jobs); err != nil {
		return nil, err
	}
	results := make([]Result, len(jobs))
	err := b.each(jobs, func(i int, job Job) (err error) {
		if ctx.Err() == nil {
			results[i], err = b.runJob(ctx, job)
		}
		if job.Change == nil {
			b.announce(job, results[i])
		}
		return err
	})
	// Changes are judged once all jobs have run, because a proxy site counts as reached if any of them reached it.
	shareReachedSites(results)
	_ = b.each(jobs, func(i int, job Job) (err error) {
		if job.Change == nil {
			return nil
		}
		if results[i], err = b.compare(ctx, job, results[i]); err != nil {
			b.Console.tell("proxygate: %v", err)
		}
		b.announce(job, results[i])
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(jobs) > 1 {
		b.Console.tally(Verdicts(results))
	}
	return results, nil
}

// each calls do for every job, for b.Parallel of them at a time, and returns the first error.
func (b Batch) each(jobs []Job, do func(int, Job) error) error {
	var group errgroup.Group
	group.SetLimit(b.Parallel)
	for i, job := range jobs {
		group.Go(func() error { return do(i, job) })
	}
	return group.Wait()
}

// Verdicts lists the verdict of each result.
func Verdicts(results []Result) []evidence.Verdict {
	verdicts := make([]evidence.Verdict, len(results))
	for i, result := range results {
		verdicts[i] = result.Report.Verdict
	}
	return verdicts
}

// prepare applies the batch's mirror to the scenarios, and reports all that is wrong with them.
func (b Batch) prepare(jobs []Job) error {
	// This comes first, so that no earlier verdict is left for a job that is refused, or whose turn never comes.
	for _, job := range jobs {
		Withdraw(b.Out, job.Scenario.Name)
	}
	// A reader that goes away, such as head, must not end us before the labs are removed.
	signal.Ignore(syscall.SIGPIPE)

	var errs []error
	if b.Parallel < 1 {
		errs = append(errs, fmt.Errorf("--jobs %d: want 1 or more", b.Parallel))
	}
	for _, job := range jobs {
		if b.Mirror != "" {
			dir, err := filepath.Abs(b.Mirror)
			job.Scenario.Internet.Mirror, errs = dir, append(errs, err)
		}
		_, err := b.stepsOf(job.Scenario)
		errs = append(errs, err, lab.Check(job.Scenario, b.Record))
	}
	return errors.Join(errs...)
}

func (b Batch) stepsOf(sc *scenario.Scenario) ([]scenario.Step, error) {
	if b.PauseAfter == "" {
		return sc.Steps, nil
	}
	last := slices.IndexFunc(sc.Steps, func(step scenario.Step) bool { return step.Name == b.PauseAfter })
	if last < 0 {
		return nil, fmt.Errorf("--pause-after: %s has no step %q", sc.Name, b.PauseAfter)
	}
	return sc.Steps[:last+1], nil
}

func (b Batch) runJob(ctx context.Context, job Job) (Result, error) {
	steps, err := b.stepsOf(job.Scenario)
	if err != nil {
		return Result{}, err
	}
	options := Options{Policy: b.Policy, Options: lab.Options{
		Out: filepath.Join(b.Out, job.Scenario.Name), Command: job.Command, File: job.File,
		Keep: b.keeps(), Record: b.Record,
	}}
	if job.Change != nil {
		options.Base = &job.pending
		options.Base.Rev, options.Base.Commit = job.Change.rev, job.Change.commit
	}
	finish := b.Console.Follow(job.Scenario.Name, &options.Options)
	result, err := Run(ctx, job.Scenario, steps, options)
	finish()
	if result.Report.Verdict == "" {
		return Result{}, err
	}
	if job.IsCommit && result.Saved != nil {
		b.keepForChanges(job, result.Saved)
	}
	// The verdict stands even if the lab could not be removed.
	if err != nil {
		b.Console.tell("proxygate: %v", err)
	}
	return result, nil
}

func (b Batch) keeps() bool { return b.Keep || b.PauseAfter != "" }

func (b Batch) announce(job Job, result Result) {
	if result.Report.Verdict == "" {
		return
	}
	b.Console.Announce(result)
	if b.keeps() && result.Saved != nil && len(result.Saved.Run.Nodes) > 0 {
		b.Console.tell("Lab %s is still up: proxygate shell --lab %[1]s %s; proxygate rerun --lab %[1]s STEP; proxygate down %[1]s",
			result.Saved.Run.Lab, job.Scenario.Nodes[0].Name)
	}
}
