package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// judgeInconsistent is the rule no-proxy-inconsistent. It compares the services whose no_proxy is complete. The commonest
// list is taken to be right, and of equally common lists the longest, since it is a missing entry that does harm.
func (j *judge) judgeInconsistent(_ *step, states []*holders.State) {
	var services []*holders.Holder
	lists, votes := map[*holders.Holder]string{}, map[string]int{}
	for _, s := range states {
		for _, h := range s.All {
			if h.IsService() && NoProxyOf(h) != nil && j.needsCompleteNoProxy(h) && len(j.missing(h)) == 0 {
				lists[h] = strings.Join(entrySet(NoProxyOf(h).Value), ",")
				votes[lists[h]]++
				services = append(services, h)
			}
		}
	}
	if len(votes) < 2 {
		return
	}
	usual := slices.MaxFunc(services, func(a, b *holders.Holder) int {
		return cmp.Or(cmp.Compare(votes[lists[a]], votes[lists[b]]), cmp.Compare(strings.Count(lists[a], ","), strings.Count(lists[b], ",")))
	})
	for _, h := range services {
		if lists[h] == lists[usual] {
			continue
		}
		set := NoProxyOf(h)
		j.found.addOnce(identifySetting(rulebook.NoProxyInconsistent, h, set), h.State, func() evidence.Finding {
			own, others := entrySet(set.Value), entrySet(NoProxyOf(usual).Value)
			f := pointAt(h, set)
			f.Message = fmt.Sprintf("the %s of %s on %s differs from that of %s on %s", set.Name, h.Who(), h.State.Node, usual.Who(), usual.State.Node)
			f.Detail = phrase.Join("\n", surplus("It lacks", others, own), surplus("It adds", own, others))
			f.Hint = "Build the list once, and give the same value to every node and service."
			return f
		})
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
