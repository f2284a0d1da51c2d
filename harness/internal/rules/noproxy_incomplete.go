package rules

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/scenario"
)

// judgeIncomplete is the rule no-proxy-incomplete.
func (j *judge) judgeIncomplete(s *holders.State) {
	var deciding, complete []*holders.Holder
	for _, h := range s.All {
		if h.DecidesRoutes() {
			deciding = append(append(deciding, h), h.PassedOn()...)
		}
	}
	// Services come first, so that a file which is an error for one of them is not also a warning.
	for _, services := range []bool{true, false} {
		for _, h := range deciding {
			if h.IsService() != services || !j.hasCheckableRoutes(h) {
				continue
			}
			missing := j.missing(h)
			if len(missing) == 0 {
				if services {
					complete = append(complete, h)
				}
				continue
			}
			shown := cmp.Or(NoProxyOf(h), h.Last(holders.IsNoProxy), h.FirstProxy())
			id := identifySetting(rulebook.NoProxyIncomplete, h, shown)
			if id.Minor = !services; j.found.repeatsError(id, s) {
				continue
			}
			j.found.addOnce(id, s, func() evidence.Finding { return describeIncomplete(h, shown, missing) }).addCauses(missing...)
		}
	}
	for _, h := range complete {
		j.judgeDoubts(h)
	}
}

func (j *judge) needsCompleteNoProxy(h *holders.Holder) bool {
	return h.DecidesRoutes() && j.hasCheckableRoutes(h)
}

// hasCheckableRoutes reports whether a holder's program uses a proxy, and its exceptions are known and sound enough to check.
func (j *judge) hasCheckableRoutes(h *holders.Holder) bool {
	// A no_proxy that is known only at run time may cover anything. So may a source of variables, unless the holder sets its own.
	mayCover := func(set *evidence.Setting) bool {
		return holders.IsNoProxy(set) || set.Meaning == evidence.AnyVariables && NoProxyOf(h) == nil
	}
	return !j.hasWorseFault(h) && usesProxy(h) && !slices.ContainsFunc(h.Unknown(), mayCover)
}

func describeIncomplete(h *holders.Holder, shown *evidence.Setting, missing []string) evidence.Finding {
	f, set, client := pointAt(h, shown), NoProxyOf(h), clientOf(h)
	f.Hint = addHint(h, set, missing)
	switch {
	case set != nil:
		f.Message = fmt.Sprintf("%s has the proxy, and its %s misses %s", h.Who(), set.Name, phrase.List(missing))
		f.Detail = fmt.Sprintf("Requests for these hosts would go to the proxy, %s.", Reading(h))
	case holders.IsNoProxy(shown):
		f.Message = fmt.Sprintf("%s has the proxy but does not read %s, so it misses %s", h.Who(), shown.Name, phrase.List(missing))
		f.Hint = "Set no_proxy in both lower and upper case, to the same value."
	default:
		f.Message = fmt.Sprintf("%s has the proxy and no no_proxy, so it misses %s", h.Who(), phrase.List(missing))
	}
	if !client.Known() {
		return f
	}
	if set != nil && client != noproxy.Java && slices.ContainsFunc(missing, exemptions{value: set.Value}.covers) {
		f.Detail = phrase.Join("\n", f.Detail, fmt.Sprintf("Other clients accept some of the entries that %s ignores: proxygate noproxy explain shows which.", client))
	}
	if ranges := slices.DeleteFunc(slices.Clone(missing), func(target string) bool { return noproxy.CanExpress(client, target) }); len(ranges) > 0 {
		f.Hint = fmt.Sprintf("%s cannot match the range %s, however it is written in no_proxy. List the single addresses that it needs, both in no_proxy and under internal, or do not give it the proxy.",
			client, phrase.List(ranges))
	}
	return f
}

// addHint says how to add hosts to a holder's no_proxy, which may be nil.
func addHint(h *holders.Holder, list *evidence.Setting, hosts []string) string {
	switch {
	case list == nil || h.Kind != evidence.Config:
		return "Add " + strings.Join(hosts, ",") + " to no_proxy, in both lower and upper case."
	case clientOf(h) == noproxy.Java:
		return fmt.Sprintf("Add %s to %s. Each entry must match the whole host, so write a domain as *.example.com and a range as 10.*, and join entries with |.",
			phrase.List(hosts), list.Name)
	}
	return "Add " + strings.Join(hosts, ",") + " to " + list.Name + "."
}

// serves reports whether the scenario has a file, an image or a package on exactly this host.
// Such an internal name is a host and not only a domain, so an entry that covers just the names below it is not enough.
func (j *judge) serves(host string) bool {
	isThere := func(location string) bool {
		_, rest, hasScheme := strings.Cut(location, "://")
		if !hasScheme {
			rest = location
		}
		authority, _, _ := strings.Cut(rest, "/")
		return zone.Host(authority) == host
	}
	internet := j.Scenario.Internet
	return slices.ContainsFunc(internet.Files, func(f scenario.File) bool { return isThere(f.URL) }) ||
		slices.ContainsFunc(internet.Git, func(g scenario.GitRepository) bool { return isThere(g.URL) }) ||
		slices.ContainsFunc(internet.StandIns, func(s scenario.StandIn) bool { return slices.ContainsFunc(s.URL, isThere) }) ||
		slices.ContainsFunc(internet.Images, func(i scenario.Image) bool { return isThere(i.Name) }) ||
		slices.ContainsFunc(internet.Packages, func(p scenario.Package) bool { return isThere(p.Repository) })
}

// missingKey is all that the result of judge.missing depends on.
type missingKey struct {
	exemptions
	// nodes is how many nodes have started. They always start in the same order.
	nodes   int
	service bool
}

// missing lists the hosts and ranges that a holder would wrongly send to the proxy. A node
// counts by its name and by each address, since no client resolves one to match the other.
func (j *judge) missing(h *holders.Holder) []string { return j.missingFor(h, exemptionsOf(h)) }

func (j *judge) missingFor(h *holders.Holder, list exemptions) []string {
	nodes := j.step(h.State.Step).known
	key := missingKey{list, len(nodes), h.IsService()}
	missing, ok := j.missingCache[key]
	if ok {
		return missing
	}
	need := func(target string, alternatives ...string) {
		e := key.exemptions
		if !key.service && e.client.Known() && !noproxy.CanExpress(e.client, target) {
			// No value could satisfy this client. As it is no service, it is enough that some client would match the range.
			e.client = ""
		}
		if !slices.ContainsFunc(append(alternatives, target), e.covers) {
			missing = include(missing, target)
		}
	}
	for _, node := range nodes {
		need(node.Name)
		for _, addr := range node.Addresses {
			need(addr.String())
		}
	}
	for _, entry := range j.Scenario.Internal {
		host := strings.TrimLeft(zone.Host(entry), "*.")
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			need(prefix.Masked().String())
		} else if _, err := netip.ParseAddr(host); err == nil || j.serves(host) {
			need(host)
		} else {
			need(host, "."+host)
		}
	}
	j.missingCache[key] = missing
	return missing
}
