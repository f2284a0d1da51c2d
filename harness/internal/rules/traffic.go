package rules

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/scenario"
)

// traffic is the state of the rules that read flows.
type traffic struct {
	*judge
	auth *authHistory
	// silent has the connections that never sent a byte, and spoke the processes that sent a request.
	silent []observedFlow
	spoke  map[nodeProcess]bool
	// requests says what each program asked of the proxies, and tunnels has the later records of old tunnels.
	requests map[request]bool
	tunnels  []observedFlow
	// unsure has the reasons why a flow could not be judged.
	unsure map[string]bool
}

// request is a program's use of a proxy in a step. It is stored once with the proxy alone, and once with the host alone.
type request struct {
	client
	proxy, host string
}

func (s observedFlow) client() client { return client{stepNode{s.Step, s.Node}, s.actor} }

type nodeProcess struct {
	node, exe string
	pid       int
}

func (s observedFlow) process() nodeProcess { return nodeProcess{s.Node, s.Exe, s.PID} }

func newTraffic(j *judge) flowReader {
	return &traffic{judge: j, auth: newAuthHistory(), spoke: map[nodeProcess]bool{}, requests: map[request]bool{}, unsure: map[string]bool{}}
}

func (t *traffic) read(s observedFlow) {
	switch {
	case s.Route == evidence.Direct:
		t.judgeDirect(s)
	case s.OpenedIn != "":
		s.Flow = new(*s.Flow)
		t.tunnels = append(t.tunnels, s)
	case s.Problem == evidence.Stalled && s.Method == "" && s.Sent == 0:
		s.Flow = new(*s.Flow)
		t.silent = append(t.silent, s)
	default:
		t.judgeProxied(s)
	}
}

func (t *traffic) finish() {
	t.judgeSilent()
	t.judgeAuth()
	t.judgeTunnels()
	t.judgeFailedLookups()
	t.unreached = append(t.unreached, slices.Sorted(maps.Keys(t.unsure))...)
}

// add records a finding about a flow. Programs, tasks and targets stay apart.
func (t *traffic) add(rule, cause string, s observedFlow, describe func() evidence.Finding) *folded {
	id := component.IdentityOfFlow(s.Flow)
	id.Rule, id.Cause = rule, cause
	if s.component != nil {
		id.Component = s.component.Name
	}
	return t.found.add(id, stepNode{s.Step, s.Node}, func() evidence.Finding {
		f := describe()
		f.Flow, f.Actor = new(*s.Flow), s.actor
		// For a service this is the task that ran meanwhile, which helps a reader but names no culprit.
		f.Task, f.Role = s.Task, s.Role
		return f
	})
}

func (t *traffic) judgeDirect(s observedFlow) {
	if t.zone.Lists(s.Flow) || s.step.Proxy == scenario.NoProxy {
		return
	}
	if proxy := cmp.Or(t.proxies.find(s.Target), t.proxies.find(s.Address)); proxy != nil {
		t.judgeProxyPort(s, proxy)
		return
	}
	if t.zone.Inside(s.Flow) && !t.takesForProxy(s) {
		return
	}
	t.add(rulebook.Bypass, "", s, func() evidence.Finding {
		f := t.explainBypass(s)
		f.Message = fmt.Sprintf("%s dialled %s directly", s.who(), s.Target)
		return f
	})
}

func (t *traffic) judgeProxied(s observedFlow) {
	if s.PID != 0 && junk[s.Problem] == "" {
		t.spoke[s.process()] = true
	}
	if t.isProbe(s) {
		t.judgeJunk(s)
		return
	}
	// Only a failed lookup needs the hosts, of which a run can have very many.
	if t.requests[request{client: s.client(), proxy: s.Proxy}] = true; len(t.Run.FailedLookups) > 0 {
		t.requests[request{client: s.client(), host: zone.Host(s.Target)}] = true
	}
	t.auth.record(s)
	if len(t.Scenario.Components) > 0 && (s.component == nil || s.component.Proxy == scenario.Forbidden) {
		t.add(rulebook.UnexpectedProxyUser, "", s, func() evidence.Finding { return t.describeUser(s) })
	} else {
		t.checkUserIsKnown(s)
	}
	if s.isStale() {
		t.add(rulebook.StaleProxy, s.Proxy, s, func() evidence.Finding { return t.describeStale(s) })
	}
	if junk[s.Problem] != "" {
		t.judgeJunk(s)
		return
	}
	if s.Target != "" && t.zone.Lists(s.Flow) {
		t.add(rulebook.InternalViaProxy, "", s, func() evidence.Finding {
			f := t.explainProxied(s)
			f.Message = fmt.Sprintf("%s sent the internal target %s to the proxy", s.who(), s.Target)
			return f
		})
		// That the proxy then refused it is no second fault.
		return
	}
	t.judgeRefusal(s)
}

