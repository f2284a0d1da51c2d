package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/gate"
)

// runFlags are the flags of every command that starts a lab.
type runFlags struct {
	judging judgeFlags
	batch   gate.Batch
	verbose bool
	base    revision
}

func (f *runFlags) bind(cmd *cobra.Command) {
	f.batch.Parallel = 1
	f.judging.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.batch.Out, "out", "proxygate-out", "write evidence and reports to `DIR`/<scenario name>")
	flags.StringVar(&f.batch.Mirror, "mirror", "", "answer from the recorded responses in `DIR`, instead of internet.mirror")
	flags.BoolVar(&f.batch.Record, "record", false, "let this machine fetch what the mirror lacks; the nodes still cannot reach the internet")
	flags.BoolVar(&f.batch.Keep, "keep", false, "leave the lab up afterwards")
	flags.StringVar(&f.batch.PauseAfter, "pause-after", "", "stop after `STEP` and leave the lab up")
	flags.Var(&f.base, "base", "count only the findings that the project did not have when this branch left the git revision `REV`")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show the steps' output as it comes")
}

// revision is a flag that refuses an empty value, which is what an unset variable of a CI job gives.
type revision string

func (r *revision) String() string { return string(*r) }
func (r *revision) Type() string   { return "string" }

func (r *revision) Set(value string) error {
	if *r = revision(value); value == "" {
		return errors.New("want a git revision, such as origin/main")
	}
	return nil
}

func (f *runFlags) runJobs(cmd *cobra.Command, jobs []gate.Job) error {
	results, err := f.results(cmd, func(ctx context.Context, batch gate.Batch) ([]gate.Result, error) { return batch.Run(ctx, jobs) })
	if err != nil {
		return err
	}
	return exitFor(gate.Verdicts(results)...)
}

// results sets the batch up as the flags say, and hands it to run.
func (f *runFlags) results(cmd *cobra.Command, run func(context.Context, gate.Batch) ([]gate.Result, error)) ([]gate.Result, error) {
	if err := f.judging.load(); err != nil {
		return nil, err
	}
	f.batch.Policy, f.batch.Console = f.judging.policy(), gate.NewConsole(cmd.OutOrStdout(), cmd.ErrOrStderr(), f.verbose)
	results, err := run(cmd.Context(), f.batch)
	if err != nil {
		// The batch has withdrawn the earlier reports itself, and the reports of the jobs that did run must stay.
		return nil, &exitError{code: exitUsage, err: err}
	}
	return results, nil
}
