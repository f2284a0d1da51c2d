package rules

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/scenario"
)

// leftovers is the part of stale-proxy that is about settings. A program that still has the old proxy
// when the run ends would otherwise pass, just because it fetched nothing after the change.
type leftovers struct {
	*judge
	// shown has the nodes whose traffic shows the old proxy in use, which is the better evidence.
	shown map[string]bool
}

func newLeftovers(j *judge) flowReader { return &leftovers{j, map[string]bool{}} }

func (l *leftovers) read(s observedFlow) {
	if s.Route == evidence.Proxied && s.isStale() {
		l.shown[s.Node] = true
	}
}

func (l *leftovers) finish() {
	if len(l.steps) == 0 || l.Run.Paused {
		return
	}
	last := l.steps[len(l.steps)-1]
	// expect.settings: absent reports the same settings as errors.
	if !last.proxyNamed || !last.Outcome.Successful() || last.Expect.Settings == scenario.Absent {
		return
	}
	for _, node := range l.Run.Nodes {
		if s := l.states[stepNode{last.Name, node.Name}]; s != nil && !l.shown[node.Name] && (hasNode(last, node.Name) || isReadController(s)) {
			for _, h := range s.All {
				l.judgeHolder(h, last.Proxy)
			}
		}
	}
}

func (l *leftovers) judgeHolder(h *holders.Holder, inForce scenario.ProxyChoice) {
	// A process that is older than its files is setting-ineffective, and any proxy in a forbidden component is proxy-leak.
	if h.Kind == evidence.Seen || h.Forbidden() || len(h.State.UnitNamed(h.Unit).Outdated) > 0 {
		return
	}
	for _, set := range h.Effective() {
		name := l.nameOfProxy(set)
		if name == "" || name == inForce || l.wasThereAtBoot(h, set) {
			continue
		}
		id := identifySetting(rulebook.StaleProxy, h, set)
		id.Cause, id.Minor = "setting", true
		l.found.addOnce(id, h.State, func() evidence.Finding {
			f := pointAt(h, set)
			f.Message = fmt.Sprintf("%s still names the %s proxy, which is no longer in force", h.Subject(set), name)
			f.Detail = "Nothing used this setting after the proxy changed. The next request that does will go to the old proxy."
			f.Hint = "Replace or remove the old setting when the proxy changes, and restart the services that read it."
			return f
		})
	}
}

// nameOfProxy says which of the lab's proxies a setting names, if any.
func (j *judge) nameOfProxy(set *evidence.Setting) scenario.ProxyChoice {
	named := j.proxies.find(splitURL(set.Value).host)
	at := slices.IndexFunc(j.Run.Proxies, func(proxy evidence.Proxy) bool {
		u, err := url.Parse(proxy.URL)
		return err == nil && named != nil && u.Host == named.Host
	})
	if at < 0 || !holders.NamesProxy(set) {
		return ""
	}
	return j.Run.Proxies[at].Name
}
