package rules

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// coverage is a question about a no_proxy value: what does this client miss, of the first so many nodes?
type coverage struct {
	client noproxy.Client
	value  string
	nodes  int
	strict bool
}

// judgeCoverage is the rule no-proxy-incomplete.
func (j *judge) judgeCoverage(h *holder, once sightings) {
	if !h.speaksForItself() || !h.usesProxy() {
		return
	}
	set, service := h.noProxy(), h.isService()
	value := ""
	if set != nil {
		value = set.Value
	}
	missing := j.missing(h, value, service)
	if len(missing) == 0 {
		if service && set != nil {
			h.state.compared = append(h.state.compared, h)
		}
		return
	}

	shown := cmp.Or(set, h.last(func(s *evidence.Setting) bool { return s.Meaning == evidence.NoProxy }), h.firstProxy())
	id := h.identify(rulebook.NoProxyIncomplete, shown)
	id.minor = !service
	if !service && once.seen[identity{rule: id.rule, file: id.file, actor: id.actor}] != nil {
		return
	}
	found := once.add(id, func() evidence.Finding {
		f := h.point(shown, 0, len(shown.Value))
		f.Hint = "Add " + strings.Join(missing, ",") + " to no_proxy, in both lower and upper case."
		switch {
		case set != nil:
			f.Message = fmt.Sprintf("%s has the proxy, and its %s misses %s", h.who(), set.Name, phrase.List(missing))
			f.Detail = fmt.Sprintf("They would go to the proxy, %s.", h.reading())
		case shown.Meaning == evidence.NoProxy:
			f.Message = fmt.Sprintf("%s has the proxy but does not read %s, so it misses %s", h.who(), shown.Name, phrase.List(missing))
			f.Hint = "Set no_proxy in both lower and upper case, to the same value."
		default:
			f.Message = fmt.Sprintf("%s has the proxy and no no_proxy, so it misses %s", h.who(), phrase.List(missing))
		}
		if set != nil && h.client().Known() && slices.ContainsFunc(missing, func(target string) bool { return noproxy.Covers("", value, target) }) {
			f.Detail = phrase.Join("\n", f.Detail, "Other clients accept some of the entries that this one ignores: proxygate noproxy explain shows which.")
		}
		if slices.ContainsFunc(missing, func(target string) bool { return h.client().Known() && !noproxy.CanExpress(h.client(), target) }) {
			f.Hint = "This client cannot match that range. List the addresses that it needs in no_proxy and under internal, or keep the proxy from it."
		}
		return f
	})
	found.causes = include(found.causes, missing...)
}

func (h *holder) isService() bool {
	return h.Kind == evidence.Manifest || h.Unit != "" && !isSession(h.Unit) && h.Kind != evidence.Seen
}

// speaksForItself picks, among holders that repeat one another, the one whose coverage is judged.
func (h *holder) speaksForItself() bool {
	u := h.state.units[h.Unit]
	switch {
	case h.Kind == evidence.Config:
		// Most configuration files, apt.conf and dnf.conf among them, have no place for a no_proxy. Docker's have.
		return h.noProxy() != nil || path.Ext(h.File) == ".json"
	case h.Kind == evidence.UnitLoaded:
		return false
	case h.Kind == evidence.UnitFiles:
		// The process knows better, since a wrapper may have added to what the files say.
		return u == nil || u.main == nil || u.ineffective
	case !h.isProcess():
		return true
	case u != nil && u.ineffective:
		return false
	case u != nil && h == u.main && !isSession(h.Unit):
		return true
	case u != nil && u.main != nil && (h.Kind == evidence.Seen || maps.Equal(h.env, u.main.env)):
		return false
	case h.Kind == evidence.Seen && h.last(func(s *evidence.Setting) bool { return s.Meaning == evidence.NoProxy }) == nil:
		// It was handed a proxy for one job. If that job was internal, the traffic shows it.
		return false
	}
	// A process that only inherited its values is spoken for by their file.
	return slices.ContainsFunc(h.effective(), func(set *evidence.Setting) bool { return h.place(set).File == "" })
}

