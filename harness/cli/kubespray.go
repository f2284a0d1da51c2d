package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/proxygate/proxygate/harness/internal/author/kubespray"
	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/project/git"
	"github.com/proxygate/proxygate/harness/scenario"
)

// kubesprayName is the name of the scenario, and so of its output folder.
const kubesprayName = "kubespray"

type kubesprayFlags struct {
	kubespray.Options
	depth          depthFlags
	steps, vars    []string
	proxy, ansible string
	print          bool
}

func kubesprayCommand() *cobra.Command {
	var f kubesprayFlags
	var run runFlags
	cmd := &cobra.Command{
		Use:   "kubespray [flags] PATH",
		Short: "Test how a Kubespray checkout or git repository handles the proxy",
		Long: `Run Kubespray's own playbooks behind the lab's proxy, and check them against what Kubespray intends:
the container runtime, the package manager and downloads use the proxy; kubeadm, kubelet,
etcd and the control plane do not have it; nothing internal reaches it. PATH is only read.`,
		Example: `  proxygate kubespray .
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
			if !f.print {
				gate.Withdraw(run.batch.Out, kubesprayName)
			}
			sc, err := f.scenario(cmd)
			if err != nil {
				return err
			}
			if f.print {
				text, err := sc.YAML()
				if err == nil {
					_, err = cmd.OutOrStdout().Write(text)
				}
				return err
			}
			if err := moveOutputFrom(f.Path, cmd); err != nil {
				return noVerdict(err)
			}
			job := gate.Job{Scenario: sc, Command: commandLine(cmd, args...)}
			if run.base != "" {
				if job.Change, err = gate.NewChange(cmd.Context(), f.Path, string(run.base), cmp.Or(f.Rev, "HEAD"), f.before); err != nil {
					return err
				}
			}
			return run.runJobs(cmd, []gate.Job{job})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Rev, "rev", "", "test the git revision `REV` instead of the working tree")
	flags.StringVar(&f.Profile, "profile", "", "run the profile `NAME`")
	f.depth.bind(cmd)
	flags.StringSliceVar(&f.steps, "steps", nil, fmt.Sprintf("the `STEPS` to run, in order, chosen from %v (default deploy,upgrade)", kubespray.Steps()))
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
	run.bind(cmd)
	return cmd
}

func (f *kubesprayFlags) scenario(cmd *cobra.Command) (*scenario.Scenario, error) {
	if f.ansible != "debian" && f.ansible != "pinned" {
		return nil, fmt.Errorf("--ansible is debian or pinned, not %q", f.ansible)
	}
	f.Pinned = f.ansible == "pinned"
	// The package reads zero values as "the default", which a user who wrote one did not mean.
	for flag, empty := range map[string]bool{"nodes": f.Nodes == 0, "rev": f.Rev == "", "steps": len(f.steps) == 0} {
		if empty && cmd.Flags().Changed(flag) {
			return nil, fmt.Errorf("--%s cannot be empty or zero", flag)
		}
	}
	for _, step := range f.steps {
		f.Steps = append(f.Steps, kubespray.Step(step))
	}
	err := f.depth.apply(cmd, &f.Options)
	if err != nil {
		return nil, err
	}
	if f.Vars, err = kubespray.ParseVars(f.vars); err != nil {
		return nil, err
	}
	if f.proxy != "" {
		if f.Proxy, err = kubespray.ParseProxy(f.proxy); err != nil {
			return nil, err
		}
	}
	sc, err := kubespray.Scenario(cmd.Context(), f.Options)
	if errors.Is(err, kubespray.ErrUnfit) {
		return nil, noVerdict(err) // git bisect then skips the revision
	} else if err != nil {
		return nil, err
	}
	return sc, sc.Validate()
}

// before writes the scenario for the base of a change. The user's variables may be in the repository, and have changed too.
func (f *kubesprayFlags) before(ctx context.Context, past *git.Past) (sc *scenario.Scenario, _ []string, err error) {
	old := func(path string) string {
		if path != "" && past.Has(path) {
			return past.Of(path)
		}
		return path
	}
	options, vars := f.Options, slices.Clone(f.vars)
	for i, arg := range vars {
		if file, isFile := strings.CutPrefix(strings.TrimSpace(arg), "@"); isFile {
			vars[i] = "@" + old(file)
		}
	}
	options.Rev, options.GroupVars = past.Commit, old(f.GroupVars)
	if options.Vars, err = kubespray.ParseVars(vars); err == nil {
		sc, err = kubespray.Scenario(ctx, options)
	}
	return sc, nil, err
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
