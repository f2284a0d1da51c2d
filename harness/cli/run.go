package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/scenario"
)

func runCommand() *cobra.Command {
	var flags runFlags
	var shard string
	cmd := &cobra.Command{
		Use:               "run SCENARIO.yaml...",
		Short:             "Run scenarios in sealed labs and judge them",
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("usage: proxygate run SCENARIO.yaml...; proxygate init writes a first one")
			}
			jobs, err := loadJobs(cmd, paths)
			if err != nil {
				return err
			}
			if jobs, err = shardOf(jobs, shard); err != nil {
				return err
			}
			return flags.runJobs(cmd, jobs)
		},
	}
	flags.bind(cmd)
	cmd.Flags().IntVarP(&flags.jobs, "jobs", "j", 1, "run `N` scenarios at a time")
	cmd.Flags().StringVar(&shard, "shard", "", "run only part `I/N` of the scenarios, for a CI matrix")
	return cmd
}

// loadJobs reads every file before any runs, and reports all their faults at once.
func loadJobs(cmd *cobra.Command, paths []string) ([]job, error) {
	var jobs []job
	var errs []error
	named := map[string]string{}
	for _, path := range paths {
		sc, err := scenario.Load(path)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		if other, taken := named[sc.Name]; taken {
			errs = append(errs, fmt.Errorf("%s and %s are both named %q and would share an output folder: set name in one", other, path, sc.Name))
		}
		named[sc.Name] = path
		jobs = append(jobs, job{scenario: sc, file: path, command: commandLine(cmd, path)})
	}
	return jobs, errors.Join(errs...)
}

// shardOf deals the jobs out by name, so that every machine agrees whatever order its shell lists them in.
func shardOf(jobs []job, shard string) ([]job, error) {
	if shard == "" {
		return jobs, nil
	}
	var index, count int
	if _, err := fmt.Sscanf(shard+"\n", "%d/%d\n", &index, &count); err != nil || index < 1 || index > count {
		return nil, fmt.Errorf("--shard %s: want I/N with I from 1 to N, such as 2/4", shard)
	}
	if index > len(jobs) {
		return nil, fmt.Errorf("--shard %s would run nothing: there are only %d scenarios", shard, len(jobs))
	}
	slices.SortFunc(jobs, func(a, b job) int { return strings.Compare(a.scenario.Name, b.scenario.Name) })
	var mine []job
	for i := index - 1; i < len(jobs); i += count {
		mine = append(mine, jobs[i])
	}
	return mine, nil
}
