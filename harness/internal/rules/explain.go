package rules

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// The functions here say where a flow's route came from. They fill in a finding's place, detail and hint.

const (
	// holderLost is for a flow of a step whose settings were never read.
	holderLost   = "Its proxy variables were not recorded."
	internalHint = "If the host is on the intranet, list it under internal."
	narrowHint   = "Remove or narrow that entry. " + internalHint
)

// requestURL is a flow's URL, or the likeliest one for a bare connection.
func requestURL(flow *evidence.Flow) string {
	switch {
	case strings.HasPrefix(flow.URL, "http://"), strings.HasPrefix(flow.URL, "https://"):
		return flow.URL
	case strings.HasSuffix(flow.Target, ":80") && flow.Method != http.MethodConnect:
		return "http://" + strings.TrimSuffix(flow.Target, ":80") + "/"
	default:
		return "https://" + strings.TrimSuffix(flow.Target, ":443") + "/"
	}
}

// routeOf is how a holder's program routes a flow. For a program with no model
// it is what all models agree on, and empty if they do not.
func routeOf(h *holders.Holder, flow *evidence.Flow) noproxy.Decision {
	if clientOf(h).Known() {
		return noproxy.Route(clientOf(h), h.Env, requestURL(flow))
	}
	var agreed noproxy.Decision
	for _, c := range noproxy.Clients() {
		decision := noproxy.Route(c, h.Env, requestURL(flow))
		if agreed.Route == "" {
			agreed = decision
		} else if decision.Route != agreed.Route {
			return noproxy.Decision{}
		}
	}
	return agreed
}

func (t *traffic) explainBypass(s observedFlow) evidence.Finding {
	give := "Give it http_proxy, https_proxy and no_proxy."
	switch {
	case s.Unit != "":
		give = "Give the service the proxy in a drop-in, then reload systemd and restart it."
	case s.Task != "" && s.Pod == "":
		give = "Give the task the proxy with environment:, and check that the variable which holds it is not replaced on the way."
	}
	give += " " + internalHint

	h := t.holderOf(s)
	switch {
	case s.Protocol == "udp":
		return evidence.Finding{
			Detail: "It sent UDP, which no HTTP proxy carries.",
			Hint:   "Point it at a server on the intranet, and list that under internal.",
		}
	case s.Exe == "":
		return evidence.Finding{Hint: give}
	case h == nil && s.Holder != "":
		return evidence.Finding{Detail: holderLost, Hint: give}
	case h == nil || h.FirstProxy() == nil:
		f, configured := t.explainUnusedConfig(s)
		if !configured {
			f.Detail, f.Hint = t.whereLost(s)
		}
		f.Detail, f.Hint = phrase.Join(" ", "It had no proxy variables.", f.Detail), cmp.Or(f.Hint, give)
		return f
	}
	for _, set := range h.Effective() {
		if holders.IsProxyURL(set) && zone.Host(splitURL(set.Value).authority) == zone.Host(s.Target) {
			f := pointAt(h, set)
			f.Detail = fmt.Sprintf("It took that host for its proxy, by %s.", set.Name)
			f.Hint = "Use the lab's proxy: LAB_PROXY_URL in a script, lab_proxy_url in Ansible."
			return f
		}
	}

	switch decision := routeOf(h, s.Flow); {
	case decision.Route == noproxy.Direct && decision.Entry != "" && h.Named(decision.Variable) != nil:
		set := h.Named(decision.Variable)
		start, end := entryAt(set.Value, decision.Entry)
		f := pointAtPart(h, set, start, end)
		f.Detail = fmt.Sprintf("The %s entry %q made it dial directly.", set.Name, decision.Entry)
		f.Hint = narrowHint
		return f
	case decision.Route == noproxy.Direct || decision.Route == noproxy.Failed:
		return evidence.Finding{
			Detail: fmt.Sprintf("It had %s, but %s.", phrase.List(h.Names()), strings.TrimSuffix(decision.Why, ".")),
			Hint:   "Set http_proxy and https_proxy in both lower and upper case. proxygate noproxy explain shows what each client reads.",
		}
	case decision.Route == noproxy.Proxied:
		if f, configured := t.explainUnusedConfig(s); configured {
			return f
		}
		return evidence.Finding{
			Detail: fmt.Sprintf("It had %s, which does not exempt this host, so the program ignored its variables for this connection.", decision.Variable),
			Hint:   "Look for an option or a file that turns the proxy off for this program, or a protocol that is not HTTP.",
		}
	}
	return evidence.Finding{
		Detail: fmt.Sprintf("It had %s. How this program reads them is not known, and the known clients disagree about this host.", phrase.List(h.Names())),
		Hint:   "proxygate noproxy explain shows what each client makes of the same variables.",
	}
}

