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
		Long:              "Show the flows (requests, tunnels and direct connections) of a running or kept lab. With DIR, show the flows that\nthe run, proxy or exec command saved there. The filters take globs.",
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
	flags.BoolVarP(&follow, "follow", "f", false, "keep showing flows as they happen")
	flags.BoolVar(&asJSON, "json", false, "print each flow as JSON, as in flows.jsonl")
	flags.StringVar((*string)(&filter.Route), "route", "", "show only the flows with this `ROUTE`: proxy or direct")
	flags.StringVar(&filter.Target, "target", "", "show only flows to this `HOST` or host:port")
	flags.StringVar(&filter.Step, "step", "", "show only flows during this `STEP`")
	flags.StringVar(&filter.Node, "node", "", "show only flows from this `NODE`")
	flags.StringVar(&filter.Exe, "exe", "", "show only flows from this `EXECUTABLE`")
	flags.StringVar(&filter.Unit, "unit", "", "show only flows from this systemd `UNIT`")
	flags.StringVar(&filter.Task, "task", "", "show only flows from this Ansible `TASK`")
	flags.StringVar(&filter.Pod, "pod", "", "show only flows from this `POD`, given as namespace/name")
	return cmd
}

func showSaved(dir string, show func(evidence.Flow) error) error {
	runs, err := openRuns(dir)
	if _, missing := os.Stat(filepath.Join(dir, rundir.Flows.Name)); errors.Is(err, rundir.ErrNoRun) && missing == nil {
		// The commands proxy and exec save flows, and none of the other files of a run.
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
