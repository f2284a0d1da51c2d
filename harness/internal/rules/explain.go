package rules

import (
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
	// holderLost stands where a step's settings were never read.
	holderLost   = "Its proxy variables were not recorded."
	otherSources = "so the proxy came from its command line or its own configuration."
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
	give += " If the host is on the intranet, list it under internal."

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
		return evidence.Finding{Detail: "It had no proxy variables.", Hint: give}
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
		f.Detail = fmt.Sprintf("The %s entry %q sent it direct.", set.Name, decision.Entry)
		f.Hint = "Remove or narrow that entry. If the host is on the intranet, list it under internal."
		return f
	case decision.Route == noproxy.Direct || decision.Route == noproxy.Failed:
		return evidence.Finding{
			Detail: fmt.Sprintf("It had %s, but %s.", phrase.List(h.Names()), strings.TrimSuffix(decision.Why, ".")),
			Hint:   "Set http_proxy and https_proxy in both lower and upper case. proxygate noproxy explain shows what each client reads.",
		}
	case decision.Route == noproxy.Proxied:
		return evidence.Finding{
			Detail: fmt.Sprintf("It had %s, which does not exempt this host, so this connection ignored the variables.", decision.Variable),
			Hint:   "Look for an option or a file that turns the proxy off for this program, or a protocol that is not HTTP.",
		}
	}
	return evidence.Finding{
		Detail: fmt.Sprintf("It had %s. How this program reads them is not known, and the known clients disagree here.", phrase.List(h.Names())),
		Hint:   "proxygate noproxy explain shows what each client makes of the same variables.",
	}
}

// explainProxied says why an internal target went to the proxy.
func (t *traffic) explainProxied(s observedFlow) evidence.Finding {
	host := zone.Host(s.Target)
	h := t.holderOf(s)
	if h == nil || h.FirstProxy() == nil {
		f := t.proxySource(s)
		f.Hint = fmt.Sprintf("Exempt %s where that proxy is set, or do not give this request the proxy.", host)
		return f
	}
	set := NoProxyOf(h)
	if set == nil {
		f := t.proxySource(s)
		f.Detail += " It had no no_proxy that it reads."
		f.Hint = fmt.Sprintf("Give it a no_proxy with %s, in both lower and upper case.", host)
		return f
	}
	f := pointAt(h, set)
	f.Detail = fmt.Sprintf("Its %s does not cover %s, %s.", set.Name, host, Reading(h))
	f.Hint = fmt.Sprintf("Add %s to it.", host)
	if t.lints.Of(set).Malformed() {
		f.Detail, f.Hint = fmt.Sprintf("Its %s is malformed.", set.Name), "Make it one comma-joined list of hosts."
	} else if routeOf(h, s.Flow).Route == noproxy.Direct {
		f.Detail = fmt.Sprintf("Its %s covers %s, so this request took its proxy from elsewhere, or ignored no_proxy.", set.Name, host)
		f.Hint = "Look for a proxy on its command line or in its own configuration."
	}
	return f
}

// proxySource says where a flow's process got the proxy from.
func (t *traffic) proxySource(s observedFlow) evidence.Finding {
	h := t.holderOf(s)
	switch {
	case s.Exe == "":
		return evidence.Finding{}
	case h == nil && s.Holder != "":
		return evidence.Finding{Detail: holderLost}
	case h == nil || h.FirstProxy() == nil:
		return evidence.Finding{Detail: "It had no proxy variables, " + otherSources}
	}
	set := h.Named(routeOf(h, s.Flow).Variable)
	if set == nil || !holders.IsProxyURL(set) {
		set = h.FirstProxy()
	}
	f := pointAt(h, set)
	f.Detail = fmt.Sprintf("It had %s in its environment.", set.Name)
	return f
}

// entryAt finds an entry in a no_proxy value. Failing that, it gives the whole value.
func entryAt(value, entry string) (start, end int) {
	for item := range strings.SplitSeq(value, ",") {
		if strings.EqualFold(strings.TrimSpace(item), strings.TrimSpace(entry)) {
			return start, start + len(item)
		}
		start += len(item) + 1
	}
	return 0, len(value)
}
