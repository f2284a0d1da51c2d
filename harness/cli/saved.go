package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/rundir"
)

// openRuns opens folders that each hold a run, or several.
func openRuns(dirs ...string) ([]*rundir.Saved, error) {
	var all []*rundir.Saved
	for _, dir := range dirs {
		runs, err := rundir.OpenAll(dir)
		if errors.Is(err, rundir.ErrDamaged) {
			return nil, noVerdict(err)
		} else if err != nil {
			return nil, err
		}
		all = append(all, runs...)
	}
	return all, nil
}

var completeFolders = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)

// folderArgs wants between least and most folders; most is 0 for no limit.
func folderArgs(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most > 0 && len(args) > most {
			return fmt.Errorf("usage: proxygate %s, with the folders that proxygate run wrote", cmd.Use)
		}
		return nil
	}
}

func warnOfShortRuns(cmd *cobra.Command, runs []*rundir.Saved) {
	for _, saved := range runs {
		if saved.CutShort() {
			_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "proxygate: the run in %s did not get through all its steps, so this may be incomplete\n", saved.Dir)
		}
	}
}
