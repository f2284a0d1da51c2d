package cli

import (
	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/scenario"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "schema",
		Short:             "Print the JSON Schema of scenario files, for editors",
		Example:           "  proxygate schema > scenario.schema.json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := cmd.OutOrStdout().Write(scenario.Schema()); err != nil {
				return noVerdict(err)
			}
			return nil
		},
	}
}
