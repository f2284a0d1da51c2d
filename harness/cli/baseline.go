package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules/baseline"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

func baselineCommand() *cobra.Command {
	var reason, out string
	cmd := &cobra.Command{
		Use:   "baseline DIR...",
		Short: "Write a baseline that accepts the findings of saved runs",
		Long: "Write a baseline, for --baseline, that accepts the findings of the given runs, except for failed steps.\n" +
			"Each entry needs a reason: give one with --reason, or fill them in afterwards.",
		Args:              folderArgs(1, 0),
		ValidArgsFunction: completeFolders,
		RunE: func(cmd *cobra.Command, dirs []string) error {
			runs, err := openRuns(dirs...)
			if err != nil {
				return err
			}
			var findings []scenarioFinding
			for _, saved := range runs {
				findings = append(findings, acceptable(cmd, saved)...)
			}
			var added, total int
			accept := func(text []byte) ([]byte, error) {
				known := &baseline.Baseline{}
				if len(text) > 0 {
					if known, err = baseline.Parse(text, out); err != nil {
						return nil, err
					}
				}
				before := len(known.Accept)
				for _, f := range findings {
					known.Add(f.scenario, f.Finding, reason)
				}
				added, total = len(known.Accept)-before, len(known.Accept)
				return baseline.Append(text, known.Accept[before:])
			}
			var output []byte
			if out == "" {
				output, err = accept(nil)
			} else if err = rundir.EditFile(out, accept); err == nil {
				output = fmt.Appendf(nil, "%s: %d added, %d in all\n", out, added, total)
			}
			if errors.Is(err, rundir.ErrNotWritten) {
				return noVerdict(err)
			} else if err != nil {
				return err
			}
			warnOfShortRuns(cmd, runs)
			if reason == "" && added > 0 {
				cmd.PrintErrln("proxygate: fill in each entry's reason; a baseline that lacks one is refused")
			}
			_, err = cmd.OutOrStdout().Write(output)
			return err
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why the new entries are accepted")
	cmd.Flags().StringVar(&out, "out", "", "add to this `FILE`, keeping its entries (default: print the baseline)")
	return cmd
}

type scenarioFinding struct {
	scenario string
	evidence.Finding
}

// acceptable judges a run, and returns the findings that a baseline can accept. It warns of what it leaves out.
func acceptable(cmd *cobra.Command, saved *rundir.Saved) (findings []scenarioFinding) {
	judged := gate.Policy{}.Judge(saved)
	if len(judged.Gaps) > 0 && !saved.CutShort() {
		cmd.PrintErrf("proxygate: the run in %s lacks evidence, so the baseline may be incomplete: %s\n", saved.Dir, plain.Line(judged.Gaps[0]))
	}
	for _, f := range judged.Findings {
		if f.Rule == rulebook.StepFailed {
			cmd.PrintErrf("proxygate: step %q failed in %s. A failed step leaves evidence missing, so a baseline cannot accept it.\n", f.Step, saved.Dir)
			continue
		}
		findings = append(findings, scenarioFinding{saved.Scenario.Name, f})
	}
	return findings
}
