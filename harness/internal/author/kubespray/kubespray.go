// Package kubespray writes the scenario that tests a Kubespray checkout. It
// reads names, tags and URLs from the checkout's files and starts nothing.
package kubespray

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

// Depth is how much of Kubespray is run.
type Depth string

// Offline runs the parts that write settings, download and call kubeadm, against stand-ins.
const Offline Depth = "offline"

// Options say which Kubespray to test, and how. Only Path is needed.
type Options struct {
	// Path is a Kubespray working tree or git repository. It is only read.
	Path string
	// Rev is a git revision. Default: the working tree as it is, or HEAD of a bare repository.
	Rev string
	// Depth defaults to Offline.
	Depth Depth
	// Steps default to Deploy and Upgrade.
	Steps []Step
	// AddScale and AddReset add those steps in their places, if Steps lacks them: Reset comes last, and Scale just before it.
	AddScale, AddReset bool
	// Until is a glob for the task after which the last step, and the run, stops.
	Until string
	// Nodes counts a control plane node and its workers. A lone node is both. Default: 1.
	Nodes int
	// Vars are extra variables for every playbook. They win over the gate's own.
	Vars scenario.Vars
	// GroupVars is the user's group_vars folder.
	GroupVars string
	// Tags are run besides those that the depth selects, and SkipTags are not run.
	Tags, SkipTags []string
	Proxy          scenario.Proxy
	// LoginProxy and SecondAddress are as in scenario.Node, for every node.
	LoginProxy    bool
	SecondAddress bool
	// AptMirror is the repository in the nodes' sources.list. Default: an outside host,
	// or one on the intranet where packages are to skip the proxy.
	AptMirror string
	// Pinned installs the checkout's requirements.txt on the controller.
	Pinned bool
	// ControllerImage is the user's own image with Ansible.
	ControllerImage string
	// Cache holds exported revisions and stand-ins. Default: below the user's cache folder.
	Cache string

	ClusterOptions
}

// gate is a scenario under construction. The nodes, the controller and the policy are the same at every depth.
// The depth decides what the fake internet serves, and how much of each playbook is run.
type gate struct {
	Options
	tree   *checkout
	groups groupVars
	// userVars holds the user's group_vars and extra variables. The extra ones win.
	userVars variables
	sc       *scenario.Scenario
	// ansibleNote is the index, in the scenario's notes, of the one that says which Ansible runs.
	ansibleNote int

	// The code of the depth sets the remaining fields.

	// prepare is done to each node before Kubespray first sees it. Its name and node are filled in.
	prepare scenario.Step
	// vars are extra variables for every playbook. The user's win over them.
	vars scenario.Vars
	// adjust changes a playbook's step, which by default runs all of it.
	adjust func(Step, *scenario.Step) error
	// addChecks, if set, adds steps that run after a playbook and before the test pulls.
	addChecks func(Step)
}

// ErrUnfit marks a Kubespray whose layout the gate does not understand. Such a revision neither passes nor fails.
var ErrUnfit = errors.New("the gate cannot run this Kubespray")

// Scenario writes the scenario for a checkout.
func Scenario(ctx context.Context, o Options) (*scenario.Scenario, error) {
	if err := o.complete(); err != nil {
		return nil, err
	}
	tree, err := openCheckout(ctx, o.Path, o.Rev, o.Cache)
	if err != nil {
		return nil, err
	}
	groups, err := readGroupVars(o.GroupVars)
	if err != nil {
		return nil, err
	}

	g := &gate{Options: o, tree: tree, groups: groups, userVars: groups.merged().overriddenBy(o.Vars), vars: scenario.Vars{}, sc: &scenario.Scenario{
		Version:     scenario.Version,
		Name:        "kubespray",
		Description: fmt.Sprintf("Kubespray (%s) behind a proxy, at %s depth", tree.label, o.Depth),
		Proxy:       o.Proxy,
		// Serving a bypass lets one run find them all.
		Internet: scenario.Internet{Direct: scenario.Serve},
		Ansible:  scenario.Ansible{Vars: scenario.Vars{}, Groups: append(tree.groups.all(), tree.optionalGroups...), GroupVars: o.GroupVars},
	}}
	g.note("Kubespray: %s.", tree.label)
	release, err := g.chooseController()
	if err != nil {
		return nil, err
	}
	g.addNodes(release)

	switch o.Depth {
	case Offline:
		err = g.offline()
	case Cluster:
		err = g.cluster(ctx)
	default:
		err = fmt.Errorf("unknown depth %q", o.Depth)
	}
	if err != nil {
		return nil, err
	}
	if err := g.addPolicy(); err != nil {
		return nil, err
	}
	if err := g.addSteps(); err != nil {
		return nil, err
	}
	return g.sc, nil
}

