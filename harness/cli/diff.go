package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/report/diff"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

func diffCommand() *cobra.Command {
	var exitCode bool
	cmd := &cobra.Command{
		Use:               "diff A B",
		Short:             "Show which programs' routes or proxy settings differ between two runs",
		Long:              "Compare two saved runs, step by step. If A and B hold several runs, they are paired by scenario name.",
		Args:              folderArgs(2, 2),
		ValidArgsFunction: completeFolders,
		RunE: func(cmd *cobra.Command, args []string) error {
			old, err := openRuns(args[0])
			if err != nil {
				return err
			}
			current, err := openRuns(args[1])
			if err != nil {
				return err
			}
			lines, differs, err := compareRuns(old, current)
			if err != nil {
				return noVerdict(err)
			}
			for _, line := range lines {
				_, _ = fmt.Fprintln(cmd.OutOrStdout(), plain.Line(line))
			}
			if differs && exitCode {
				return &exitError{code: exitFindings}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with status 1 if anything differs")
	return cmd
}

func compareRuns(old, current []*rundir.Saved) (lines []string, differs bool, err error) {
	partner := func(run *rundir.Saved, others []*rundir.Saved) int {
		if len(old) == 1 && len(current) == 1 {
			return 0
		}
		return slices.IndexFunc(others, func(other *rundir.Saved) bool { return other.Scenario.Name == run.Scenario.Name })
	}
	for _, b := range current {
		if partner(b, old) < 0 {
			lines, differs = append(lines, "Only in B: "+b.Dir), true
		}
	}
	for _, a := range old {
		at := partner(a, current)
		if at < 0 {
			lines, differs = append(lines, "Only in A: "+a.Dir), true
			continue
		}
		d, err := diff.Compare(a, current[at])
		if err != nil {
			return nil, false, err
		}
		lines = append(append(lines, "A: "+a.Dir, "B: "+current[at].Dir), d.Lines()...)
		if d.Empty() {
			lines = append(lines, "No route or setting differs.")
		}
		differs = differs || !d.Empty()
	}
	return lines, differs, nil
}
