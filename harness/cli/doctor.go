package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/lab/doctor"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check that labs can run: the engine, its kernel and the images",
		Long:  "Check that labs can run: the engine, its kernel and the images.\nThe exit status is 0 if they can, and 125 if a check failed.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			checks := doctor.Examine(cmd.Context())
			var width int
			for _, check := range checks {
				width = max(width, len(check.Name))
			}
			var err error
			for _, check := range checks {
				text := check.Found
				if check.Remedy != "" {
					text += "\ntry: " + check.Remedy
				}
				head := fmt.Sprintf("%-7s  %-*s  ", check.State, width, check.Name)
				_, _ = fmt.Fprintln(cmd.OutOrStdout(), head+strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", len(head))))
				if check.State == doctor.Failed {
					err = &exitError{code: exitNoVerdict}
				}
			}
			return err
		},
	}
}