// isStale reports whether the flow went to a proxy that is not in force.
func (s observedFlow) isStale() bool {
	return s.step.proxyNamed && (s.step.Proxy == scenario.NoProxy || s.Proxy != "" && s.Proxy != string(s.step.Proxy))
}

// checkUserIsKnown keeps a flow from passing when its process is in doubt and could be one that must not use the proxy.
func (t *traffic) checkUserIsKnown(s observedFlow) {
	if s.component == nil || !t.counts(rulebook.UnexpectedProxyUser) {
		return
	}
	if s.Rival != nil {
		if other := component.Of(t.Scenario.Components, s.Node, *s.Rival, nil); other == nil || other.Proxy == scenario.Forbidden {
			t.unsure[fmt.Sprintf("on %s, %s and %s connected to the proxy at the same moment through NAT, so it is not known which of them asked for %s",
				s.Node, s.who(), component.Name(*s.Rival), s.Target)] = true
		}
	}
	if s.Exe != "" {
		return
	}
	// An unknown process matches only an entry that names nothing but the node. An entry before that one may be the true match.
	for _, earlier := range t.Scenario.Components {
		if earlier.Name == s.component.Name {
			break
		}
		onNode := []scenario.Component{{Match: scenario.Match{Node: earlier.Match.Node}}}
		if earlier.Proxy == scenario.Forbidden && earlier.Match.File == "" && component.Of(onNode, s.Node, evidence.Actor{}, nil) != nil {
			t.unsure[fmt.Sprintf("a process on %s that the observer cannot see, such as a 32-bit program, used the proxy and may belong to the forbidden component %q",
				s.Node, earlier.Name)] = true
		}
	}
}

func (t *traffic) describeUser(s observedFlow) evidence.Finding {
	f := t.proxySource(s)
	f.Message = s.who() + " used the proxy"
	if s.Target != "" {
		f.Message += " for " + s.Target
	}
	if s.component == nil {
		f.Message += ", but matches no component"
		f.Hint = "If it should use the proxy, add it to components (proxygate learn proposes an entry). If not, keep the proxy out of its settings."
	} else {
		f.Message += fmt.Sprintf(", but the component %q is forbidden to", s.component.Name)
		f.Hint = "Keep the proxy out of its settings: give it only to the tasks and services that fetch from outside."
	}
	return f
}

func (t *traffic) describeStale(s observedFlow) evidence.Finding {
	f := t.proxySource(s)
	f.Message = fmt.Sprintf("%s used the %s proxy, but the %s is in force", s.who(), s.Proxy, s.step.Proxy)
	if s.step.Proxy == scenario.NoProxy {
		f.Message = s.who() + " used the proxy after it was removed"
	}
	f.Hint = "Replace or remove the old setting when the proxy changes, and restart the services that read it."
	return f
}

// labProxies finds the lab's own proxies by name or address.
type labProxies map[string]*url.URL

func newLabProxies(run evidence.Run) labProxies {
	proxies := labProxies{}
	for _, proxy := range run.Proxies {
		if u, err := url.Parse(proxy.URL); err == nil && u.Hostname() != "" {
			proxies[zone.Host(u.Host)] = u
			for _, addr := range proxy.Addresses {
				proxies[addr.String()] = u
			}
		}
	}
	return proxies
}

func (p labProxies) find(target string) *url.URL { return p[zone.Host(target)] }
