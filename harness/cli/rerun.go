package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/lab"
	"github.com/proxygate/proxygate/harness/scenario"
)

func rerunCommand() *cobra.Command {
	var which labFlag
	var judging judgeFlags
	var verbose, record bool
	cmd := &cobra.Command{
		Use:   "rerun STEP...",
		Short: "Copy edited files into a kept lab, run steps again and give a new verdict",
		Long: "Read the scenario again, copy its playbooks and files into the kept lab, and run the steps. A step's new evidence\n" +
			"replaces its old evidence. To continue a lab that --pause-after stopped, name the steps that have not run yet.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			if err := judging.load(); err != nil {
				return err
			}
			return which.visit(cmd, func(visit *lab.Visit) error {
				if err := cmp.Or(visit.Withdraw(), visit.Reload()); err != nil {
					return err
				}
				steps, err := stepsNamed(visit.Scenario, names)
				if err != nil {
					return &exitError{code: exitUsage, err: err}
				}
				console := gate.NewConsole(cmd.OutOrStdout(), cmd.ErrOrStderr(), verbose)
				options := gate.Options{Policy: judging.policy(), Options: lab.Options{Record: record}}
				finish := console.Follow(visit.Scenario.Name, &options.Options)
				result, err := gate.Rerun(cmd.Context(), visit, steps, options)
				finish()
				if err != nil {
					return err
				}
				console.Announce(result)
				return exitFor(result.Report.Verdict)
			})
		},
	}
	which.addTo(cmd)
	judging.addTo(cmd)
	cmd.Flags().BoolVar(&record, "record", false, "let this machine fetch what the mirror lacks")
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "show the steps' output as it comes")
	return cmd
}

func stepsNamed(sc *scenario.Scenario, names []string) ([]scenario.Step, error) {
	var known []string
	for _, step := range sc.Steps {
		known = append(known, step.Name)
	}
	var steps []scenario.Step
	var errs []error
	for _, name := range names {
		if i := slices.Index(known, name); i >= 0 {
			steps = append(steps, sc.Steps[i])
		} else {
			errs = append(errs, fmt.Errorf("%s has no step %q; its steps are %s", sc.Name, name, strings.Join(known, ", ")))
		}
	}
	return steps, errors.Join(errs...)
}
