package kubespray

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

const extraProxyNote = "The proxy is passed as an extra variable, which wins over all others, so a play that overwrites http_proxy goes unnoticed."

var proxyVariables = []string{"http_proxy", "https_proxy"}

// profileVariables merges all that the profile sets, for whichever node or step.
func (g *gate) profileVariables() variables {
	all := variables(g.profile.Ansible.Vars).overriddenBy(g.profile.Gate.Vars)
	for _, node := range g.sc.Nodes {
		all = all.overriddenBy(node.Vars)
	}
	for _, step := range g.chosen {
		all = all.overriddenBy(step.Vars)
	}
	return all
}

// proxyless reports whether the profile starts with no proxy.
func (g *gate) proxyless() bool {
	first := indexOfStep(g.chosen, string(g.Steps[0]))
	return slices.ContainsFunc(g.chosen[:first+1], func(step scenario.Step) bool { return step.Proxy == scenario.NoProxy })
}

// setProxy points Kubespray at the lab's proxy, in place of the one that the user's variables name.
// If those variables already use lab_proxy_url, or the profile sets a proxy itself, they decide which hosts get it.
func (g *gate) setProxy(vars scenario.Vars, proxy scenario.ProxyChoice) error {
	own := slices.ContainsFunc(proxyVariables, func(name string) bool {
		value, _ := g.userVars[name].(string)
		return strings.Contains(value, "lab_proxy_url")
	})
	name, set := g.userVars.defines(proxyVariables...)
	_, byProfile := g.profileVariables().defines(proxyVariables...)
	switch {
	case own && proxy != scenario.FirstProxy, set && proxy == scenario.NoProxy:
		return fmt.Errorf("%w %s: a step that changes or removes the proxy cannot be used while your own variables set %s", ErrFlagUnfit, g.Profile, name)
	case own, proxy == scenario.NoProxy, byProfile && !set:
		return nil
	}
	for _, name := range proxyVariables {
		if _, everywhere := g.groups[everyHost].overriddenBy(g.Vars).defines(name); everywhere {
			continue
		}
		for _, group := range g.groups.narrower() {
			if _, ok := g.groups[group].defines(name); ok {
				return fmt.Errorf(`your group_vars set %s for %s only, and the lab's proxy would replace it on every host: in a copy, set it to "{{ lab_proxy_url }}"`, name, group)
			}
		}
	}
	everUnset := slices.ContainsFunc(g.chosen, func(step scenario.Step) bool { return step.Proxy == scenario.NoProxy })
	if !set && proxy == scenario.FirstProxy && !everUnset {
		// Users set the proxy in their inventory. An extra variable would hide a play or a role that overwrites it.
		vars = g.sc.Ansible.Vars
	} else if !slices.Contains(g.sc.Notes, extraProxyNote) {
		g.note(extraProxyNote)
	}
	url := "{{ lab_proxy_url }}"
	if proxy == scenario.SecondProxy {
		url = "{{ lab_second_proxy_url }}"
	}
	for _, name := range proxyVariables {
		// If the user sets only one of the two, Kubespray is tested with only that one.
		if _, ok := g.userVars[name]; ok || !set {
			vars[name] = url
		}
	}
	return nil
}

// setProxyCA names the proxy's CA where a client needs it.
func (g *gate) setProxyCA() {
	const name = "https_proxy_cert_file"
	_, byUser := g.userVars.defines(name)
	_, byProfile := g.profileVariables().defines(name)
	switch needed := g.sc.Proxy.Intercept || g.sc.Proxy.TLS; {
	case needed && !byProfile:
		g.vars[name] = "{{ lab_proxy_ca }}"
	case byUser && !byProfile:
		// The user's own CA file is not on the lab's nodes.
		g.vars[name] = "/etc/ssl/certs/ca-certificates.crt"
	}
}
