package kubespray

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

// Step names a step of a profile that runs a playbook.
type Step string

// The steps of the quick profile. ChangeProxy and UnsetProxy run cluster.yml again, with another proxy or with none.
const (
	Deploy      Step = "deploy"
	Upgrade     Step = "upgrade"
	Scale       Step = "scale"
	ChangeProxy Step = "change-proxy"
	UnsetProxy  Step = "unset-proxy"
	Reset       Step = "reset"
)

// Steps lists those of the quick profile.
func Steps() []Step { return []Step{Deploy, Upgrade, Scale, ChangeProxy, UnsetProxy, Reset} }

const (
	installPlaybook = "cluster.yml"
	resetPlaybook   = "reset.yml"
	// noProbes, as a step's list of probes, turns them off.
	noProbes = "none"
)

// chooseSteps sets Steps to the playbooks that are to run, and chosen to those and the profile's other steps.
// Any other step goes with the playbook before it.
func (g *gate) chooseSteps() error {
	var offered, usual []Step
	var current Step
	byPlaybook := map[Step][]scenario.Step{}
	for _, step := range g.profile.Steps {
		if step.Playbook != "" {
			current = Step(step.Name)
			offered = append(offered, current)
			if !g.profile.Gate.Steps[step.Name].Optional {
				usual = append(usual, current)
			}
		}
		byPlaybook[current] = append(byPlaybook[current], step)
	}
	for _, name := range slices.Sorted(maps.Keys(g.profile.Gate.Steps)) {
		if !slices.Contains(offered, Step(name)) {
			return fmt.Errorf("x-kubespray.steps.%s: no step of that name runs a playbook: choose from %s", name, list(offered))
		}
	}
	if len(usual) == 0 {
		return fmt.Errorf("the profile %s runs no playbook", g.Profile)
	}
	g.Steps = g.orderedSteps(usual)
	g.chosen = byPlaybook[""]
	resets := func(name Step) bool { return byPlaybook[name][0].Playbook == resetPlaybook }
	for i, name := range g.Steps {
		var err error
		switch {
		case !slices.Contains(offered, name):
			err = fmt.Errorf("unknown step %q: the steps are %s", name, list(offered))
		case slices.Contains(g.Steps[:i], name):
			err = fmt.Errorf("the step %s is given twice", name)
		case i == 0 && name != usual[0] && !resets(name):
			err = fmt.Errorf("the step %s needs %s before it", name, usual[0])
		case i > 0 && resets(g.Steps[i-1]) && slices.Index(offered, name) < slices.Index(offered, g.Steps[i-1]):
			err = fmt.Errorf("no step can follow %s", g.Steps[i-1])
		}
		if err != nil && g.Profile != Quick {
			return fmt.Errorf("%w %s: %w", ErrFlagUnfit, g.Profile, err)
		} else if err != nil {
			return err
		}
		g.chosen = append(g.chosen, byPlaybook[name]...)
	}
	return nil
}

