package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/author/learn"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

func learnCommand() *cobra.Command {
	var hostsOnly bool
	cmd := &cobra.Command{
		Use:               "learn DIR...",
		Short:             "Propose a scenario's components, and the hosts that a proxy must allow, from saved runs",
		Args:              folderArgs(1, 0),
		ValidArgsFunction: completeFolders,
		RunE: func(cmd *cobra.Command, dirs []string) error {
			runs, err := openRuns(dirs...)
			if err != nil {
				return err
			}
			proposal, err := learn.From(runs...)
			if err != nil {
				return noVerdict(err)
			}
			warnOfShortRuns(cmd, runs)
			for _, saved := range runs {
				if why := zone.HiddenHosts(saved.Scenario, saved.Run); why != "" {
					_, _ = fmt.Fprintln(cmd.ErrOrStderr(), plain.Line(fmt.Sprintf("proxygate: the host list of %s may be incomplete: %s", saved.Dir, why)))
				}
			}
			if !hostsOnly {
				_, err = fmt.Fprint(cmd.OutOrStdout(), proposal.YAML())
				return err
			}
			for _, host := range proposal.Hosts() {
				_, _ = fmt.Fprintln(cmd.OutOrStdout(), plain.Line(host))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&hostsOnly, "hosts", false, "print only the outside hosts, as one host:port on each line")
	return cmd
}
