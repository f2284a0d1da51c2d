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
		Short: "Check that labs can run on your container engine",
		Long: `Check that labs can run on your container engine.

It tries what a lab needs in short-lived containers: cgroups, the network and the observer's seccomp filter.
If a node image is built, it also starts and removes a lab of one node. It pulls nothing.
The exit status is 0 if labs can run, and 125 if a check failed.`,
		Args: cobra.NoArgs,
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
