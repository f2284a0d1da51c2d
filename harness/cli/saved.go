package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/rundir"
)

// openRuns opens every run in the folders or below them. It refuses a run whose files were lost or changed.
func openRuns(dirs ...string) ([]*rundir.Saved, error) {
	var all []*rundir.Saved
	for _, dir := range dirs {
		runs, err := rundir.OpenAll(dir)
		for _, saved := range runs {
			err = errors.Join(err, saved.Damage())
		}
		if err != nil {
			return nil, openError(err)
		}
		all = append(all, runs...)
	}
	return all, nil
}

// openError tells a damaged run, which is missing evidence, from a folder that the user got wrong.
func openError(err error) error {
	if errors.Is(err, rundir.ErrDamaged) {
		return noVerdict(err)
	}
	return err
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
			_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "proxygate: the run in %s did not get through all its steps, so the output may be incomplete\n", saved.Dir)
		}
	}
}
