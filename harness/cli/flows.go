package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/lab"
	"github.com/proxygate/proxygate/harness/internal/report/flowview"
	"github.com/proxygate/proxygate/harness/internal/rundir"
)

func flowsCommand() *cobra.Command {
	var which labFlag
	var filter flowview.Filter
	var follow, asJSON bool
	cmd := &cobra.Command{
		Use:               "flows [DIR]",
		Short:             "Show the traffic of a lab, or of a saved run",
		Long:              "Show the flows of a running or kept lab or, with DIR, of a saved run or of what proxy or exec recorded.\nFilters are globs.",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFolders,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains([]evidence.Route{"", evidence.Proxied, evidence.Direct}, filter.Route) {
				return fmt.Errorf("--route %s: want proxy or direct", filter.Route)
			}
			show := func(flow evidence.Flow) (err error) {
				switch {
				case !filter.Matches(flow):
				case asJSON:
					err = json.NewEncoder(cmd.OutOrStdout()).Encode(flow)
				default:
					_, err = fmt.Fprintln(cmd.OutOrStdout(), flowview.Line(flow))
				}
				return err
			}
			if len(args) == 0 {
				return which.visit(cmd, func(visit *lab.Visit) error { return visit.Flows(cmd.Context(), follow, show) })
			}
			if follow || which.name != "" {
				return errors.New("--follow and --lab are for a lab, not for a saved run")
			}
			return showSaved(args[0], show)
		},
	}
	which.addTo(cmd)
	flags := cmd.Flags()
	flags.BoolVarP(&follow, "follow", "f", false, "go on showing flows as they happen")
	flags.BoolVar(&asJSON, "json", false, "print lines of flows.jsonl")
	flags.StringVar((*string)(&filter.Route), "route", "", "only proxy, or only direct")
	flags.StringVar(&filter.Target, "target", "", "only to this host or host:port")
	flags.StringVar(&filter.Step, "step", "", "only in this step")
	flags.StringVar(&filter.Node, "node", "", "only from this node")
	flags.StringVar(&filter.Exe, "exe", "", "only from this executable")
	flags.StringVar(&filter.Unit, "unit", "", "only from this systemd unit")
	flags.StringVar(&filter.Task, "task", "", "only from this Ansible task")
	flags.StringVar(&filter.Pod, "pod", "", "only from this pod, as namespace/name")
	return cmd
}

func showSaved(dir string, show func(evidence.Flow) error) error {
	runs, err := openRuns(dir)
	if _, missing := os.Stat(filepath.Join(dir, rundir.Flows.Name)); errors.Is(err, rundir.ErrNoRun) && missing == nil {
		// What proxy and exec record has flows, and nothing else of a run.
		runs = []*rundir.Saved{{Dir: dir}}
	} else if err != nil {
		return err
	}
	for _, saved := range runs {
		for flow, err := range saved.Flows() {
			if err == nil {
				err = show(flow)
			}
			if err != nil {
				return noVerdict(err)
			}
		}
	}
	return nil
}
