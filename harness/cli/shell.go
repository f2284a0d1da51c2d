package cli

import (
	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/lab"
)

func shellCommand() *cobra.Command {
	var which labFlag
	cmd := &cobra.Command{
		Use:   "shell NODE [-- COMMAND...]",
		Short: "Open a shell, or run a command, on a node of a kept lab",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return which.visit(cmd, func(visit *lab.Visit) error {
				status, err := visit.Shell(cmd.Context(), args[0], args[1:], lab.Streams{In: cmd.InOrStdin(), Out: cmd.OutOrStdout(), Err: cmd.ErrOrStderr()})
				if err == nil && status != 0 {
					return &exitError{code: status}
				}
				return err
			})
		},
	}
	which.addTo(cmd)
	return cmd
}
