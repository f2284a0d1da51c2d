package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/gate"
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
		Long: "Judge the evidence of a saved run again. Every run in DIR or below it, at any depth, is judged.\n" +
			"Nothing is written unless --out is given.",
		Args:              folderArgs(1, 1),
		ValidArgsFunction: completeFolders,
		RunE: func(cmd *cobra.Command, args []string) error {
			dirs, err := rundir.Find(args[0])
			if err != nil {
				return openError(err)
			}
			runs, damaged, err := openEach(dirs, out)
			if err != nil {
				return err
			}
			if err := judging.load(); err != nil {
				return err
			}
			policy, err := loadPolicy(policyPath)
			if err != nil {
				return err
			}
			if err := prepareReports(out, runs); err != nil {
				return err
			}
			gate.ShareReachedSites(runs)
			var verdicts []evidence.Verdict
			show := func(judged evidence.Report, reports string) {
				report.Terminal(cmd.OutOrStdout(), judged, report.TerminalOptions{Color: report.ColorFor(cmd.OutOrStdout()), Dir: reports})
				verdicts = append(verdicts, judged.Verdict)
			}
			for _, saved := range runs {
				if policy != nil {
					saved.Scenario, saved.Run = rules.WithPolicy(saved.Scenario, saved.Run, policy)
				}
				judged := judging.policy().Judge(saved)
				reports := ""
				if out != "" {
					reports = filepath.Join(out, saved.Scenario.Name)
					err = report.WriteTo(reports, saved, judged)
				}
				if errors.Is(err, rundir.ErrRefused) {
					return err
				}
				if show(judged, reports); errors.Is(err, rundir.ErrRefused) {
					return err
				} else if err != nil {
					return noVerdict(err)
				}
			}
			for _, judged := range damaged {
				show(judged, "")
			}
			return exitFor(verdicts...)
		},
	}
	judging.addTo(cmd)
	cmd.Flags().StringVar(&policyPath, "policy", "", "take components, internal, rules and each step's expect from this `SCENARIO.yaml`")
	cmd.Flags().StringVar(&out, "out", "", "write new reports to `DIR`/<scenario name>")
	return cmd
}

// openEach opens the runs that can be opened, and gives a report on each that is too damaged for that.
// If out is set, it removes the reports that an earlier check of these runs wrote there.
func openEach(dirs []string, out string) (runs []*rundir.Saved, damaged []evidence.Report, err error) {
	var errs []error
	for _, dir := range dirs {
		saved, err := rundir.Open(dir)
		name := filepath.Base(dir)
		switch {
		case err == nil:
			runs, name = append(runs, saved), saved.Scenario.Name
		case errors.Is(err, rundir.ErrDamaged):
			damaged = append(damaged, rules.WithoutEvidence(name, "", err))
		default:
			errs = append(errs, err)
		}
		// Reports beside the evidence are the run's own, and stay until new ones replace them.
		if out != "" && !sameFolder(dir, filepath.Join(out, name)) {
			gate.Withdraw(out, name)
		}
	}
	return runs, damaged, errors.Join(errs...)
}

func sameFolder(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// prepareReports makes the folder of --out, if one is given, and checks that no run's reports would replace another's, or a file of the user's.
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
		if err := rundir.CheckReports(filepath.Join(out, name)); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
		if err := rundir.CheckReports(filepath.Join(out, name)); errors.Is(err, rundir.ErrRefused) {
			return fmt.Errorf("--out: %w", err)
		}
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}
