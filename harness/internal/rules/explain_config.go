package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/known"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/scenario"
)

// The functions here tie a flow to a file that gave it its route, where its process's variables did not.

// stateOf returns the settings of a flow's node after its step, or nil.
func (j *judge) stateOf(s observedFlow) *holders.State {
	return j.states[stepNode{s.step.Name, s.Node}]
}

// configsOf lists the configuration files that a flow's program reads. A container does not see the node's files.
func (j *judge) configsOf(s observedFlow) (configs []*holders.Holder) {
	state := j.stateOf(s)
	if state == nil || s.Container || s.Pod != "" {
		return nil
	}
	isProgram := func(pattern string) bool {
		return pattern != "" && component.Of([]scenario.Component{{Match: scenario.Match{Exe: pattern}}}, s.Node, s.Actor, nil) != nil
	}
	for _, h := range state.All {
		if h.Kind == evidence.Config && slices.ContainsFunc(slices.Concat([]string{h.Exe}, h.Readers, known.Named(h.Exe).Programs), isProgram) {
			configs = append(configs, h)
		}
	}
	return configs
}

// configuredProxy finds the option in a program's own files that sent a flow to the proxy. An option for the flow's scheme comes first.
func (j *judge) configuredProxy(s observedFlow) (*holders.Holder, *evidence.Setting) {
	scheme, _, _ := strings.Cut(requestURL(s.Flow), ":")
	for _, fits := range []func(*evidence.Setting) bool{
		func(set *evidence.Setting) bool { return set.Meaning == evidence.Meaning(scheme) },
		holders.NamesProxy,
	} {
		// A user's file is read after the system's, and wins.
		for _, h := range slices.Backward(j.configsOf(s)) {
			if set := h.Last(func(set *evidence.Setting) bool {
				return fits(set) && (set.Scope == "" || strings.Contains(set.Scope, zone.Host(s.Target)))
			}); set != nil {
				return h, set
			}
		}
	}
	return nil, nil
}

// handedToContainer finds the line of a container engine's configuration from which a flow's container got a variable.
func (j *judge) handedToContainer(s observedFlow, variable *evidence.Setting) (*holders.Holder, *evidence.Setting) {
	if state := j.stateOf(s); state != nil && s.Container {
		for _, h := range state.All {
			set := h.Last(func(set *evidence.Setting) bool {
				return set.Meaning == variable.Meaning && set.Value == variable.Value
			})
			if h.ForContainers && set != nil {
				return h, set
			}
		}
	}
	return nil, nil
}

// linesNaming lists the lines of other files that name the proxy to which a flow went. Those whose path has the program's name come first.
func (j *judge) linesNaming(s observedFlow) []string {
	state := j.stateOf(s)
	if state == nil {
		return nil
	}
	sets := slices.Clone(state.Mentions)
	for _, h := range state.All {
		// No reader is known for these, or they are command lines.
		if h.Kind == evidence.Config && h.Exe == "" || h.Kind == evidence.Inline && (h.Unit == "" || h.Unit == s.Unit) {
			sets = append(sets, h.Settings...)
		}
	}
	var likely, others []string
	for _, set := range sets {
		if set.File == "" || !set.InEffect() || !holders.NamesProxy(&set) {
			continue
		}
		if slices.ContainsFunc([]string{component.Program(s.Exe), component.Program(s.Script), strings.TrimSuffix(s.Unit, ".service")}, func(name string) bool {
			return name != "" && strings.Contains(set.File, name)
		}) {
			likely = include(likely, lineOf(set.Place))
		} else {
			others = include(others, lineOf(set.Place))
		}
	}
	return include(likely, others...)
}

func lineOf(place evidence.Place) string {
	if place.Line == 0 {
		return place.File
	}
	return fmt.Sprintf("%s:%d", place.File, place.Line)
}

// otherSource is a sentence on where a flow's proxy came from, if not from its variables.
func (j *judge) otherSource(s observedFlow) string {
	if h, set := j.configuredProxy(s); set != nil {
		return fmt.Sprintf("Its own configuration names the proxy, with %s in %s.", set.Name, lineOf(h.PlaceOf(set)))
	}
	if lines := j.linesNaming(s); len(lines) > 0 {
		return "The proxy came from its command line or from a file. These lines name the proxy: " + phrase.List(lines) + "."
	}
	return "The proxy came from its command line, or from a file that was not read."
}

// explainConfigured says why a program's own configuration sent an internal target to the proxy.
func explainConfigured(s observedFlow, config *holders.Holder, proxy *evidence.Setting) evidence.Finding {
	host, list := zone.Host(s.Target), config.OwnNoProxy()
	if list == nil {
		f := pointAt(config, proxy)
		f.Detail = fmt.Sprintf("It got the proxy from %s, which has no exception for %s.", config.Subject(proxy), host)
		f.Hint = fmt.Sprintf("Exempt %s in that file, or set the proxy there for outside hosts only.", host)
		return f
	}
	f := pointAt(config, list)
	f.Detail = fmt.Sprintf("It got the proxy from %s, whose %s does not cover %s, %s.", config.PlaceOf(proxy).File, list.Name, host, Reading(config))
	if exemptionsOf(config).covers(host) {
		f.Detail = fmt.Sprintf("It got the proxy from %s. The %s there covers %s, but the program did not follow it.", config.PlaceOf(proxy).File, list.Name, host)
	}
	f.Hint = addHint(config, list, []string{host})
	return f
}

// explainUnusedConfig says why a program dialled directly although its own configuration has proxy settings. It returns false if it has none.
func (j *judge) explainUnusedConfig(s observedFlow) (evidence.Finding, bool) {
	for _, h := range slices.Backward(j.configsOf(s)) {
		if i := slices.IndexFunc(h.Settings, func(set evidence.Setting) bool { return set.Rejected != "" }); i >= 0 && h.FirstProxy() == nil {
			return evidence.Finding{
				Detail: fmt.Sprintf("It ignores the proxy in %s: %s.", lineOf(h.Settings[i].Place), h.Settings[i].Rejected),
				Hint:   "Correct that line.",
			}, true
		}
		proxy, list := h.FirstProxy(), h.OwnNoProxy()
		if proxy == nil {
			continue
		}
		line := lineOf(h.PlaceOf(proxy))
		if slices.ContainsFunc(h.State.UnitNamed(h.Unit).Stale, func(stale holders.Stale) bool { return stale.Now == h }) {
			return evidence.Finding{
				Detail: fmt.Sprintf("The proxy is set in %s, but %s was started before that file changed.", line, h.Unit),
				Hint:   "Restart " + h.Unit + " after its proxy settings change.",
			}, true
		}
		if decision := routeOf(h, s.Flow); list != nil && decision.Route == noproxy.Direct && decision.Entry != "" {
			start, end := entryAt(list.Value, decision.Entry)
			f := pointAtPart(h, list, start, end)
			f.Detail, f.Hint = fmt.Sprintf("The entry %q of %s made it dial directly.", decision.Entry, h.Subject(list)), narrowHint
			return f, true
		}
		return evidence.Finding{
			Detail: fmt.Sprintf("Its configuration names a proxy in %s, which it did not use for this connection.", line),
			Hint:   "Check that the setting covers this scheme and host, that it is written before this runs, and that this user's program reads the file.",
		}, true
	}
	return evidence.Finding{}, false
}
