package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/author/starter"
	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/lab/image"
)

func initCommand() *cobra.Command {
	var out string
	var run, record, verbose bool
	cmd := &cobra.Command{
		Use:   "init [PLAYBOOK|SCRIPT|FOLDER]",
		Short: "Write a commented scenario for a playbook, a role, a collection or a script",
		Long: "Write a commented scenario for a playbook, a role, a collection or a script. Given a folder (by default the current\n" +
			"one), init looks for one there. If it finds none, it writes a sample scenario. It never overwrites a file.\n\n" +
			"With --run, it runs the scenario, adds the downloads and packages that were missing, and runs it again until nothing\n" +
			"is. It ends with proposed components and a verdict, writes the evidence to proxygate-out, and exits as run does.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if record && !run {
				return errors.New("--record needs --run")
			}
			draft, err := starter.Read(out, append(args, ".")[0], image.ControllerCores())
			if err != nil {
				return err
			}
			if !run {
				if err := draft.Save(); err != nil {
					return err
				}
				_, _ = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s for %s.\nRead its comments, then: proxygate run %[1]s\n",
					out, cmp.Or(draft.Source, "a sample download, since no playbook or script was found"))
				return nil
			}
			if record {
				draft.Internet.Mirror = "proxygate-mirror"
			}
			batch := gate.Batch{Out: "proxygate-out", Record: record, Console: gate.NewConsole(cmd.OutOrStdout(), cmd.ErrOrStderr(), verbose)}
			result, err := batch.Complete(cmd.Context(), draft, "proxygate run "+shellQuote(out))
			if err != nil {
				return &exitError{code: exitUsage, err: err}
			}
			return exitFor(result.Report.Verdict)
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "proxygate.yaml", "the scenario `FILE` to write")
	cmd.Flags().BoolVar(&run, "run", false, "run the scenario, complete it and give a verdict")
	cmd.Flags().BoolVar(&record, "record", false, "with --run, let this machine fetch the real downloads into proxygate-mirror, and make up none")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "with --run, show the steps' output as it comes")
	return cmd
}
