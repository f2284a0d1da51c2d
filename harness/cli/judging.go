package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/rules/baseline"
	"github.com/proxygate/proxygate/harness/scenario"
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

func (f *judgeFlags) policy() gate.Policy { return gate.Policy{Only: f.only, Baseline: f.baseline} }

// loadPolicy reads a scenario for its policy alone, so the files that it names need not exist. No path gives nil.
func loadPolicy(path string) (*scenario.Scenario, error) {
	if path == "" {
		return nil, nil
	}
	data, err := readCapped(path)
	if err != nil {
		return nil, err
	}
	return scenario.Parse(data, path)
}

// readCapped stops above what a scenario or a baseline may hold, so that their parsers refuse a huge file at once.
func readCapped(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 16<<20))
}
