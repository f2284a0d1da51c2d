// Package kubespray writes the scenarios that test a Kubespray checkout. It merges a profile's files, which are
// in the folder profiles, and fills in the names, tags and URLs that it reads from the checkout. It starts nothing.
package kubespray

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
	// Profile is a name that Profiles lists. Default: Quick.
	Profile string
	// Depth defaults to Offline.
	Depth Depth
	// Steps are chosen from the profile's. Default: those that it does not mark as optional.
	Steps []Step
	// AddScale and AddReset add those steps in their places, if Steps lacks them: Reset comes last, and Scale just before it.
	AddScale, AddReset bool
	// Until is a glob for the task after which the last step, and the run, stops.
	Until string
	// Nodes counts a control plane node and its workers. A lone node is both. Default: 1. It is for a profile that lists no nodes.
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

// gate is a scenario under construction.
type gate struct {
	Options
	tree   *checkout
	groups groupVars
	// userVars holds the user's group_vars and extra variables. The extra ones win.
	userVars variables
	// own has the variables that the gate defines for a profile's conditions and URLs. Ansible does not get them.
	own variables

	// profile is all the profile's layers, merged. preparation is done to each node before Kubespray first sees it.
	profile     layer
	preparation []scenario.Step
	// chosen has those of the profile's steps that are to run.
	chosen []scenario.Step
	// ownPackages are those of every_node that do not come from a shared file.
	ownPackages []string
	// knownComponents names the components of all layers, whether or not their conditions hold.
	knownComponents []string

	sc *scenario.Scenario
	// vars are extra variables for every playbook. A step's and the user's win over them.
	vars scenario.Vars
	// ansibleNote is the index, in the scenario's notes, of the one that says which Ansible runs.
	ansibleNote int

	// The cluster depth sets the remaining fields.

	// prepare is one more step of preparation. Its name is filled in.
	prepare scenario.Step
	// adjust changes a playbook's step.
	adjust func(Step, *scenario.Step) error
	// addChecks adds steps that run after a playbook and before its probes.
	addChecks func(Step)
}

// ErrUnfit marks a Kubespray whose layout the gate does not understand. Such a revision neither passes nor fails.
var ErrUnfit = errors.New("the gate cannot run this Kubespray")

// Scenario writes the scenario of one profile for a checkout.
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
	files, err := readLibrary(tree.dir)
	if err != nil {
		return nil, err
	}
	g := &gate{Options: o, tree: tree, groups: groups, userVars: groups.merged().overriddenBy(o.Vars), own: variables{}}
	if err := g.build(ctx, files); err != nil {
		return nil, err
	}
	if !tree.has(MaintainerFile) {
		return g.sc, nil
	}
	if err := cmp.Or(g.sc.Validate(), g.sc.ValidateSteps(g.sc.Steps...)); err != nil {
		return nil, fmt.Errorf("the profile %s, with what %s adds:\n%w", o.Profile, MaintainerFile, err)
	}
	return g.sc, nil
}

func (g *gate) build(ctx context.Context, files *library) error {
	if err := g.mergeProfile(files); err != nil {
		return err
	}
	if err := g.chooseSteps(); err != nil {
		return err
	}
	if err := g.completeForDepth(); err != nil {
		return err
	}
	if g.Nodes != 0 && len(g.sc.Nodes) > 0 {
		return fmt.Errorf("%w %s: it has its own nodes, so --nodes cannot be used", ErrFlagUnfit, g.Profile)
	}
	g.Nodes = max(g.Nodes, 1)
	g.note("Kubespray: %s.", g.tree.label)
	if g.tree.has(MaintainerFile) {
		g.note("The checkout's %s adds to this scenario.", MaintainerFile)
	}
	release, err := g.chooseController()
	if err != nil {
		return err
	}
	g.sc.Notes = append(g.sc.Notes, g.profile.Notes...)
	g.addNodes(release)
	g.own["gate_workers"] = g.Nodes > 1
	if g.Depth == Cluster {
		err = g.cluster(ctx)
	} else {
		err = g.offline()
	}
	if err != nil {
		return err
	}
	vars := g.variables()
	g.sc.Internal = keep(g.sc.Internal, func(entry *string) bool { return vars.fillIn(entry) })
	if err := g.addPolicy(); err != nil {
		return err
	}
	return g.addSteps()
}

