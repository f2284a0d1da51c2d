package gate

import (
	"context"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/lab"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// A workbench holds the lab in which Complete surveys what a scenario lacks. The lab stays up until the next one is needed.
type workbench struct {
	batch Batch
	// gate is nil while there is no lab.
	gate         *Gate
	stopProgress func()
	// used is set once a step has run a second time on the lab's nodes.
	used bool
	// last is the latest survey.
	last Result
}

// surveyFresh runs all steps in a new lab. An error is bad input.
func (w *workbench) surveyFresh(ctx context.Context, job Job) (err error) {
	w.close()
	b := w.batch
	Withdraw(b.Out, job.Scenario.Name)
	if err := b.prepare([]Job{job}); err != nil {
		return err
	}
	options := Options{Policy: b.Policy, Options: lab.Options{
		Out: filepath.Join(b.Out, job.Scenario.Name), Command: job.Command, File: job.File, Record: b.Record, Survey: true,
	}}
	w.used, w.stopProgress = false, b.Console.Follow(job.Scenario.Name, &options.Options)
	g, err := Start(ctx, job.Scenario, options)
	switch {
	case isInput(err):
		return err
	case err != nil:
		w.last = g.conclude(ctx, err)
		return nil
	}
	w.gate = g
	w.last, err = g.Run(ctx, job.Scenario.Steps...)
	return err
}

// surveyAgain goes on in the same lab, from the first step that failed or missed a download.
func (w *workbench) surveyAgain(ctx context.Context, job Job) (err error) {
	run := w.last.Saved.Run
	first := slices.IndexFunc(run.Steps, func(step evidence.Step) bool {
		return !step.Outcome.Successful() || slices.ContainsFunc(run.Misses, func(miss evidence.Miss) bool { return miss.Step == step.Name })
	})
	if first < 0 || w.gate.Lab.Follow(ctx, job.Scenario) != nil {
		return w.surveyFresh(ctx, job)
	}
	w.used = true
	w.last, err = w.gate.Run(ctx, job.Scenario.Steps[first:]...)
	return err
}

// judgeAs gives the verdict of the last survey under the policy of a finished scenario, if a run of that could show nothing else.
func (w *workbench) judgeAs(ctx context.Context, surveyed, finished *scenario.Scenario) (Result, bool) {
	withPolicy := *surveyed
	withPolicy.Components = finished.Components
	if w.used || !wentAsUsual(w.last.Saved) || !reflect.DeepEqual(&withPolicy, finished) || w.gate.Lab.SavePlan(finished) != nil {
		return Result{}, false
	}
	// The components may name files that the survey did not read.
	result := w.gate.conclude(ctx, nil)
	return result, len(result.Report.Gaps) == 0
}

// wentAsUsual reports whether a survey did what an ordinary run does. The two differ only once a module has failed,
// which a survey waits less long for and may pass over.
func wentAsUsual(saved *rundir.Saved) bool {
	_, failed := failedStep(saved.Run)
	return !failed && !slices.ContainsFunc(readable(rundir.Tasks.Read(saved)), func(task evidence.Task) bool {
		return task.Outcome == evidence.TaskFailed && task.Action != "command" && task.Action != "shell"
	})
}

// onlyServesMore reports whether an edit just adds downloads. Nodes can then be used again, since nothing that they
// have installed is outdated. They would not notice a new package either, as they have read the repository's index.
func onlyServesMore(before, after *scenario.Scenario) bool {
	was, is := before.Internet, after.Internet
	packages := func(in scenario.Internet) []scenario.Package {
		return slices.DeleteFunc(slices.Clone(in.Packages), func(p scenario.Package) bool { return p.Name == "" })
	}
	return len(before.Steps) == len(after.Steps) && slices.Equal(was.DistributionPackages, is.DistributionPackages) &&
		len(packages(was)) == len(packages(is)) && startsWith(packages(is), packages(was)) &&
		startsWith(is.Files, was.Files) && startsWith(is.StandIns, was.StandIns) &&
		// A new stand-in may change a package that is installed. One that is born with answers is an install
		// script, and what that leaves undone can be told only on new nodes.
		!slices.ContainsFunc(is.StandIns[len(was.StandIns):], func(s scenario.StandIn) bool { return s.Package != "" || len(s.Answers) > 0 })
}

func startsWith[T any](all, start []T) bool {
	return len(all) >= len(start) && slices.EqualFunc(all[:len(start)], start, func(a, b T) bool { return reflect.DeepEqual(a, b) })
}

// close removes the lab, if there is one.
func (w *workbench) close() {
	if w.gate != nil {
		if err := w.gate.Lab.Close(); err != nil {
			w.batch.Console.tell("proxygate: %v", err)
		}
	}
	if w.stopProgress != nil {
		w.stopProgress()
	}
	w.gate, w.stopProgress = nil, nil
}
