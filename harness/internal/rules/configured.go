package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/scenario"
)

// This file is the rule proxy-unconfigured.

// proxyUsers has the processes of services that were seen at a proxy.
type proxyUsers map[nodeProcess]bool

func newProxyUsers(j *judge) flowReader {
	j.proxyUsers = proxyUsers{}
	return j.proxyUsers
}

func (p proxyUsers) read(s observedFlow) {
	if s.Unit != "" && isUseOfProxy(s.Flow) {
		p[s.process()] = true
	}
}

func (proxyUsers) finish() {}

// serviceCheck is a configured service after one step. Its lack is nil if it has a working proxy.
type serviceCheck struct {
	holders.ConfiguredService
	lack *lack
}

// lack is why a service has no working proxy.
type lack struct {
	cause, why, hint string
	// holder and set are the setting at fault, if there is one.
	holder *holders.Holder
	set    *evidence.Setting
	// doubt marks a setting that may work after all.
	doubt bool
	// reportedBy names another rule that has a finding for the same fault.
	reportedBy string
}

func (j *judge) judgeUnconfigured() {
	if !slices.ContainsFunc(j.Scenario.Components, func(c scenario.Component) bool { return isConfigured(c) || c.Undecided }) {
		return
	}
	cutShort := j.incomplete || slices.ContainsFunc(j.steps, (*step).failed)
	matched := map[string]bool{}
	for _, node := range j.Run.Nodes {
		checks := map[string][]serviceCheck{}
		conclude := func(final bool) {
			for _, ofService := range checks {
				j.judgeService(ofService, final)
			}
			clear(checks)
		}
		for _, s := range j.steps {
			wantsProxy := s.Proxy != scenario.NoProxy && s.Expect.Settings != scenario.Absent
			if !wantsProxy {
				conclude(true)
			}
			state := j.states[stepNode{s.Name, node.Name}]
			if state == nil {
				continue
			}
			for _, service := range state.ConfiguredServices(j.Scenario.Components) {
				matched[service.Component.Name] = true
				if wantsProxy && s.Outcome.Successful() {
					checks[service.Service.Unit] = append(checks[service.Service.Unit], serviceCheck{service, j.lackOf(service)})
				}
			}
		}
		conclude(!cutShort && !j.Run.Paused)
	}
	if !cutShort && j.counts(rulebook.ProxyUnconfigured) {
		for _, name := range j.unmatchedConfigured(matched) {
			j.untested(phrase.Join(" ", fmt.Sprintf("the configured component %q matched no running service, so its proxy setting was not tested.", name), j.whyNoService(name)))
		}
	}
}

// auditUnconfigured judges a machine under audit. The policy is for a whole cluster, so a component may well run elsewhere.
func (j *judge) auditUnconfigured(s *holders.State) {
	if s.Step != "" {
		return
	}
	matched := map[string]bool{}
	for _, service := range s.ConfiguredServices(j.Scenario.Components) {
		matched[service.Component.Name] = true
		j.judgeService([]serviceCheck{{service, j.lackOf(service)}}, true)
	}
	for _, name := range j.unmatchedConfigured(matched) {
		j.notes = append(j.notes, fmt.Sprintf("the configured component %q matched no running service here, so its proxy setting was not tested", name))
	}
}

func isConfigured(c scenario.Component) bool { return c.Proxy == scenario.Configured }

func (j *judge) unmatchedConfigured(matched map[string]bool) (names []string) {
	for _, c := range j.Scenario.Components {
		if isConfigured(c) && !matched[c.Name] {
			names = include(names, c.Name)
		}
	}
	return names
}

// whyNoService says why a component's first entry matched no running service.
func (j *judge) whyNoService(name string) string {
	entry := j.Scenario.Components[slices.IndexFunc(j.Scenario.Components, func(c scenario.Component) bool { return c.Name == name && isConfigured(c) })]
	for _, s := range j.states {
		if s.Step != "" && len(s.ConfiguredServices([]scenario.Component{entry})) > 0 {
			return "An earlier entry takes the services that it matches: move it up in components."
		}
	}
	if candidates := j.candidates(); candidates != nil && len(matchesOf(entry, candidates)) == 0 {
		return whyUnmatched(entry, candidates)
	}
	return "Start the service in a step, or correct the match."
}

