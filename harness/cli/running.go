package cli

import (
	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/scenario"
)

// runFlags are the flags of every command that starts a lab.
type runFlags struct {
	judging judgeFlags
	batch   gate.Batch
	verbose bool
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
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show the steps' output as it comes")
}

// run runs a scenario that the command has generated.
func (f *runFlags) run(cmd *cobra.Command, sc *scenario.Scenario) error {
	return f.runJobs(cmd, []gate.Job{{Scenario: sc, Command: commandLine(cmd, cmd.Flags().Args()...)}})
}

func (f *runFlags) runJobs(cmd *cobra.Command, jobs []gate.Job) error {
	if err := f.judging.load(); err != nil {
		return err
	}
	f.batch.Policy, f.batch.Console = f.judging.policy(), gate.NewConsole(cmd.OutOrStdout(), cmd.ErrOrStderr(), f.verbose)
	results, err := f.batch.Run(cmd.Context(), jobs)
	if err != nil {
		// The batch has withdrawn the earlier reports itself, and the reports of the jobs that did run must stay.
		return &exitError{code: exitUsage, err: err}
	}
	return exitFor(gate.Verdicts(results)...)
}
