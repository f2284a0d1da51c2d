package rules

import (
	"fmt"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
)

// judgeTunnels reports the tunnels that went on carrying data after their proxy was replaced or removed.
func (t *traffic) judgeTunnels() {
	for _, s := range t.tunnels {
		if !s.isStale() || t.endedByChange(s) {
			continue
		}
		t.add(rulebook.StaleProxy, s.Proxy, s, func() evidence.Finding {
			f := t.describeStale(s)
			f.Detail = fmt.Sprintf("It opened a tunnel to %s in step %q, and that tunnel carried %d more bytes in step %q.",
				s.Target, s.OpenedIn, s.Sent+s.Received, s.Step)
			return f
		})
	}
}

// endedByChange reports whether the step that changed the proxy also put an end to the tunnel, by restarting
// or stopping its service or by moving its program to the new proxy. No deployment can do that in no time.
func (t *traffic) endedByChange(s observedFlow) bool {
	if s.Open || string(t.step(s.step.before).Proxy) != s.Proxy {
		return false
	}
	if t.requests[request{client: s.client(), proxy: string(s.step.Proxy)}] {
		return true
	}
	return s.Unit != "" && t.invocation(s.step.before, s.Node, s.Unit) != t.invocation(s.Step, s.Node, s.Unit)
}

// invocation identifies the start of a service that was running after a step. It is empty if the service was not.
func (j *judge) invocation(step, node, unit string) string {
	if state := j.states[stepNode{step, node}]; state != nil {
		for _, service := range state.Services {
			if service.Unit == unit {
				return service.Invocation
			}
		}
	}
	return ""
}
