package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/report"
	"github.com/proxygate/proxygate/harness/internal/rules/baseline"
)

func baselineCommand() *cobra.Command {
	var reason, out string
	cmd := &cobra.Command{
		Use:   "baseline DIR...",
		Short: "Write a baseline that accepts the findings of saved runs",
		Long: "Write a baseline, for --baseline, that accepts every finding of the given runs.\n" +
			"Each entry needs a reason: give one with --reason, or fill them in afterwards.",
		Args:              folderArgs(1, 0),
		ValidArgsFunction: completeFolders,
		RunE: func(cmd *cobra.Command, dirs []string) error {
			runs, err := openRuns(dirs...)
			if err != nil {
				return err
			}
			known, text, err := existingBaseline(out)
			if err != nil {
				return err
			}
			old := len(known.Accept)
			for _, saved := range runs {
				judged := gate.Policy{}.Judge(saved)
				if len(judged.Gaps) > 0 && !saved.CutShort() {
					cmd.PrintErrf("proxygate: the run in %s lacks evidence, so this may be incomplete: %s\n", saved.Dir, report.Plain(judged.Gaps[0]))
				}
				for _, finding := range judged.Findings {
					known.Add(saved.Scenario.Name, finding, reason)
				}
			}
			added := known.Accept[old:]
			if text, err = baseline.Append(text, added); err != nil {
				return err
			}
			warnOfShortRuns(cmd, runs)
			if reason == "" && len(added) > 0 {
				_, _ = fmt.Fprintln(cmd.ErrOrStderr(), "proxygate: fill in each entry's reason; a baseline without them is refused")
			}
			if out == "" {
				_, err = cmd.OutOrStdout().Write(text)
				return err
			}
			if err := os.MkdirAll(filepath.Dir(out), 0o755); err != nil {
				return fmt.Errorf("--out: %w", err)
			}
			if err := os.WriteFile(out, text, 0o644); err != nil {
				return noVerdict(err)
			}
			_, _ = fmt.Fprintf(cmd.OutOrStdout(), "%s: %d added, %d in all\n", out, len(added), len(known.Accept))
			return nil
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why the new entries are accepted")
	cmd.Flags().StringVar(&out, "out", "", "add to this `FILE`, keeping its entries (default: print)")
	return cmd
}

// existingBaseline reads the file that is to be added to, if there is one.
func existingBaseline(path string) (*baseline.Baseline, []byte, error) {
	text, err := readCapped(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return &baseline.Baseline{}, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	known, err := baseline.Parse(text, path)
	return known, text, err
}
