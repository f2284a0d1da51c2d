package kubespray

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Cluster runs whole playbooks with real programs, until a cluster is up.
const Cluster Depth = "cluster"

// ClusterOptions are the options of the Cluster depth.
type ClusterOptions struct {
	// From is a git revision of Path that deploys the cluster. Default: the one under test.
	From string
	// Mirror is a recorded or an assembled mirror. Default: the one at DefaultMirror.
	Mirror string
	// Record says that the run will fetch what Mirror lacks.
	Record bool
}

// playbookTimeout is several times what a playbook takes on two busy cores.
const playbookTimeout = 90 * time.Minute

// completeForDepth checks the options that depend on the depth, and fills in their defaults.
func (o *Options) completeForDepth() error {
	switch {
	case o.Depth != Cluster && o.From != "":
		return fmt.Errorf("--from needs --depth %s", Cluster)
	case o.Depth != Cluster:
		return nil
	case len(o.Tags) > 0:
		return fmt.Errorf("--tags adds nothing at %s depth, which runs all tasks", Cluster)
	case o.Steps[0] != Deploy:
		return fmt.Errorf("at %s depth the first step is %s", Cluster, Deploy)
	case o.From != "" && !slices.Contains(o.Steps, Upgrade):
		return fmt.Errorf("--from needs the step %s", Upgrade)
	}
	if o.Nodes == 0 {
		o.Nodes = 2
	}
	return nil
}

// installer is a checkout, and the version of Kubernetes that it is to install.
type installer struct {
	tree    *checkout
	support support
	version Version
}

// cluster sets the gate up to run whole playbooks against a mirror.
func (g *gate) cluster(ctx context.Context) error {
	g.vars["upstream_dns_servers"] = []any{labAddress(wire.GatewayHost)}
	assembly, err := g.useMirror()
	if err != nil {
		return err
	}
	first, last := installer{tree: g.tree}, installer{tree: g.tree}
	if g.From != "" {
		if first.tree, err = openCheckout(ctx, g.Path, g.From, g.Cache); err != nil {
			return fmt.Errorf("--from: %w", err)
		}
		g.note("The steps before the upgrade use Kubespray at %s. Its settings may differ from the upgrade's, so the two are not compared.", first.tree.label)
	}
	if err := g.fitAnsible(first.tree, assembly); err != nil {
		return err
	}
	if err := g.prepareNodes(first.tree); err != nil {
		return err
	}
	if err := g.chooseVersions(&first, &last, assembly); err != nil {
		return err
	}

	at := func(name Step) installer {
		if upgrade := slices.Index(g.Steps, Upgrade); upgrade >= 0 && slices.Index(g.Steps, name) >= upgrade {
			return last
		}
		return first
	}
	g.adjust = func(name Step, step *scenario.Step) error {
		with := at(name)
		if with.tree != g.tree {
			older := *g
			older.tree = with.tree
			step.Project, step.Playbook = with.tree.dir, filepath.Join(with.tree.dir, strings.TrimPrefix(step.Playbook, g.tree.dir))
			if older.rejectsAnsible() || with.tree.minimum != g.tree.minimum {
				step.SkipTags = []string{"check"}
			}
		}
		if len(g.sc.Ansible.Copy) > 0 {
			step.SkipTags = []string{"check"}
		}
		if name == Upgrade && g.From != "" {
			step.Expect.Settings = ""
		}
		step.Timeout = playbookTimeout
		maps.Copy(step.Vars, with.support.pin(with.version, assembly))
		return nil
	}
	g.addChecks = func(name Step) { g.addClusterChecks(name, at(name).version) }
	return nil
}

func labAddress(host int) string { return wire.Main.Addresses(scenario.IPv4, host)[0].String() }