// judgeService reports one service on one node, given its checks in the order of the steps. final says that no later step can give it the proxy.
// A deployment may start a service in one step and configure it in the next, so a lack is an error only if it lasts, or if the service had the proxy before.
func (j *judge) judgeService(checks []serviceCheck, final bool) {
	if last := checks[len(checks)-1]; last.Component.Undecided {
		j.judgeUndecided(last)
		return
	}
	for i, c := range checks {
		if c.lack == nil {
			continue
		}
		lasts := final && !slices.ContainsFunc(checks[i:], func(later serviceCheck) bool { return later.lack == nil })
		lost := slices.ContainsFunc(checks[:i], func(earlier serviceCheck) bool {
			return earlier.lack == nil && j.step(earlier.State.Step).Proxy == j.step(c.State.Step).Proxy
		})
		switch {
		case c.lack.reportedBy != "" && c.lack.doubt:
			if lasts && c.State.Step != "" && j.counts(rulebook.ProxyUnconfigured) {
				j.unreached = include(j.unreached, fmt.Sprintf("it is not known whether %s of the configured component %q has the proxy: %s. %s",
					c.Service.Unit, c.Component.Name, c.lack.why, c.lack.hint))
			}
		case c.lack.reportedBy != "" && j.counts(c.lack.reportedBy):
		case lasts || lost || !j.runsSinceBoot(c):
			j.addUnconfigured(c, lasts || lost)
		}
	}
}

// judgeUndecided keeps a service from passing in silence only because nobody has said whether it needs the proxy.
func (j *judge) judgeUndecided(c serviceCheck) {
	if c.lack == nil {
		return
	}
	id := evidence.Identity{Rule: rulebook.ProxyUnconfigured, Component: c.Component.Name, Actor: evidence.Actor{Unit: c.Service.Unit}, Cause: "undecided", Minor: true}
	j.found.addOnce(id, c.State, func() evidence.Finding {
		return evidence.Finding{
			Actor:   evidence.Actor{Unit: c.Service.Unit, Exe: c.Service.Exe},
			Message: fmt.Sprintf("%s runs without a working proxy, and the policy does not say whether it needs one: %s", c.Service.Unit, c.lack.why),
			Hint: fmt.Sprintf("If it ever contacts an outside host, as for images, updates or alerts, make the component %q configured, and give the service the proxy. "+
				"If it never does, make it forbidden. Then remove undecided.", c.Component.Name),
		}
	})
}

// runsSinceBoot reports whether the node's image started a service, and no step has restarted it.
func (j *judge) runsSinceBoot(c serviceCheck) bool {
	boot := j.states[stepNode{node: c.State.Node}]
	return boot != nil && slices.ContainsFunc(boot.Services, func(s evidence.Service) bool {
		return s.Unit == c.Service.Unit && s.Invocation == c.Service.Invocation
	})
}

func (j *judge) addUnconfigured(c serviceCheck, lasting bool) {
	id := evidence.Identity{
		Rule: rulebook.ProxyUnconfigured, Component: c.Component.Name, Actor: evidence.Actor{Unit: c.Service.Unit},
		Cause: c.lack.cause, Minor: c.lack.doubt || !lasting,
	}
	j.found.addOnce(id, c.State, func() evidence.Finding {
		f := evidence.Finding{Actor: evidence.Actor{Unit: c.Service.Unit, Exe: c.Service.Exe}}
		if c.lack.set != nil {
			f = pointAt(c.lack.holder, c.lack.set)
		}
		verb := "runs without a working proxy"
		if c.lack.doubt {
			verb = "may have no working proxy"
		}
		f.Message = fmt.Sprintf("%s of the configured component %q %s: %s", c.Service.Unit, c.Component.Name, verb, c.lack.why)
		if f.Hint = c.lack.hint; !lasting {
			f.Detail = "This is only a warning, because a later step gives it the proxy or may still do so. Until then, its requests would not get through."
		} else if c.lack.set == nil {
			f.Detail, _ = lostOnNode(c.State, c.Service.Unit)
		}
		return f
	})
}

