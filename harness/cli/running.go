package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/gate/progress"
	"github.com/proxygate/proxygate/harness/internal/lab"
	"github.com/proxygate/proxygate/harness/internal/report"
	"github.com/proxygate/proxygate/harness/scenario"
)

// runFlags are the flags of every command that starts a lab.
type runFlags struct {
	judging                 judgeFlags
	out, mirror, pauseAfter string
	keep, record, verbose   bool
	jobs                    int
}

func (f *runFlags) bind(cmd *cobra.Command) {
	f.jobs = 1
	f.judging.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "proxygate-out", "write evidence and reports to `DIR`/<scenario name>")
	flags.StringVar(&f.mirror, "mirror", "", "answer from the recorded responses in `DIR`, instead of internet.mirror")
	flags.BoolVar(&f.record, "record", false, "let this machine fetch what the mirror lacks; the nodes stay sealed")
	flags.BoolVar(&f.keep, "keep", false, "leave the lab up afterwards")
	flags.StringVar(&f.pauseAfter, "pause-after", "", "stop after `STEP` and leave the lab up")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show the steps' output as it comes")
}

// job is a scenario to run.
type job struct {
	scenario *scenario.Scenario
	// file is where it came from, if from a file, and command makes the run again.
	file, command string
}

// run runs a scenario that the command has generated.
func (f *runFlags) run(cmd *cobra.Command, sc *scenario.Scenario) error {
	return f.runJobs(cmd, []job{{scenario: sc, command: commandLine(cmd, cmd.Flags().Args()...)}})
}

func (f *runFlags) runJobs(cmd *cobra.Command, jobs []job) error {
	if err := f.prepare(jobs); err != nil {
		return err
	}
	// A reader that goes away, such as head, must not end us before the labs are removed.
	signal.Ignore(syscall.SIGPIPE)

	board := progress.New(cmd.ErrOrStderr(), progress.ModeFor(cmd.ErrOrStderr()))
	verdicts := make([]evidence.Verdict, len(jobs))
	var group errgroup.Group
	group.SetLimit(f.jobs)
	for i, job := range jobs {
		group.Go(func() (err error) {
			if cmd.Context().Err() == nil {
				verdicts[i], err = f.runJob(cmd, board, job)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if len(jobs) > 1 {
		printTally(cmd.OutOrStdout(), verdicts)
	}
	return exitFor(verdicts...)
}

// prepare applies the flags to the scenarios, and finds what is wrong before any lab starts.
func (f *runFlags) prepare(jobs []job) error {
	errs := []error{f.judging.load()}
	if f.jobs < 1 {
		errs = append(errs, fmt.Errorf("--jobs %d: want 1 or more", f.jobs))
	}
	for _, job := range jobs {
		if f.mirror != "" {
			dir, err := filepath.Abs(f.mirror)
			job.scenario.Internet.Mirror, errs = dir, append(errs, err)
		}
		_, err := f.stepsOf(job.scenario)
		errs = append(errs, err, lab.Check(job.scenario, f.record))
	}
	return errors.Join(errs...)
}

func (f *runFlags) stepsOf(sc *scenario.Scenario) ([]scenario.Step, error) {
	if f.pauseAfter == "" {
		return sc.Steps, nil
	}
	last := slices.IndexFunc(sc.Steps, func(step scenario.Step) bool { return step.Name == f.pauseAfter })
	if last < 0 {
		return nil, fmt.Errorf("--pause-after: %s has no step %q", sc.Name, f.pauseAfter)
	}
	return sc.Steps[:last+1], nil
}

func (f *runFlags) runJob(cmd *cobra.Command, board *progress.Board, job job) (evidence.Verdict, error) {
	steps, err := f.stepsOf(job.scenario)
	if err != nil {
		return "", err
	}
	view := board.Scenario(job.scenario.Name)
	options := gate.Options{Policy: f.judging.policy(), Options: lab.Options{
		Out: filepath.Join(f.out, job.scenario.Name), Command: job.command, File: job.file,
		Keep: f.keep || f.pauseAfter != "", Record: f.record, Progress: view.Tell,
	}}
	if f.verbose {
		options.Output = view
	}
	result, err := gate.Run(cmd.Context(), job.scenario, steps, options)
	view.Finish()
	if result.Report.Verdict == "" {
		return "", err
	}
	board.Above(func() {
		// The verdict stands even if the lab could not be removed.
		if err := errors.Join(err, announce(cmd.OutOrStdout(), result)); err != nil {
			cmd.PrintErrln("proxygate:", err)
		}
		if options.Keep && result.Saved != nil && len(result.Saved.Run.Nodes) > 0 {
			id := result.Saved.Run.Lab
			cmd.PrintErrf("Lab %s is still up: proxygate shell --lab %s %s; proxygate rerun --lab %s STEP; proxygate down %s\n",
				id, id, job.scenario.Nodes[0].Name, id, id)
		}
	})
	return result.Report.Verdict, nil
}

// announce tells the user, and GitHub if it is listening, how a run went.
func announce(w io.Writer, result gate.Result) error {
	options := report.TerminalOptions{Color: report.ColorFor(w)}
	if result.Saved != nil {
		options.Dir = result.Saved.Dir
	}
	var errs []error
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		errs = append(errs, report.Annotations(w, result.Report))
	}
	report.Terminal(w, result.Report, options)
	if path := os.Getenv("GITHUB_STEP_SUMMARY"); path != "" {
		summary, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
		if err != nil {
			return err
		}
		errs = append(errs, report.Summary(summary, result.Report), summary.Close())
	}
	return errors.Join(errs...)
}

func printTally(w io.Writer, verdicts []evidence.Verdict) {
	counts := map[evidence.Verdict]int{}
	for _, verdict := range verdicts {
		counts[verdict]++
	}
	_, _ = fmt.Fprintf(w, "\n%d scenarios: %d passed, %d failed, %d with no verdict\n",
		len(verdicts), counts[evidence.Pass], counts[evidence.Fail], len(verdicts)-counts[evidence.Pass]-counts[evidence.Fail])
}
