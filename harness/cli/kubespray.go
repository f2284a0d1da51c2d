package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/author/kubespray"
	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

// maxDefaultJobs keeps a machine with many cores from running out of memory: a lab takes about a gigabyte.
const maxDefaultJobs = 8

type kubesprayFlags struct {
	kubespray.Options
	depth                depthFlags
	steps, vars          []string
	proxy, ansible       string
	profiles             []string
	matrix               bool
	shard                string
	print, printProfiles bool
	run                  runFlags
}

func kubesprayCommand() *cobra.Command {
	var f kubesprayFlags
	cmd := &cobra.Command{
		Use:   "kubespray [flags] PATH",
		Short: "Test how a Kubespray checkout or git repository handles the proxy",
		Long: `Run Kubespray's own playbooks behind the lab's proxy, and check them against what Kubespray intends:
the container runtime, the package manager and downloads use the proxy; kubeadm, kubelet,
etcd and the control plane do not have it; nothing internal reaches it. PATH is only read.

It runs the profile quick, and the profiles that reach what was changed: uncommitted work, and the branch
since it left its upstream or the pull request's target. In those further profiles only new findings count.`,
		Example: `  proxygate kubespray .
  proxygate kubespray --base origin/master .
  proxygate kubespray --matrix --shard 1/4 .
  proxygate kubespray --rev v2.30.0 --nodes 2 --steps deploy,scale ~/kubespray
  proxygate kubespray -e kube_network_plugin=cilium --proxy '{intercept: true}' .
  git bisect run proxygate kubespray --only no-proxy-malformed .`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("kubespray takes one PATH, a checkout or a git repository, but got %d", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			f.Path = args[0]
			withdrawProfiles(cmd, cmd.Flags())
			if err := f.parse(cmd); err != nil {
				return err
			}
			return f.execute(cmd)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Rev, "rev", "", "test the git revision `REV` instead of the working tree")
	f.depth.bind(cmd)
	flags.StringSliceVar(&f.steps, "steps", nil, fmt.Sprintf("the `STEPS` to run, in order; quick has %v (default: deploy,upgrade)", kubespray.Steps()))
	flags.StringVar(&f.Until, "until", "", "stop the last step after the task whose name matches `GLOB`")
	flags.IntVar(&f.Nodes, "nodes", 0, "run `N` nodes: one for the control plane, the others as workers (default: one node for both roles, or 2 with --depth cluster)")
	flags.StringArrayVarP(&f.vars, "extra-vars", "e", nil, "Ansible `VARS`, as NAME=VALUE, a YAML mapping or @FILE")
	flags.StringVar(&f.GroupVars, "group-vars", "", "use the variables in your inventory's group_vars `DIR`")
	flags.StringSliceVar(&f.Tags, "tags", nil, "run the tasks with these Kubespray `TAGS` too")
	flags.StringSliceVar(&f.SkipTags, "skip-tags", nil, "leave out the tasks with these Kubespray `TAGS`")
	flags.StringVar(&f.proxy, "proxy", "", "configure the lab's proxy, with the keys of a scenario's proxy section, as `YAML` or @FILE")
	flags.BoolVar(&f.LoginProxy, "login-proxy", false, "put the proxy into the nodes' /etc/environment before Kubespray runs")
	flags.BoolVar(&f.SecondAddress, "second-address", false, "give each node a second address, which playbooks know as lab_second_address")
	flags.StringVar(&f.AptMirror, "apt-mirror", "", "the `URL` of the nodes' apt repository (default: an outside host)")
	flags.StringVar(&f.ansible, "ansible", "debian", "which Ansible to use: debian (the Debian package that suits the checkout) or pinned (the checkout's requirements.txt)")
	flags.StringVar(&f.ControllerImage, "controller-image", "", "run Ansible from your own container `IMAGE`")
	flags.BoolVar(&f.print, "print-scenario", false, "print the scenario instead of running it, so that you can edit it for proxygate run")
	flags.StringSliceVar(&f.profiles, "profile", nil, "run the profile `NAME` (may be repeated), instead of quick and those that reach what was changed")
	flags.BoolVar(&f.matrix, "matrix", false, "run all profiles")
	flags.StringVar(&f.shard, "shard", "", "with --matrix or --profile, run only part `I/N` of the profiles; the parts take about equally long")
	flags.BoolVar(&f.printProfiles, "print-profiles", false, "print which profiles would run and why, instead of running them")
	f.run.bind(cmd)
	flags.IntVarP(&f.run.batch.Parallel, "jobs", "j", min(runtime.GOMAXPROCS(0), maxDefaultJobs), "run `N` labs at a time")
	cmd.MarkFlagsMutuallyExclusive("matrix", "profile")
	cmd.MarkFlagsMutuallyExclusive("print-scenario", "print-profiles")
	return cmd
}

// parse checks the flags, and completes the options from them.
func (f *kubesprayFlags) parse(cmd *cobra.Command) error {
	if f.ansible != "debian" && f.ansible != "pinned" {
		return fmt.Errorf("--ansible is debian or pinned, not %q", f.ansible)
	}
	f.Pinned = f.ansible == "pinned"
	// The package reads zero values as "the default", which a user who wrote one did not mean.
	for flag, empty := range map[string]bool{"nodes": f.Nodes == 0, "rev": f.Rev == "", "steps": len(f.steps) == 0, "profile": len(f.profiles) == 0, "shard": f.shard == ""} {
		if empty && cmd.Flags().Changed(flag) {
			return fmt.Errorf("--%s cannot be empty or zero", flag)
		}
	}
	switch {
	case f.shard != "" && !f.namesProfiles():
		return errors.New("--shard needs --matrix or --profile")
	case f.print && (f.matrix || len(f.profiles) > 1):
		return errors.New("--print-scenario prints one scenario: give at most one --profile")
	}
	for _, step := range f.steps {
		f.Steps = append(f.Steps, kubespray.Step(step))
	}
	err := f.depth.apply(cmd, &f.Options)
	if err != nil {
		return err
	}
	if f.Vars, err = kubespray.ParseVars(f.vars); err != nil {
		return err
	}
	if f.proxy != "" {
		if f.Proxy, err = kubespray.ParseProxy(f.proxy); err != nil {
			return err
		}
	}
	return nil
}

// execute does what the parsed flags ask for.
func (f *kubesprayFlags) execute(cmd *cobra.Command) error {
	runs, err := f.selectRuns(cmd)
	if errors.Is(err, kubespray.ErrUnfit) {
		return noVerdict(err) // git bisect then skips the revision
	} else if err != nil {
		return err
	}
	switch {
	case f.print:
		text, err := runs.plan.Jobs[0].Scenario.YAML()
		if err == nil {
			_, err = cmd.OutOrStdout().Write(text)
		}
		return err
	case f.printProfiles:
		return runs.explain(cmd.OutOrStdout())
	case runs.summary != "":
		_ = runs.explain(cmd.OutOrStdout()) // the verdict does not depend on it
	}
	if err := moveOutputFrom(f.Path, cmd); err != nil {
		return noVerdict(err)
	}
	results, err := f.run.results(cmd, func(ctx context.Context, batch gate.Batch) ([]gate.Result, error) {
		if runs.plan.Jobs[0].Change != nil {
			return batch.RunPlan(ctx, runs.plan)
		}
		return batch.Run(ctx, gate.LongestFirst(runs.plan.Jobs))
	})
	if err != nil {
		return err
	}
	if len(results) > 1 {
		f.printMergedCoverage(cmd, results)
	}
	verdicts := gate.Verdicts(results)
	for _, err := range runs.unfit {
		cmd.PrintErrln("proxygate:", plain.Line(err.Error()))
		verdicts = append(verdicts, evidence.Inconclusive)
	}
	return exitFor(verdicts...)
}

// printMergedCoverage lists the unreached sites only after the whole matrix. A few profiles leave most sites unreached.
func (f *kubesprayFlags) printMergedCoverage(cmd *cobra.Command, results []gate.Result) {
	var parts []evidence.Coverage
	for _, result := range results {
		if result.Report.Coverage != nil {
			parts = append(parts, *result.Report.Coverage)
		}
	}
	merged := rules.MergeCoverage(parts...)
	if !f.matrix || f.shard != "" {
		merged.Unreached = nil
	}
	if len(parts) > 0 {
		_ = printCoverage(cmd, merged, false) // the verdict does not depend on it
	}
}

// withdrawProfiles removes the earlier reports that could be taken for this command's. Profiles that it names, and a shard,
// leave the others' reports alone, so that several such commands can fill one folder.
func withdrawProfiles(cmd *cobra.Command, flags *pflag.FlagSet) {
	out := flags.Lookup("out").Value.String()
	named, _ := flags.GetStringSlice("profile")
	if flags.Changed("print-scenario") || flags.Changed("print-profiles") {
		return
	}
	if len(named) == 0 && !flags.Changed("shard") {
		gate.Withdraw(out, kubespray.ScenarioName(kubespray.Quick))
		gate.WithdrawAllOf(out, cmd.CommandPath())
	}
	for _, name := range named {
		gate.Withdraw(out, kubespray.ScenarioName(name))
	}
}

// moveOutputFrom keeps the default output folder, which is below the working directory, out of the checkout.
func moveOutputFrom(checkout string, cmd *cobra.Command) error {
	if cmd.Flags().Changed("out") {
		return nil
	}
	top, err := os.Stat(checkout)
	if err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return err
	}
	for ; ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && os.SameFile(info, top) {
			break
		}
		if dir == filepath.Dir(dir) {
			return nil
		}
	}
	out, err := os.MkdirTemp("", "proxygate-out-")
	if err != nil {
		return err
	}
	return cmd.Flags().Set("out", out)
}
