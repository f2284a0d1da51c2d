package kubespray

import (
	"fmt"
	"slices"

	"github.com/proxygate/proxygate/harness/scenario"
)

// The hosts that the gate adds to what Kubespray fetches.
const (
	intranet         = "intranet.test"
	intranetRegistry = "registry." + intranet
	outsideRegistry  = "registry.example.test"
)

// The components of the shared policy that depend on the checkout or on the user's variables.
const (
	downloadsComponent = "downloads"
	packagesComponent  = "package-manager"
)

// addPolicy completes the profile's policy with the hosts that are internal, and with what this run cannot exercise.
func (g *gate) addPolicy() error {
	if name, own := g.ownNoProxyVariable(); !own && g.hasIntranet() {
		g.sc.Ansible.Vars["additional_no_proxy"] = intranet
		g.sc.Internal = append(g.sc.Internal, intranet)
	} else if own && !g.hasIntranet() {
		g.note("Left out: the pull from an intranet registry, because %s is set.", name)
	}
	g.sc.Internet.Images = unique(append(g.sc.Internet.Images, scenario.Image{Name: intranetRegistry + "/*"}, scenario.Image{Name: outsideRegistry + "/*"}))
	g.sc.Internal = unique(slices.Concat(g.sc.Internal, internalHosts(g.variables()), g.exceptions()))
	g.setProxyCA()

	fetches, err := g.fetches()
	if err != nil {
		return err
	}
	// A task downloads by its module or its URL, so a new one is held to the same policy.
	isRole := func(c scenario.Component) bool { return c.Name == downloadsComponent && c.Match.Role == "download" }
	if i := slices.IndexFunc(g.sc.Components, isRole); i >= 0 {
		var entries []scenario.Component
		for _, task := range fetches {
			if task.name != "" {
				entries = append(entries, scenario.Component{Name: downloadsComponent, Match: scenario.Match{Task: task.name}, Proxy: g.sc.Components[i].Proxy})
			}
		}
		g.sc.Components = slices.Insert(g.sc.Components, i+1, unique(entries)...)
	}
	return g.relaxPolicy()
}

// relaxPolicy stops the policy from demanding what the run leaves out. What is forbidden stays so.
func (g *gate) relaxPolicy() error {
	absent := g.profile.Gate.Absent
	for _, name := range absent {
		if !slices.Contains(g.knownComponents, name) {
			return fmt.Errorf("x-kubespray.absent: the policy has no component %q: choose from %s", name, list(g.knownComponents))
		}
	}
	if _, own := g.userVars.defines(noProxyVariables...); own && len(g.exceptions()) > 0 {
		absent = append(absent, downloadsComponent) // all of them may come from the user's own mirror
	}
	if g.variables().on("skip_http_proxy_on_os_packages") || g.AptMirror != "" {
		absent = append(absent, packagesComponent)
	}
	first := g.chosen[indexOfStep(g.chosen, string(g.Steps[0]))]
	installs := first.Playbook != resetPlaybook && (g.Until == "" || len(g.Steps) > 1)
	cutShort := !installs || len(g.SkipTags) > 0 || g.Profile != Quick && (g.Until != "" || len(g.chosen) < len(g.profile.Steps))
	for i := range g.sc.Components {
		c := &g.sc.Components[i]
		switch isAbsent := slices.Contains(absent, c.Name); {
		case c.Proxy == scenario.Forbidden:
			c.Optional = c.Optional || isAbsent || cutShort
		case isAbsent || !installs || g.proxyless():
			c.Proxy = scenario.Allowed
		}
	}
	return nil
}