// maxNodes is far more than one machine can run Ansible against in a useful time.
const maxNodes = 50

// complete checks the options and fills in their defaults.
func (o *Options) complete() error {
	if o.Depth == "" {
		o.Depth = Offline
	}
	o.Steps = o.orderedSteps()
	if err := o.completeForDepth(); err != nil {
		return err
	}
	if o.Nodes == 0 {
		o.Nodes = 1
	}
	if o.Nodes < 1 || o.Nodes > maxNodes {
		return fmt.Errorf("the number of nodes must be from 1 to %d, not %d", maxNodes, o.Nodes)
	}
	if o.Pinned && o.ControllerImage != "" {
		return errors.New("choose either the pinned Ansible or a controller image")
	}
	if err := checkSteps(o.Steps); err != nil {
		return err
	}
	if o.Cache == "" {
		dir, err := os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("no folder for exported revisions: %w", err)
		}
		o.Cache = filepath.Join(dir, "proxygate", "kubespray")
	}
	for _, path := range []*string{&o.Cache, &o.GroupVars} {
		if *path == "" {
			continue
		}
		var err error
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	return nil
}

// orderedSteps lists the steps to run, with the default and the added ones.
func (o *Options) orderedSteps() []Step {
	steps := slices.Clone(o.Steps)
	if len(steps) == 0 {
		steps = []Step{Deploy, Upgrade}
	}
	if o.AddReset && !slices.Contains(steps, Reset) {
		steps = append(steps, Reset)
	}
	if o.AddScale && !slices.Contains(steps, Scale) {
		at := slices.Index(steps, Reset)
		if at < 0 {
			at = len(steps)
		}
		steps = slices.Insert(steps, at, Scale)
	}
	return steps
}

func (g *gate) note(format string, args ...any) {
	g.sc.Notes = append(g.sc.Notes, fmt.Sprintf(format, args...))
}

// variables is what Ansible will see, as far as that can be worked out from the files alone.
func (g *gate) variables() variables {
	return g.tree.defaults.overriddenBy(g.sc.Ansible.Vars, g.userVars)
}

// addNodes adds cp1, its workers, and the worker that a Scale step brings in.
func (g *gate) addNodes(release debianRelease) {
	groups := g.tree.groups
	add := func(name, joins string, in ...string) {
		node := scenario.Node{
			Name: name, Groups: append(in, groups.cluster), Image: release.node(),
			Joins: joins, SecondAddress: g.SecondAddress,
		}
		if g.LoginProxy {
			node.LoginProxy = &scenario.LoginProxy{NoProxy: "localhost,127.0.0.1"}
		}
		g.sc.Nodes = append(g.sc.Nodes, node)
	}
	if g.Nodes == 1 {
		add("cp1", "", groups.controlPlane, groups.etcd, groups.workers)
	} else {
		add("cp1", "", groups.controlPlane, groups.etcd)
	}
	for i := 1; i < g.Nodes; i++ {
		add(fmt.Sprintf("w%d", i), "", groups.workers)
	}
	if slices.Contains(g.Steps, Scale) {
		add(fmt.Sprintf("w%d", g.Nodes), joinStep, groups.workers)
	}
}

func list[S ~string](items []S) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = string(item)
	}
	return strings.Join(words, ", ")
}
