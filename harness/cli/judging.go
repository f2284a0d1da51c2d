package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/baseline"
	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/rundir"
)

// judgeFlags are the flags of every command that gives a verdict.
type judgeFlags struct {
	only         []string
	baselinePath string
	// baseline is set by load. It is nil without --baseline.
	baseline *baseline.Baseline
}

func (f *judgeFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.only, "only", nil, "count only the findings of this `RULE` (may be repeated)")
	cmd.Flags().StringVar(&f.baselinePath, "baseline", "", "accept the known findings that this `FILE` lists")
	_ = cmd.RegisterFlagCompletionFunc("only", cobra.FixedCompletions(rulebook.Names(), cobra.ShellCompDirectiveNoFileComp))
}

// load checks the flags. Call it before anything starts, so that a mistake costs no run.
func (f *judgeFlags) load() (err error) {
	if err := rules.CheckOnly(f.only); err != nil {
		return fmt.Errorf("--only: %w", err)
	}
	if f.baselinePath != "" {
		f.baseline, err = baseline.Load(f.baselinePath)
	}
	return err
}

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

func (f *judgeFlags) policy() gate.Policy { return gate.Policy{Only: f.only, Baseline: f.baseline} }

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
