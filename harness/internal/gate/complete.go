package gate

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/author/learn"
	"github.com/proxygate/proxygate/harness/internal/author/starter"
	"github.com/proxygate/proxygate/harness/internal/author/supply"
	"github.com/proxygate/proxygate/harness/internal/lab"
	"github.com/proxygate/proxygate/harness/internal/policy/missing"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
	"github.com/proxygate/proxygate/harness/scenario"
)

// maxSurveys bounds the runs that look for what a scenario lacks.
const maxSurveys = 12

// Complete runs a draft and adds what the run lacked, until a run lacks nothing that can be added. It then proposes the
// components, and gives the verdict of an ordinary run of the finished file. command is that run's. An error is bad input.
//
// A lab is used again while only downloads are added. The components and the verdict always come from a new one,
// since on nodes that an earlier run has changed, a deployment skips downloads and handlers.
func (b Batch) Complete(ctx context.Context, draft *starter.Draft, command string) (Result, error) {
	var job Job
	save := func() error {
		if err := draft.Save(); err != nil {
			return err
		}
		jobs, err := LoadJobs([]string{draft.File}, func(string) string { return command })
		if err == nil {
			job = jobs[0]
		}
		return err
	}
	supplier := &supply.Supplier{Internet: &draft.Internet, RealStep: draft.GalaxyStep(), InDistribution: func(names []string) ([]string, error) {
		return lab.InDistribution(ctx, job.Scenario, names, io.Discard)
	}}
	b.Parallel, draft.Brief = 1, true
	if err := save(); err != nil {
		return Result{}, err
	}
	// A reader that goes away, such as head, must not end us before the lab is removed.
	signal.Ignore(syscall.SIGPIPE)
	bench := &workbench{batch: b}
	defer bench.close()
	for round, survey := 1, bench.surveyFresh; ; round++ {
		if err := survey(ctx, job); err != nil {
			return Result{}, err
		}
		if saved := bench.last.Saved; ctx.Err() != nil || saved == nil || len(saved.Run.Steps) == 0 {
			bench.close()
			b.announce(job, bench.last)
			return bench.last, nil
		}
		if round == maxSurveys {
			b.Console.tell("Giving up on adding more after %d runs.", round)
		}
		supplier.UsedNodes = bench.used
		added, surveyed := round < maxSurveys && b.addLacking(supplier, draft, bench.last.Saved, round), job.Scenario
		if !added && !bench.used {
			break
		}
		if err := save(); err != nil {
			return Result{}, err
		}
		if survey = bench.surveyFresh; added && onlyServesMore(surveyed, job.Scenario) {
			b.Console.tell("Going on in the same lab.")
			survey = bench.surveyAgain
		}
	}

	surveyed := job.Scenario
	sketch, err := finish(draft, supplier, bench.last.Saved)
	if err = cmp.Or(err, save()); err != nil {
		return Result{}, err
	}
	result, stands := bench.judgeAs(ctx, surveyed, job.Scenario)
	if bench.close(); stands {
		b.announce(job, result)
	} else {
		b.Console.tell("Running %s as it now stands, with the proposed components.", draft.File)
		results, err := b.Run(ctx, []Job{job})
		if err != nil {
			return Result{}, err
		}
		result = results[0]
	}
	b.Console.explainDraft(draft, result, sketch, command)
	return result, nil
}

// addLacking adds to the draft what a run lacked, shows it, and reports whether there was anything.
func (b Batch) addLacking(supplier *supply.Supplier, draft *starter.Draft, saved *rundir.Saved, round int) bool {
	before, _ := missing.YAML(draft.Internet) // Save reports what cannot be written
	if err := supplier.Add(saved.Run, readable(rundir.Tasks.Read(saved))); err != nil {
		b.Console.tell("proxygate: %v", err)
	}
	after, _ := missing.YAML(draft.Internet)
	var added []string
	for line := range strings.SplitSeq(after, "\n") {
		if !slices.Contains(strings.Split(before, "\n"), line) {
			added = append(added, plain.Line(line))
		}
	}
	if supplier.StaleLists && !draft.Refresh {
		draft.Refresh, added = true, append(added, "  a step that fills apt's package lists")
	}
	if len(added) > 0 {
		b.Console.tell("Run %d showed what the lab lacks. Adding to %s:\n%s", round, draft.File, strings.Join(added, "\n"))
	}
	return len(added) > 0
}