// clusterPart is the part that takes the place of a profile at the Cluster depth.
const clusterPart = "real-cluster"

// mergeProfile starts the scenario from the profile's layers. Their conditions are judged by the variables of the unconditional ones.
func (g *gate) mergeProfile(files *library) error {
	if g.Depth == Cluster {
		files.profiles[Quick] = files.parts[clusterPart]
	}
	every, err := files.stackOf(g.Profile, func(condition) bool { return true })
	if err != nil {
		return err
	}
	all, _ := every.merged()
	for _, c := range all.Components {
		g.knownComponents = unique(append(g.knownComponents, c.Name))
	}
	// The first pass has reported any include that is missing.
	unconditional, _ := files.stackOf(g.Profile, func(c condition) bool { return len(c) == 0 })
	g.start(unconditional)
	vars := g.variables()
	fitting, _ := files.stackOf(g.Profile, func(c condition) bool { return c.holds(vars) })
	g.start(fitting)
	return nil
}

// start makes the scenario of some layers and the options.
func (g *gate) start(layers stack) {
	if g.Depth == Cluster {
		layers = layers.policyOnly()
	}
	g.profile, g.preparation = layers.merged()
	own, _ := stack{profile: layers.profile, maintainers: layers.maintainers}.merged()
	g.ownPackages = own.Gate.EveryNode.Packages
	g.vars = filled(g.profile.Gate.Vars, scenario.Vars{})
	sc := filled(scenario.Scenario{
		Version:     scenario.Version,
		Name:        ScenarioName(g.Profile),
		Description: strings.TrimSpace(fmt.Sprintf("Kubespray (%s) at %s depth. %s", g.tree.label, g.Depth, g.profile.Description)),
		Proxy:       g.Proxy,
		Ansible:     scenario.Ansible{Vars: scenario.Vars{}, Groups: append(g.tree.groups.all(), g.tree.optionalGroups...), GroupVars: g.GroupVars},
	}, g.profile.Scenario, scenario.Scenario{
		// Serving a bypass lets one run find them all.
		Internet: scenario.Internet{Direct: scenario.Serve},
	})
	sc.Notes, sc.Steps = nil, nil
	sc.Watch, sc.Ansible.Groups = unique(sc.Watch), unique(sc.Ansible.Groups)
	g.sc = &sc
}

// maxNodes is far more than one machine can run Ansible against in a useful time.
const maxNodes = 50

// complete checks the options and fills in their defaults.
func (o *Options) complete() error {
	o.Depth, o.Profile = cmp.Or(o.Depth, Offline), cmp.Or(o.Profile, Quick)
	switch {
	case o.Depth != Offline && o.Depth != Cluster:
		return fmt.Errorf("unknown depth %q", o.Depth)
	case o.Depth == Cluster && o.Profile != Quick:
		return fmt.Errorf("%w %s: --depth %s runs whole playbooks with the real programs, and has no profiles", ErrFlagUnfit, o.Profile, Cluster)
	case o.Nodes < 0 || o.Nodes > maxNodes:
		return fmt.Errorf("the number of nodes must be from 1 to %d, not %d", maxNodes, o.Nodes)
	case o.Pinned && o.ControllerImage != "":
		return errors.New("choose either the pinned Ansible or a controller image")
	}
	return o.completePaths()
}

func (o *Options) completePaths() error {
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

func (g *gate) note(format string, args ...any) {
	g.sc.Notes = append(g.sc.Notes, fmt.Sprintf(format, args...))
}

// variables is what Ansible will see, as far as that can be worked out from the files alone.
func (g *gate) variables() variables {
	return g.tree.defaults.overriddenBy(g.sc.Ansible.Vars, g.userVars, g.vars, g.Vars, g.own)
}

func list[S ~string](items []S) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = string(item)
	}
	return strings.Join(words, ", ")
}
