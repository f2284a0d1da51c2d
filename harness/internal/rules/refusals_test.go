package rules

import (
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestSilentConnections(t *testing.T) {
	stall := func(s *story, actor evidence.Actor) *evidence.Flow {
		flow := s.flow(evidence.Proxied, actor, "")
		flow.Method, flow.Status, flow.Problem = "", 408, evidence.Stalled
		return flow
	}
	tell(t, []tale{
		{name: "a spare one that times out after the proxy has changed", change: func(s *story) {
			s.Scenario.Steps[1].Proxy, s.Run.Steps[1].Proxy = "second", "second"
			s.flow(evidence.Proxied, containerd, outside)
			stall(s, containerd).Step = "upgrade"
		}},
		{name: "a process that sends nothing else", change: func(s *story) {
			s.flow(evidence.Proxied, curl, outside)
			stall(s, containerd)
		}, want: []string{"proxy-bad-request? deploy/n1 containerd"}},
		{name: "half a request", change: func(s *story) {
			s.flow(evidence.Proxied, containerd, outside)
			stall(s, containerd).Sent = 2
		}, want: []string{"proxy-bad-request? deploy/n1 containerd"}},
		{name: "a script keeps no spare", change: func(s *story) {
			s.flow(evidence.Proxied, getURL, outside)
			stall(s, getURL)
		}, want: []string{"proxy-bad-request? deploy/n1 python3.11"}},
		{name: "junk is not the use that a component requires", change: func(s *story) {
			s.component("downloads", scenario.Match{Exe: "curl"}, scenario.Required)
			s.flow(evidence.Proxied, curl, "").Problem = evidence.OriginForm
		}, want: []string{"proxy-unused /", "proxy-bad-request? deploy/n1 curl"}},
	})
}

func TestAClientThatCannotSpeakTLSToAProxy(t *testing.T) {
	tell(t, []tale{{name: "urllib", change: func(s *story) {
		s.Run.Proxies[0].URL = "https://proxy.lab.test:3128"
		flow := s.flow(evidence.Proxied, getURL, outside)
		flow.Problem = evidence.PlainOnTLSPort
		s.with(flow, "urllib", "https_proxy=https://proxy.lab.test:3128")
	}, want: []string{"proxy-url-invalid deploy/n1 python3.11 " + outside, "proxy-bad-request? deploy/n1 python3.11 " + outside}, says: "cannot speak TLS"}})
}
