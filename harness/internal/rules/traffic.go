package rules

import (
	"fmt"
	"net"
	"net/url"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/scenario"
)

// traffic is the state of the rules that read flows.
type traffic struct {
	*judge
	auth *authLedger
	// silent has the connections that never sent a byte, and spoke the processes that sent a request.
	silent []observedFlow
	spoke  map[nodeProcess]bool
}

type nodeProcess struct {
	node, exe string
	pid       int
}

func (s observedFlow) process() nodeProcess { return nodeProcess{s.Node, s.Exe, s.PID} }

func newTraffic(j *judge) flowReader {
	return &traffic{judge: j, auth: newAuthLedger(), spoke: map[nodeProcess]bool{}}
}

func (t *traffic) read(s observedFlow) {
	switch {
	case s.Route == evidence.Direct:
		t.judgeDirect(s)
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
	if t.zone.Inside(s.Flow) || s.step.Proxy == scenario.NoProxy {
		return
	}
	if proxy := t.proxies.find(s.Target); proxy != nil {
		if _, port, _ := net.SplitHostPort(s.Target); port != proxy.Port() && !t.blamesSetting(s) {
			t.add(rulebook.ProxyURLInvalid, causeWrongPort, s, func() evidence.Finding {
				return evidence.Finding{
					Message: fmt.Sprintf("%s dialled the proxy on port %s, but it listens on %s", s.who(), port, proxy.Port()),
					Hint:    "Give it the proxy's URL with its port: " + proxy.String() + ".",
				}
			})
		}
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
	t.auth.record(s)
	if len(t.Scenario.Components) > 0 && (s.component == nil || s.component.Proxy == scenario.Forbidden) {
		t.add(rulebook.UnexpectedProxyUser, "", s, func() evidence.Finding { return t.describeUser(s) })
	}
	if s.step.proxyNamed && (s.step.Proxy == scenario.NoProxy || s.Proxy != "" && s.Proxy != string(s.step.Proxy)) {
		t.add(rulebook.StaleProxy, s.Proxy, s, func() evidence.Finding { return t.describeStale(s) })
	}
	if junk[s.Problem] != "" {
		t.judgeJunk(s)
		return
	}
	if s.Target != "" && t.zone.Internal(s.Target) {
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