// explainProxied says why an internal target went to the proxy.
func (t *traffic) explainProxied(s observedFlow) evidence.Finding {
	host, h := zone.Host(s.Target), t.holderOf(s)
	if h.FirstProxy() == nil {
		if config, set := t.configuredProxy(s); set != nil {
			return explainConfigured(s, config, set)
		}
		f := t.proxySource(s)
		f.Hint = fmt.Sprintf("Exempt %s where that proxy is set, or do not give this request the proxy.", host)
		return f
	}
	set := NoProxyOf(h)
	if set == nil {
		f := t.proxySource(s)
		f.Detail += " It had no no_proxy that it reads."
		f.Hint = fmt.Sprintf("Give it a no_proxy with %s, in both lower and upper case.", host)
		if config, _ := t.handedToContainer(s, h.FirstProxy()); config != nil {
			f.Hint = fmt.Sprintf("Add a no_proxy with %s to %s, or do not pass the proxy on to containers.", host, config.File)
		}
		return f
	}
	f, origin := t.pointAtVariable(s, h, set)
	switch {
	case t.lints.Of(h, set).Malformed():
		f.Detail, f.Hint = fmt.Sprintf("Its %s is malformed.", set.Name), "Make it one comma-joined list of hosts."
	case routeOf(h, s.Flow).Route == noproxy.Direct:
		f.Detail = fmt.Sprintf("Its %s covers %s, so this request did not go by its variables. %s", set.Name, host, t.otherSource(s))
		f.Hint = fmt.Sprintf("Exempt %s where that proxy is set.", host)
	default:
		f.Detail, f.Hint = fmt.Sprintf("Its %s does not cover %s, %s.", set.Name, host, Reading(h)), fmt.Sprintf("Add %s to its %s.", host, set.Name)
	}
	f.Detail = phrase.Join(" ", f.Detail, origin)
	return f
}

// proxySource says where a flow's process got the proxy from.
func (t *traffic) proxySource(s observedFlow) evidence.Finding {
	h := t.holderOf(s)
	config, option := t.configuredProxy(s)
	switch {
	case s.Exe == "":
		return evidence.Finding{}
	case h == nil && s.Holder != "":
		return evidence.Finding{Detail: holderLost}
	case h.FirstProxy() == nil:
		var f evidence.Finding
		// The file was read after the step. If the step changed the proxy, its line may no longer be the one that was used.
		if option != nil && !s.isStale() {
			f = pointAt(config, option)
		}
		f.Detail = "It had no proxy variables. " + t.otherSource(s)
		return f
	}
	set := h.Named(routeOf(h, s.Flow).Variable)
	if set == nil || !holders.IsProxyURL(set) {
		set = h.FirstProxy()
	}
	f, origin := t.pointAtVariable(s, h, set)
	f.Detail = phrase.Join(" ", fmt.Sprintf("It had %s in its environment.", set.Name), origin)
	if option != nil {
		f.Detail += " " + t.otherSource(s)
	}
	return f
}

// pointAtVariable shows a process's variable at the line that set it. If that is no file of variables, origin says what it is.
func (t *traffic) pointAtVariable(s observedFlow, h *holders.Holder, set *evidence.Setting) (f evidence.Finding, origin string) {
	if f = pointAt(h, set); f.File != "" {
		return f, ""
	}
	if config, line := t.handedToContainer(s, set); line != nil {
		shown := pointAt(config, line)
		f.Place, f.Mark = shown.Place, shown.Mark
		return f, fmt.Sprintf("%s gave it to the container, because of %s.", config.Exe, lineOf(f.Place))
	}
	if lines := t.linesNaming(s); len(lines) > 0 && s.Task == "" && holders.NamesProxy(set) {
		return f, "These lines name the proxy, and one of them may have set it: " + phrase.List(lines) + "."
	}
	return f, ""
}

// entryAt finds an entry in a no_proxy value. Failing that, it gives the whole value.
func entryAt(value, entry string) (start, end int) {
	for item := range strings.SplitSeq(strings.ReplaceAll(value, "|", ","), ",") {
		if strings.EqualFold(strings.TrimSpace(item), strings.TrimSpace(entry)) {
			return start, start + len(item)
		}
		start += len(item) + 1
	}
	return 0, len(value)
}