// finish gives the draft its components, and returns what the user has to fill in.
func finish(draft *starter.Draft, supplier *supply.Supplier, saved *rundir.Saved) (scenario.Internet, error) {
	proposal, err := learn.From(saved)
	if err != nil {
		return scenario.Internet{}, err
	}
	if len(proposal.Components()) > 0 {
		draft.Components = strings.TrimSpace(proposal.ComponentsYAML())
	}
	var holders []evidence.Holder
	for _, snapshot := range readable(saved.Snapshots()) {
		holders = append(holders, snapshot.Holders...)
	}
	sketch := scenario.Internet{StandIns: supplier.WithdrawGuesses(saved.Run, holders)}
	_, failed := failedStep(saved.Run)
	if failed && len(sketch.StandIns) == 0 {
		sketch = supply.Sketch(saved.Run, readable(rundir.Tasks.Read(saved)))
	}
	// A step that fails among stand-ins and empty packages may well succeed with the real ones.
	madeUp := len(draft.Internet.StandIns)+len(draft.Internet.Packages)+len(draft.Internet.Files) > 0
	draft.Unfinished = failed && (madeUp || len(saved.Run.Misses)+len(sketch.Packages) > 0)
	return supplier.SketchGuesses(sketch), nil
}

func failedStep(run evidence.Run) (evidence.Step, bool) {
	if at := slices.IndexFunc(run.Steps, func(step evidence.Step) bool { return len(step.Failures) > 0 }); at >= 0 {
		return run.Steps[at], true
	}
	return evidence.Step{}, false
}

// readable collects the lines of evidence that can be read. The rules report the others.
func readable[T any](lines iter.Seq2[T, error]) (all []T) {
	for line, err := range lines {
		if err == nil {
			all = append(all, line)
		}
	}
	return all
}

// explainDraft says what init wrote and, if the deployment did not get to its end, what stopped it.
func (c *Console) explainDraft(draft *starter.Draft, result Result, sketch scenario.Internet, command string) {
	say := func(format string, args ...any) {
		_, _ = fmt.Fprintln(c.stdout, plain.Line(fmt.Sprintf(format, args...)))
	}
	if result.Saved == nil {
		return
	}
	say("")
	step, failed := failedStep(result.Saved.Run)
	if !failed && len(sketch.StandIns) == 0 {
		say("Wrote %s for %s. Review it, above all its components, and commit it. To run it again: %s", draft.File, cmp.Or(draft.Source, "a sample download"), command)
		return
	}
	if calls := result.Saved.Run.StandInCalls; failed {
		failure := step.Failures[0]
		say("init got no further than %s on %s: %s", taskOrStep(result.Saved, step.Name, failure.TaskID), failure.Node, failure.Reason)
	} else if at := slices.IndexFunc(calls, func(call evidence.StandInCall) bool { return call.Guessed || call.Unanswered }); at >= 0 {
		say("init cannot tell what the real %s does in %s.", calls[at].StandIn, taskOrStep(result.Saved, calls[at].Step, calls[at].TaskID))
	}
	if draft.Galaxy != nil && step.Name == draft.GalaxyStep() {
		say("The step's output is in %s.", filepath.Join(result.Saved.Dir, step.Log))
		if len(result.Saved.Run.Misses) > 0 {
			for _, line := range draft.GalaxyAdvice() {
				say("%s", line)
			}
		}
		return
	}
	if text, _ := missing.YAML(sketch); text != "" {
		say("Fill in what is in capitals, and put this into %s. For real downloads, set internet.mirror and run with --record instead.", draft.File)
		if len(sketch.StandIns) > 0 {
			say("A stand-in must do what the real program does, in place of each answer that says guess: true. If that passes its proxy variables on to a service, write {{proxy_variables}} into the service's environment file.")
		}
		c.printYAML(text)
	} else {
		say("init knows of nothing more to add. The step's output is in %s.", filepath.Join(result.Saved.Dir, step.Log))
	}
	say("Then run `%s`, and bring the components up to date with `proxygate learn %s`.", command, result.Saved.Dir)
}

// taskOrStep names a task with its line, or else the step.
func taskOrStep(saved *rundir.Saved, step string, taskID int) string {
	for _, task := range readable(rundir.Tasks.Read(saved)) {
		if task.Step == step && task.ID == taskID {
			return fmt.Sprintf("task %q (%s:%d)", task.Name, task.File, task.Line)
		}
	}
	return fmt.Sprintf("step %q", step)
}

func (c *Console) printYAML(text string) {
	for line := range strings.SplitSeq("\n"+text+"\n", "\n") {
		_, _ = fmt.Fprintln(c.stdout, plain.Line(line))
	}
}

// showMisses prints the entries that would serve what a run asked the fake internet for in vain.
func (c *Console) showMisses(misses []evidence.Miss) {
	if text, _ := missing.YAML(missing.For(misses)); text != "" {
		_, _ = fmt.Fprintln(c.stdout, "To serve what the fake internet lacked, add this to the scenario:")
		c.printYAML(text)
	}
}
