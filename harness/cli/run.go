package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/gate"
)

func runCommand() *cobra.Command {
	var flags runFlags
	var shard string
	cmd := &cobra.Command{
		Use:               "run SCENARIO.yaml...",
		Short:             "Run scenarios in isolated containers and judge their use of the proxy",
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("usage: proxygate run SCENARIO.yaml... (if you have no scenario yet, proxygate init writes one)")
			}
			jobs, err := gate.LoadJobs(paths, func(path string) string { return commandLine(cmd, path) })
			if err != nil {
				return err
			}
			if jobs, err = gate.Shard(jobs, shard); err != nil {
				return err
			}
			if flags.base != "" {
				for i, job := range jobs {
					if jobs[i].Change, err = gate.ChangeOfFile(cmd.Context(), job, string(flags.base)); err != nil {
						return err
					}
				}
			}
			return flags.runJobs(cmd, jobs)
		},
	}
	flags.bind(cmd)
	cmd.Flags().IntVarP(&flags.batch.Parallel, "jobs", "j", 1, "run `N` scenarios at a time")
	cmd.Flags().StringVar(&shard, "shard", "", "run only part `I/N` of the scenarios, for a CI matrix")
	return cmd
}