// lackOf returns nil if one of a service's sources works.
func (j *judge) lackOf(service holders.ConfiguredService) *lack {
	unit := service.Service.Unit
	// A proxy that the running process has used was set somewhere, even if not in a place that is read.
	usedProxy := j.proxyUsers[nodeProcess{service.State.Node, service.Service.Exe, service.Service.PID}]
	var found *lack
	for _, h := range service.Sources {
		if h.FirstProxy() == nil {
			continue
		}
		l := j.lackOfHolder(h)
		if at := slices.IndexFunc(service.Stale, func(stale holders.Stale) bool { return stale.Now == h }); l == nil && at >= 0 && (service.Stale[at].Certain || !usedProxy) {
			l = &lack{
				cause: "not-restarted", why: h.File + " changed after the service started", holder: h, set: h.FirstProxy(),
				hint: "Restart " + unit + " after the file is written.", doubt: !service.Stale[at].Certain, reportedBy: rulebook.SettingIneffective,
			}
		}
		if l == nil {
			return nil
		}
		found = cmp.Or(found, l)
	}
	if found == nil && usedProxy {
		return nil
	}
	found = cmp.Or(found, lackOfAnySetting(service))
	if len(service.Outdated) > 0 {
		found.reportedBy, found.doubt = rulebook.SettingIneffective, false
	}
	return found
}

func lackOfAnySetting(service holders.ConfiguredService) *lack {
	unit := service.Service.Unit
	for _, h := range service.State.All {
		isOwn := h.Kind == evidence.Inline && h.Unit == unit || h.Kind == evidence.Config && h.Unit == "" && h.ComponentName() == service.Component.Name
		if set := h.FirstProxy(); isOwn && set != nil {
			return &lack{
				cause: "unverified", why: "it has no proxy variables, and it is not known whether it obeys " + h.Subject(set), holder: h, set: set, doubt: true,
				hint: "Add a step that makes " + unit + " fetch something, so that its route is seen.",
			}
		}
	}
	return &lack{
		cause: "no-setting", why: "it has no proxy setting",
		hint: "Give " + unit + " HTTP_PROXY, HTTPS_PROXY and NO_PROXY in a drop-in, then reload systemd and restart it. " +
			"If it never needs an outside host, make the component allowed or forbidden.",
	}
}

// anyOutsideHost is a host that no no_proxy lists by name.
const anyOutsideHost = "outside.invalid"

// lackOfHolder checks that a holder's program would send an https request to the proxy in force. A URL that cannot work is left to proxy-url-invalid.
func (j *judge) lackOfHolder(h *holders.Holder) *lack {
	client := clientOf(h)
	if !client.Known() {
		// Go reads https_proxy in either case and nothing else, which nearly all clients understand.
		client = noproxy.Go
	}
	decision := noproxy.Route(client, h.Env, "https://"+anyOutsideHost+"/")
	if list := NoProxyOf(h); decision.Route == noproxy.Direct && decision.Entry != "" && list != nil {
		return &lack{cause: "all-exempt", why: fmt.Sprintf("the entry %q of %s exempts every host", decision.Entry, list.Name), hint: "List only the internal hosts.", holder: h, set: list}
	}
	if decision.Route == noproxy.Direct {
		l := &lack{cause: "no-https", holder: h, set: h.FirstProxy(), hint: "Set http_proxy and https_proxy in both lower and upper case."}
		l.why = fmt.Sprintf("it has %s, but %s, %s", phrase.List(h.Names()), decision.Why, Reading(h))
		if l.doubt = !clientOf(h).Known() && usesProxy(h); l.doubt {
			l.why = fmt.Sprintf("it has %s, but no https_proxy, and how it reads them is not known", phrase.List(h.Names()))
			l.hint += " To have this judged for certain, give the component a client."
		}
		return l
	}

	set := cmp.Or(h.Named(decision.Variable), h.Last(func(set *evidence.Setting) bool { return set.Meaning == evidence.HTTPSProxy }), h.FirstProxy())
	named, inForce := j.nameOfProxy(set), j.step(h.State.Step)
	switch {
	case named == "":
	case inForce.proxyNamed && named != inForce.Proxy:
		return &lack{
			cause: "old-proxy", why: fmt.Sprintf("%s names the %s proxy, but the %s is in force", set.Name, named, inForce.Proxy), holder: h, set: set,
			hint: "Replace the setting when the proxy changes, and restart the service.",
		}
	case j.Scenario.Proxy.Auth != nil && (set.WrongPassword || !strings.Contains(set.Value, "@")):
		return &lack{
			cause: "credentials", why: set.Name + " lacks the user and the password that the proxy asks for", holder: h, set: set,
			hint: "Put the user and the password in the URL, percent-encoded once.",
		}
	}
	return nil
}