// useMirror finds the mirror. It gives nil for a recorded one.
func (g *gate) useMirror() (*Assembly, error) {
	const ways = "give --mirror DIR --record once on a machine with a network, or assemble one with make kubespray-mirror"
	dir := g.Mirror
	if dir == "" {
		dir = g.defaultMirror()
		if _, err := os.Stat(dir); err != nil || g.Record {
			return nil, fmt.Errorf("the %s depth needs a mirror: %s", Cluster, ways)
		}
	} else if _, err := os.Stat(dir); err != nil && !g.Record {
		return nil, fmt.Errorf("there is no mirror at %s: %s", dir, ways)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	g.sc.Internet.Mirror = dir
	assembly, err := readAssembly(dir)
	if assembly != nil {
		g.note("The mirror is assembled, so versions and checksums are overridden. %s", strings.Join(assembly.Origins, " "))
	}
	return assembly, err
}

// newTemplating is the ansible-core from which an empty template is null. A Kubespray
// that does not accept it gets through the default depth's tasks, but not through all.
const newTemplating coreVersion = 19

// fitAnsible puts the mirror's ansible-core in front of Debian's, where that is too new.
func (g *gate) fitAnsible(first *checkout, assembly *Assembly) error {
	tooNew := func(tree *checkout) bool { return tree.limit != 0 && tree.limit <= newTemplating }
	core := fittingRelease(g.tree.minimum).core
	if g.Pinned || g.ControllerImage != "" || core < newTemplating || !tooNew(first) && !tooNew(g.tree) {
		return nil
	}
	if assembly == nil || assembly.Ansible == "" {
		return fmt.Errorf("this Kubespray's whole playbooks fail under Debian's Ansible (core 2.%d): add --ansible pinned, or --controller-image", core)
	}
	const place = "/opt/" + AnsibleDir
	g.sc.Ansible.Copy = []scenario.Copy{{From: filepath.Join(g.sc.Internet.Mirror, AnsibleDir), To: place}}
	g.sc.Ansible.Env = map[string]string{"PYTHONPATH": place}
	g.sc.Notes[g.ansibleNote] = fmt.Sprintf("Ansible is the mirror's core %s with Debian's collections, not the one that the checkout pins, so its version check is skipped. "+
		"--ansible pinned or --controller-image gives another.", assembly.Ansible)
	return nil
}

// chooseVersions picks the Kubernetes of the deploy and of the upgrade.
func (g *gate) chooseVersions(first, last *installer, assembly *Assembly) (err error) {
	var candidates [2][]Version
	for i, with := range []*installer{first, last} {
		if with.support, err = with.tree.support(); err != nil {
			return err
		}
		candidates[i] = with.support.versions
		if assembly == nil {
			continue
		}
		if candidates[i] = Common(candidates[i], assembly.versions()); len(candidates[i]) == 0 {
			return fmt.Errorf("this Kubespray (%s) installs Kubernetes %s, but the mirror holds %v: assemble one for it",
				with.tree.label, span(with.support.versions), assembly.versions())
		}
	}
	starts, targets := candidates[0], candidates[1]
	if own, ok := g.userVars["kube_version"]; ok {
		wanted, _ := ParseVersion(fmt.Sprint(own))
		if !slices.Contains(targets, wanted) {
			return fmt.Errorf("kube_version is %v, but this Kubespray and mirror offer only %v", own, targets)
		}
		targets = []Version{wanted}
	}
	if assembly != nil {
		if err := g.checkUnpinned(last.support.pin(targets[0], assembly)); err != nil {
			return err
		}
	}
	if !slices.Contains(g.Steps, Upgrade) {
		first.version = targets[len(targets)-1]
		g.note("Kubernetes %s is deployed.", first.version)
		return nil
	}
	var ok bool
	if first.version, last.version, ok = ChooseUpgrade(starts, targets); !ok {
		return fmt.Errorf("no upgrade of at most one minor version leads from Kubernetes %s to %s: choose another --from", span(starts), span(targets))
	}
	if first.version.Minor != last.version.Minor {
		g.note("Kubernetes %s is upgraded to %s.", first.version, last.version)
	} else {
		g.note("Kubernetes %s is upgraded to %s, which is not the next minor version: this Kubespray and the mirror have no earlier one in common. "+
			"--from with an older release may give one.", first.version, last.version)
	}
	return nil
}

// checkUnpinned refuses a version that the user set, if the mirror would silently replace it with its own.
func (g *gate) checkUnpinned(pins scenario.Vars) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(pins)) {
		if own, ok := g.userVars[name]; ok && name != "kube_version" && fmt.Sprint(own) != pins[name] {
			errs = append(errs, fmt.Errorf("%s is %v, but the assembled mirror has only %v: leave it unset, or record a mirror", name, own, pins[name]))
		}
	}
	return errors.Join(errs...)
}