// usesProxy reports whether the holder's program reads one of the proxies that it is given.
func (h *holder) usesProxy() bool {
	if h.Kind == evidence.Config || !h.client().Known() {
		set := h.last(func(s *evidence.Setting) bool {
			return s.Scope == "" && s.Meaning != evidence.FTPProxy && (isProxyURL(s.Meaning) || s.Meaning == evidence.ProxyHost)
		})
		return set != nil
	}
	_, http := noproxy.Variable(h.client(), h.env, "http")
	_, https := noproxy.Variable(h.client(), h.env, "https")
	return h.firstProxy() != nil && (http != "" || https != "")
}

// missing lists the hosts and ranges that a holder would send to the proxy. A node
// counts by its name and by each address, since no client resolves one to match the other.
func (j *judge) missing(h *holder, value string, strict bool) []string {
	nodes := j.step(h.state.Step).known
	question := coverage{h.client(), value, len(nodes), strict}
	missing, ok := j.lints.missing[question]
	if !ok {
		missing = question.answer(nodes, j.Scenario.Internal)
		j.lints.missing[question] = missing
	}
	if other := h.value("NO_PROXY"); !h.client().Known() && other != "" && other != value {
		// Clients differ on which case wins, so they agree only on what both values miss.
		alsoMissing := j.missing(h, other, strict)
		return slices.DeleteFunc(slices.Clone(missing), func(target string) bool { return !slices.Contains(alsoMissing, target) })
	}
	return missing
}

func (q coverage) answer(nodes []evidence.Node, internal []string) []string {
	var missing []string
	need := func(target string, alternatives ...string) {
		client := q.client
		if !q.strict && client.Known() && !noproxy.CanExpress(client, target) {
			// No value could satisfy this client, and it is no service: ask only that the range be listed.
			client = ""
		}
		if !slices.ContainsFunc(append(alternatives, target), func(t string) bool { return noproxy.Covers(client, q.value, t) }) {
			missing = include(missing, target)
		}
	}
	for _, node := range nodes {
		need(node.Name)
		for _, addr := range node.Addresses {
			need(addr.String())
		}
	}
	for _, entry := range internal {
		host := strings.TrimLeft(zone.Host(entry), "*.")
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			need(prefix.Masked().String())
		} else if _, err := netip.ParseAddr(host); err == nil {
			need(host)
		} else {
			need(host, "."+host)
		}
	}
	return missing
}

// judgeConsistency is the rule no-proxy-inconsistent, for the states after one step. The commonest list is taken
// for right, and of equally common ones the longest, since it is a missing entry that does harm.
func (j *judge) judgeConsistency(states []*state) {
	var services []*holder
	lists, votes := map[*holder]string{}, map[string]int{}
	for _, s := range states {
		for _, h := range s.compared {
			lists[h] = strings.Join(entrySet(h.noProxy().Value), ",")
			votes[lists[h]]++
			services = append(services, h)
		}
	}
	if len(votes) < 2 {
		return
	}
	usual := slices.MaxFunc(services, func(a, b *holder) int {
		return cmp.Or(cmp.Compare(votes[lists[a]], votes[lists[b]]), cmp.Compare(strings.Count(lists[a], ","), strings.Count(lists[b], ",")))
	})
	for _, s := range states {
		once := sightings{findings: j.found, at: s.at, seen: map[identity]*folded{}}
		for _, h := range s.compared {
			if lists[h] == lists[usual] {
				continue
			}
			set := h.noProxy()
			once.add(h.identify(rulebook.NoProxyInconsistent, set), func() evidence.Finding {
				own, others := entrySet(set.Value), entrySet(usual.noProxy().Value)
				f := h.point(set, 0, len(set.Value))
				f.Message = fmt.Sprintf("the %s of %s on %s differs from that of %s on %s", set.Name, h.who(), s.Node, usual.who(), usual.state.Node)
				f.Detail = phrase.Join("\n", surplus("It lacks", others, own), surplus("It adds", own, others))
				f.Hint = "Build the list once, and give the same value to every node and service."
				return f
			})
		}
	}
}

// entrySet is a no_proxy's entries, whatever their order, case and spacing.
func entrySet(value string) []string {
	entries := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
	slices.Sort(entries)
	return slices.Compact(entries)
}

// surplus names the entries of a that the sorted set b lacks.
func surplus(verb string, a, b []string) string {
	only := slices.DeleteFunc(slices.Clone(a), func(entry string) bool {
		_, shared := slices.BinarySearch(b, entry)
		return shared
	})
	if len(only) == 0 {
		return ""
	}
	return verb + " " + phrase.List(only) + "."
}
