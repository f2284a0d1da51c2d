package kubespray

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

// Step is one run of a playbook, with what it promises and the probes that follow it.
type Step string

// ChangeProxy and UnsetProxy run cluster.yml again, after the site moved to another proxy or dropped it.
const (
	Deploy      Step = "deploy"
	Upgrade     Step = "upgrade"
	Scale       Step = "scale"
	ChangeProxy Step = "change-proxy"
	UnsetProxy  Step = "unset-proxy"
	Reset       Step = "reset"
)

// Steps lists them all.
func Steps() []Step { return []Step{Deploy, Upgrade, Scale, ChangeProxy, UnsetProxy, Reset} }

// joinStep prepares the node that Scale adds.
const joinStep = "prepare-new-node"

func (s Step) playbook() string {
	switch s {
	case Upgrade:
		return "upgrade-cluster.yml"
	case Scale:
		return "scale.yml"
	case Reset:
		return "reset.yml"
	default:
		return "cluster.yml"
	}
}

func checkSteps(steps []Step) error {
	for i, step := range steps {
		switch {
		case !slices.Contains(Steps(), step):
			return fmt.Errorf("unknown step %q: the steps are %s", step, list(Steps()))
		case slices.Contains(steps[:i], step):
			return fmt.Errorf("the step %s is given twice", step)
		case i == 0 && step != Deploy && step != Reset:
			return fmt.Errorf("the step %s needs %s before it", step, Deploy)
		case i > 0 && steps[i-1] == Reset:
			return fmt.Errorf("no step can follow %s", Reset)
		}
	}
	return nil
}

func (g *gate) addSteps() error {
	g.addPrepare("prepare", "")
	if len(g.SkipTags) > 0 {
		g.note("Left out, as asked: the tasks tagged %s.", list(g.SkipTags))
	}
	proxy := scenario.FirstProxy
	for i, name := range g.Steps {
		if !g.tree.has(name.playbook()) {
			return fmt.Errorf("the step %s needs %s, which the checkout lacks", name, name.playbook())
		}
		step := scenario.Step{Name: string(name), Project: g.tree.dir, Playbook: filepath.Join(g.tree.dir, name.playbook())}
		vars := maps.Clone(g.vars)
		switch name {
		case Upgrade:
			step.Expect.Settings = scenario.Unchanged
		case Scale:
			g.addPrepare(joinStep, g.sc.Nodes[len(g.sc.Nodes)-1].Name)
			step.Expect.Restarts = scenario.NoRestarts
		case ChangeProxy:
			proxy, step.Proxy = scenario.SecondProxy, scenario.SecondProxy
		case UnsetProxy:
			proxy, step.Proxy = scenario.NoProxy, scenario.NoProxy
			step.Expect.Settings = scenario.Absent
		case Reset:
			vars["reset_confirmation"] = "yes"
			step.Expect.Settings = scenario.Absent
		case Deploy:
		}
		maps.Copy(vars, g.Vars)
		if err := g.setProxy(vars, proxy); err != nil {
			return err
		}
		step.Vars = vars
		if g.rejectsAnsible() {
			step.SkipTags = []string{"check"}
		}
		if g.adjust != nil {
			if err := g.adjust(name, &step); err != nil {
				return err
			}
		}
		step.SkipTags = append(step.SkipTags, g.SkipTags...)
		if i == len(g.Steps)-1 && g.Until != "" {
			step.Until.Task = g.Until
			g.note("Left out: everything after the task %q of the step %s, and its probes.", g.Until, name)
		}
		g.sc.Steps = append(g.sc.Steps, step)
		if name != Reset && step.Until.Task == "" {
			g.addProbes(name)
		}
	}
	return nil
}

func (g *gate) addPrepare(name, node string) {
	step := g.prepare
	step.Name, step.Node = name, node
	if step.Run == "" && len(step.Copy) == 0 {
		step.Run = "true" // a late node still needs a step to join at
	}
	g.sc.Steps = append(g.sc.Steps, step)
}

// setProxy points Kubespray at the lab's proxy, in place of the one that the user's variables
// name. Variables that already name the lab's are left to say who gets it.
func (g *gate) setProxy(vars scenario.Vars, proxy scenario.ProxyChoice) error {
	names := []string{"http_proxy", "https_proxy"}
	own := slices.ContainsFunc(names, func(name string) bool {
		value, _ := g.site[name].(string)
		return strings.Contains(value, "lab_proxy_url")
	})
	name, set := g.site.defines(names...)
	switch {
	case own && proxy != scenario.FirstProxy, set && proxy == scenario.NoProxy:
		return fmt.Errorf("the proxy cannot be changed or unset while your variables set %s", name)
	case own, proxy == scenario.NoProxy:
		return nil
	}
	for _, name := range names {
		if _, everywhere := g.groups[everyHost].under(g.Vars).defines(name); everywhere {
			continue
		}
		for _, group := range g.groups.narrower() {
			if _, ok := g.groups[group].defines(name); ok {
				return fmt.Errorf(`your group_vars set %s for %s only, and the lab's proxy would replace it on every host: in a copy, set it to "{{ lab_proxy_url }}"`, name, group)
			}
		}
	}
	if !set && proxy == scenario.FirstProxy && !slices.Contains(g.Steps, UnsetProxy) {
		// As at a site: an extra variable would hide a play or a role that overwrites the inventory's.
		vars = g.sc.Ansible.Vars
	}
	url := "{{ lab_proxy_url }}"
	if proxy == scenario.SecondProxy {
		url = "{{ lab_second_proxy_url }}"
	}
	for _, name := range names {
		// A site that sets only one of the two is tested with only that one.
		if _, ok := g.site[name]; ok || !set {
			vars[name] = url
		}
	}
	return nil
}

// addProbes shows what the settings do: a garbage no_proxy installs with normal traffic.
func (g *gate) addProbes(after Step) {
	if g.follow != nil {
		g.follow(after)
	}
	add := func(name, registry string) {
		g.sc.Steps = append(g.sc.Steps, scenario.Step{
			Name: fmt.Sprintf("%s-pull-%s", after, name),
			Pull: fmt.Sprintf("%s/probe:%s", registry, after),
		})
	}
	add("outside", outsideRegistry)
	if _, own := g.ownExceptions(); !own {
		add("intranet", intranetRegistry)
	}
	if after != Upgrade {
		// Kubespray leaves apt alone when it finds the package lists fresh.
		g.sc.Steps = append(g.sc.Steps, scenario.Step{Name: string(after) + "-apt", Run: "apt-get update"})
	}
}
