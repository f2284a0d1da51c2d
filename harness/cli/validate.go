package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/scenario"
)

func validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate SCENARIO.yaml...",
		Short: "Check scenario files without starting anything",
		Long:  "Check scenario files, and that the local files they name exist. Every mistake is printed\nas FILE:LINE:COLUMN: MESSAGE. The exit status is 2 if there is one.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name at least one scenario file")
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(cmd *cobra.Command, paths []string) error {
			var result error
			for _, path := range paths {
				if _, err := scenario.Load(path); err != nil {
					_, _ = fmt.Fprintln(cmd.ErrOrStderr(), err)
					result = &exitError{code: exitUsage}
				} else {
					_, _ = fmt.Fprintf(cmd.OutOrStdout(), "%s: ok\n", path)
				}
			}
			return result
		},
	}
}
