package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/author/starter"
)

func initCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "init [PLAYBOOK|SCRIPT|FOLDER]",
		Short: "Write a commented scenario for a playbook or a script",
		Long: "Write a commented scenario for a playbook or a script. Given a folder (by default the current one), init\n" +
			"looks for one there. If it finds none, it writes a sample scenario that is ready to run. It never overwrites a file.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			source := "."
			if len(args) > 0 {
				source = args[0]
			}
			found, err := starter.Write(out, source)
			if err != nil {
				return err
			}
			_, _ = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s for %s.\nRead its comments, then: proxygate run %[1]s\n",
				out, cmp.Or(found, "a sample download, since no playbook or script was found"))
			return nil
		},
	}
	cmd.Flags().StringVarP(&out, "out", "o", "proxygate.yaml", "the scenario `FILE` to write")
	return cmd
}