// orderedSteps lists the steps to run: those that were asked for or else the usual ones, and the added ones.
func (o *Options) orderedSteps(usual []Step) []Step {
	steps := slices.Clone(o.Steps)
	if len(steps) == 0 {
		steps = usual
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

func (g *gate) addSteps() error {
	if len(g.SkipTags) > 0 {
		g.note("Left out, as asked: the tasks tagged %s.", list(g.SkipTags))
	}
	preparation := g.preparation
	if g.prepare.Run != "" {
		preparation = append(preparation, filled(scenario.Step{Name: "prepare"}, g.prepare))
	}
	g.sc.Steps = slices.Clone(preparation)
	proxy := scenario.FirstProxy
	if g.proxyless() {
		// The nodes are prepared without one too.
		for i := range g.sc.Steps {
			g.sc.Steps[i].Proxy = scenario.NoProxy
		}
	}
	for _, step := range g.chosen {
		g.prepareJoiningNodes(step.Name, preparation)
		proxy = cmp.Or(step.Proxy, proxy)
		if step.Playbook == "" {
			g.sc.Steps = append(g.sc.Steps, step)
			continue
		}
		probed := step.Playbook != resetPlaybook && step.Until == scenario.Until{}
		if err := g.completePlaybook(&step, proxy); err != nil {
			return err
		}
		if g.Until != "" && Step(step.Name) == g.Steps[len(g.Steps)-1] {
			step.Until = scenario.Until{Task: g.Until}
			g.note("Left out: everything after the task %q of the step %s, and its probes.", g.Until, step.Name)
			g.sc.Steps = append(g.sc.Steps, step)
			break
		}
		g.sc.Steps = append(g.sc.Steps, step)
		if probed {
			if err := g.addProbes(step.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// prepareJoiningNodes prepares each node that joins at a step, and has it join at its preparation instead.
func (g *gate) prepareJoiningNodes(at string, preparation []scenario.Step) {
	for i, node := range g.sc.Nodes {
		for _, step := range preparation {
			if node.Joins != at || step.Node != "" {
				continue
			}
			step.Name, step.Node = step.Name+"-"+node.Name, node.Name
			g.sc.Steps = append(g.sc.Steps, step)
			if g.sc.Nodes[i].Joins == at {
				g.sc.Nodes[i].Joins = step.Name
			}
		}
	}
}

// completePlaybook gives a profile's step its place in the checkout, its variables and its tags.
func (g *gate) completePlaybook(step *scenario.Step, proxy scenario.ProxyChoice) error {
	playbook := path.Clean(step.Playbook)
	if step.Plays == "" && !g.tree.has(playbook) {
		err := fmt.Errorf("the step %s needs %s, which the checkout lacks", step.Name, playbook)
		if g.Profile != Quick {
			err = fmt.Errorf("%w: %w", ErrUnfit, err) // the profile is for other revisions
		}
		return err
	}
	step.Project, step.Playbook = g.tree.dir, filepath.Join(g.tree.dir, playbook)
	step.Vars = filled(g.Vars, step.Vars, g.vars, scenario.Vars{})
	if err := g.setProxy(step.Vars, proxy); err != nil {
		return err
	}
	if g.rejectsAnsible() {
		step.SkipTags = append([]string{"check"}, step.SkipTags...)
	}
	if err := g.selectTags(step, playbook); err != nil {
		return err
	}
	if g.adjust != nil {
		if err := g.adjust(Step(step.Name), step); err != nil {
			return err
		}
	}
	step.SkipTags = unique(slices.Concat(step.SkipTags, g.SkipTags))
	return nil
}

// addProbes adds steps that make the runtime and the package manager use their settings. An install can succeed even with a useless no_proxy.
func (g *gate) addProbes(after string) error {
	if g.addChecks != nil {
		g.addChecks(Step(after))
	}
	keys, probes := g.profile.Gate.Steps[after], g.profile.Gate.Probes
	if slices.Contains(keys.Probes, noProbes) {
		return nil
	}
	for _, name := range keys.Probes {
		if indexOfStep(probes, name) < 0 {
			return fmt.Errorf("x-kubespray.steps.%s.probes: there is no probe %q", after, name)
		}
	}
	nodes := keys.ProbeNodes
	if len(nodes) == 0 {
		nodes = g.clusterNodes()
	}
	for _, probe := range probes {
		if len(keys.Probes) > 0 && !slices.Contains(keys.Probes, probe.Name) || strings.HasPrefix(probe.Pull, intranetRegistry) && !g.hasIntranet() {
			continue
		}
		probe.Name, probe.Pull = after+"-"+probe.Name, strings.ReplaceAll(probe.Pull, "{step}", after)
		if probe.Node != "" || nodes == nil {
			g.sc.Steps = append(g.sc.Steps, probe)
			continue
		}
		for _, node := range nodes {
			one := probe
			if one.Node = node; len(nodes) > 1 {
				one.Name += "-" + node
			}
			g.sc.Steps = append(g.sc.Steps, one)
		}
	}
	return nil
}

// clusterNodes lists the Kubernetes nodes that are running after the steps so far. It gives nil if those are all the running nodes.
func (g *gate) clusterNodes() (names []string) {
	others := false
	for _, node := range g.sc.Nodes {
		switch {
		case node.Joins != "" && indexOfStep(g.sc.Steps, node.Joins) < 0:
		case slices.Contains(node.Groups, g.tree.groups.cluster):
			names = append(names, node.Name)
		default:
			others = true
		}
	}
	if !others {
		return nil
	}
	return names
}
