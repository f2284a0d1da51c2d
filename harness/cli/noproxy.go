package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
)

func noproxyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "noproxy",
		Short: "Check a no_proxy value, or see how each client routes a URL",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("noproxy needs a command: lint or explain")
		},
	}
	cmd.AddCommand(noproxyExplainCommand(), noproxyLintCommand())
	return cmd
}

func noproxyExplainCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "explain [--json] URL",
		Short: "Show how each client routes URL under the current environment",
		Long: "Show how each client routes URL under the current environment, and which variable or entry decides.\n" +
			"No connection is made, and no client's configuration file is read.",
		Example: "  proxygate noproxy explain https://registry.corp.test/v2/",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("noproxy explain takes one URL, not %d arguments", len(args))
			}
			if err := noproxy.CheckURL(args[0]); err != nil {
				return err
			}
			env := noproxyEnvironment()
			decisions := map[noproxy.Client]noproxy.Decision{}
			for _, client := range noproxy.Clients() {
				decisions[client] = noproxy.Route(client, env, args[0])
			}
			if asJSON {
				encoder := json.NewEncoder(cmd.OutOrStdout())
				encoder.SetIndent("", "  ")
				return encoder.Encode(map[string]map[noproxy.Client]noproxy.Decision{"clients": decisions})
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			_, _ = fmt.Fprintln(table, "CLIENT\tROUTE\tWHY")
			for _, client := range noproxy.Clients() {
				_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", client, decisions[client].Route, decisions[client].Why)
			}
			return table.Flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func noproxyEnvironment() map[string]string {
	env := map[string]string{}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		env[name] = os.Getenv(name)
	}
	return env
}
