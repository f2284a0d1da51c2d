package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
	"github.com/proxygate/proxygate/harness/scenario"
)

// A program that uses a proxy leaves the lookup of an outside name to the proxy. So one that looks the
// name up itself means to dial it directly, and is judged so even when a dead resolver stops it first.

// lookupServices resolve names for programs that ask them without DNS, so the program is unknown.
var lookupServices = []string{"systemd-resolved", "nscd"}

// The causes of lookup-failed.
const (
	causeProxyName   = "proxy"
	causeUnknownName = "unknown-name"
	causeOutsideName = "outside"
)

func (t *traffic) judgeFailedLookups() {
	for _, lookup := range t.Run.FailedLookups {
		s := observedFlow{&lookup, component.Stable(lookup.Actor), component.OfFlow(t.Scenario.Components, &lookup), t.stepOf(&lookup)}
		switch {
		case s.step.Proxy == scenario.NoProxy:
		case s.Target == "":
			t.judgeUnsentQuery(s)
		case t.proxies.find(s.Target) != nil || t.namesAsProxy(s):
			if !t.requests[request{client: s.client(), proxy: string(s.step.Proxy)}] {
				t.addLookupFailed(s, causeProxyName, fmt.Sprintf("%s could not resolve the proxy's name, %s", s.who(), s.Target))
			}
		// A name with no dot is one of the site's own.
		case t.zone.Internal(s.Target) || !strings.Contains(s.Target, "."):
		// Some programs resolve a name although they then hand it to the proxy.
		case t.requests[request{client: s.client(), host: zone.Host(s.Target)}]:
		case t.mayOnlyHaveLookedUp(s):
			t.addLookupFailed(s, causeOutsideName, fmt.Sprintf("%s could not resolve %s, so it is not known whether that host would be dialled directly", s.who(), s.Target))
		default:
			t.addLookup(rulebook.Bypass, "", s, func() evidence.Finding {
				f := t.explainBypass(s)
				f.Message = fmt.Sprintf("%s looked up %s to dial it directly, and only a failure of DNS stopped it", s.who(), s.Target)
				f.Detail = strings.TrimSpace(f.Detail + " " + noAnswer(s))
				return f
			})
		}
	}
}

// mayOnlyHaveLookedUp holds for a program whose variables send the host to the proxy, unless it is one that only ever resolves a name to dial it.
func (t *traffic) mayOnlyHaveLookedUp(s observedFlow) bool {
	program := component.Program(s.Exe)
	if slices.Contains(lookupServices, program) {
		return true
	}
	h := t.holderOf(s)
	return h != nil && program != "curl" && program != "wget" && routeOf(h, s.Flow).Route == noproxy.Proxied
}

// judgeUnsentQuery is for a query that the node's own firewall or routes stopped before its name could be read.
func (t *traffic) judgeUnsentQuery(s observedFlow) {
	t.addLookupFailed(s, causeUnknownName, s.who()+" could not send its DNS query, so the host that it wanted is not known")
	if s.Holder == "" && t.counts(rulebook.Bypass) && t.counts(rulebook.LookupFailed) {
		t.unsure[fmt.Sprintf("%s on %s has no proxy, and could not send a DNS query: it may have wanted an outside host", s.who(), s.Node)] = true
	}
}

func (t *traffic) addLookupFailed(s observedFlow, cause, message string) {
	t.addLookup(rulebook.LookupFailed, cause, s, func() evidence.Finding {
		return evidence.Finding{
			Message: message, Detail: noAnswer(s),
			Hint: "Keep a DNS server that works in /etc/resolv.conf, and let queries through the firewall. The lab's server is the node's default gateway.",
		}
	})
}

// addLookup leaves the DNS server out of the finding's flow, where reports would show it as the address that was dialled.
func (t *traffic) addLookup(rule, cause string, s observedFlow, describe func() evidence.Finding) {
	s.Flow = new(*s.Flow)
	s.Address = ""
	t.add(rule, cause, s, describe)
}

func noAnswer(s observedFlow) string {
	if s.Address == "" {
		return "The hosts line of /etc/nsswitch.conf leaves DNS out."
	}
	return fmt.Sprintf("The DNS server %s gave no address.", zone.Host(s.Address))
}
