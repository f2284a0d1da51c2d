package kubespray

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

// Step is one run of a playbook, with its expectations and the probes that follow it.
type Step string

// ChangeProxy and UnsetProxy run cluster.yml again, with another proxy or with none.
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

const extraProxyNote = "The proxy is passed as an extra variable, which wins over all others, so a play that overwrites http_proxy goes unnoticed."

// setProxy points Kubespray at the lab's proxy, in place of the one that the user's variables name.
// If those variables already use lab_proxy_url, they are left as they are, and decide which hosts get the proxy.
func (g *gate) setProxy(vars scenario.Vars, proxy scenario.ProxyChoice) error {
	names := []string{"http_proxy", "https_proxy"}
	own := slices.ContainsFunc(names, func(name string) bool {
		value, _ := g.userVars[name].(string)
		return strings.Contains(value, "lab_proxy_url")
	})
	name, set := g.userVars.defines(names...)
	switch {
	case own && proxy != scenario.FirstProxy, set && proxy == scenario.NoProxy:
		return fmt.Errorf("the steps change-proxy and unset-proxy cannot be used while your own variables set %s", name)
	case own, proxy == scenario.NoProxy:
		return nil
	}
	for _, name := range names {
		if _, everywhere := g.groups[everyHost].overriddenBy(g.Vars).defines(name); everywhere {
			continue
		}
		for _, group := range g.groups.narrower() {
			if _, ok := g.groups[group].defines(name); ok {
				return fmt.Errorf(`your group_vars set %s for %s only, and the lab's proxy would replace it on every host: in a copy, set it to "{{ lab_proxy_url }}"`, name, group)
			}
		}
	}
	if !set && proxy == scenario.FirstProxy && !slices.Contains(g.Steps, UnsetProxy) {
		// Users set the proxy in their inventory. An extra variable would hide a play or a role that overwrites it.
		vars = g.sc.Ansible.Vars
	} else if !slices.Contains(g.sc.Notes, extraProxyNote) {
		g.note(extraProxyNote)
	}
	url := "{{ lab_proxy_url }}"
	if proxy == scenario.SecondProxy {
		url = "{{ lab_second_proxy_url }}"
	}
	for _, name := range names {
		// If the user sets only one of the two, Kubespray is tested with only that one.
		if _, ok := g.userVars[name]; ok || !set {
			vars[name] = url
		}
	}
	return nil
}

// addProbes adds steps that make the runtime and apt use their settings. An install can succeed even with a useless no_proxy.
func (g *gate) addProbes(after Step) {
	if g.addChecks != nil {
		g.addChecks(after)
	}
	add := func(name, registry string) {
		g.sc.Steps = append(g.sc.Steps, scenario.Step{
			Name: fmt.Sprintf("%s-pull-%s", after, name),
			Pull: fmt.Sprintf("%s/probe:%s", registry, after),
		})
	}
	add("outside", outsideRegistry)
	if _, own := g.userNoProxyVariable(); !own {
		add("intranet", intranetRegistry)
	}
	if after != Upgrade {
		// Kubespray leaves apt alone when it finds the package lists fresh.
		g.sc.Steps = append(g.sc.Steps, scenario.Step{Name: string(after) + "-apt", Run: "apt-get update"})
	}
}
