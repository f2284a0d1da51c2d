package rules

import (
	"fmt"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// judgeDoubts is the part of no-proxy-incomplete for a service whose no_proxy is complete only if it is read in the way that was assumed.
func (j *judge) judgeDoubts(h *holders.Holder) {
	if h.Kind == evidence.Config {
		return
	}
	// Clients, and even releases of one client, differ on which letter case wins.
	if lower, upper := h.Named("no_proxy"), h.Named("NO_PROXY"); lower != nil && upper != nil && lower.Value != upper.Value {
		for _, set := range []*evidence.Setting{lower, upper} {
			missing := j.missingFor(h, exemptions{value: set.Value})
			if len(missing) == 0 {
				continue
			}
			id := identifySetting(rulebook.NoProxyIncomplete, h, set)
			if id.Minor = true; j.found.repeatsError(id, h.State) {
				continue
			}
			j.found.addOnce(id, h.State, func() evidence.Finding {
				f := pointAt(h, set)
				f.Message = fmt.Sprintf("%s has different values in no_proxy and NO_PROXY, and its %s misses %s", h.Who(), set.Name, phrase.List(missing))
				f.Detail, f.Hint = "Clients differ on which of the two they read.", "Give no_proxy and NO_PROXY the same value."
				return f
			}).addCauses(missing...)
		}
		return
	}
	if clientOf(h).Known() {
		return
	}
	failing := slices.DeleteFunc([]noproxy.Client{noproxy.Go, noproxy.Curl, noproxy.Wget, noproxy.Urllib, noproxy.Requests}, func(c noproxy.Client) bool {
		_, proxy := noproxy.Variable(c, h.Env, "https")
		_, list := noproxy.Variable(c, h.Env, "no")
		return proxy == "" || len(j.missingFor(h, exemptions{client: c, value: list})) == 0
	})
	var names []string
	for _, client := range failing {
		names = append(names, string(client))
	}
	if len(names) > 0 {
		j.notes = include(j.notes, fmt.Sprintf("it is not known how %s reads no_proxy; its list is complete for some clients, but not for %s", h.Who(), phrase.List(names)))
	}
}
