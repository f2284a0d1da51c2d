package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/report"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/rundir"
)

func checkCommand() *cobra.Command {
	var judging judgeFlags
	var policyPath, out string
	cmd := &cobra.Command{
		Use:   "check DIR",
		Short: "Judge a saved run again, without containers",
		Long: "Judge the evidence of a saved run again. DIR is a run's folder, or an --out folder of several.\n" +
			"Nothing is written unless --out is given.",
		Args:              folderArgs(1, 1),
		ValidArgsFunction: completeFolders,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := judging.load(); err != nil {
				return err
			}
			policy, err := loadPolicy(policyPath)
			if err != nil {
				return err
			}
			runs, err := openRuns(args[0])
			if err != nil {
				return err
			}
			if err := prepareReports(out, runs); err != nil {
				return err
			}
			var verdicts []evidence.Verdict
			for _, saved := range runs {
				if policy != nil {
					saved.Scenario, saved.Run = rules.WithPolicy(saved.Scenario, saved.Run, policy)
				}
				judged := judging.policy().Judge(saved)
				options := report.TerminalOptions{Color: report.ColorFor(cmd.OutOrStdout())}
				if out != "" {
					options.Dir = filepath.Join(out, saved.Scenario.Name)
					err = report.WriteTo(options.Dir, saved, judged)
				}
				report.Terminal(cmd.OutOrStdout(), judged, options)
				if err != nil {
					return noVerdict(err)
				}
				verdicts = append(verdicts, judged.Verdict)
			}
			return exitFor(verdicts...)
		},
	}
	judging.addTo(cmd)
	cmd.Flags().StringVar(&policyPath, "policy", "", "take components, internal, rules and each step's expect from this `SCENARIO.yaml`")
	cmd.Flags().StringVar(&out, "out", "", "write new reports to `DIR`/<scenario name>")
	return cmd
}

// prepareReports makes the folder of --out, if one is given, and sees that no run's reports would replace another's.
func prepareReports(out string, runs []*rundir.Saved) error {
	if out == "" {
		return nil
	}
	named := map[string]string{}
	for _, saved := range runs {
		name := saved.Scenario.Name
		if other, taken := named[name]; taken {
			return fmt.Errorf("--out: the runs in %s and %s are both named %q and would share a folder: check them one at a time", other, saved.Dir, name)
		}
		named[name] = saved.Dir
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}
