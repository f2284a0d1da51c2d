package rules

import (
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
)

func TestTunnelsThatOutliveTheirProxy(t *testing.T) {
	usedAgain := func(s *story, actor evidence.Actor, open bool, invocationAfter string) {
		s.Scenario.Steps[1].Proxy, s.Run.Steps[1].Proxy = "second", "second"
		s.run("deploy", daemon{actor: containerd, invocation: "a"})
		s.run("upgrade", daemon{actor: containerd, invocation: invocationAfter})
		s.flow(evidence.Proxied, actor, outside).Open = true
		later := s.flow(evidence.Proxied, actor, outside)
		later.Step, later.OpenedIn, later.Open, later.Received = "upgrade", "deploy", open, 700
	}
	stale := func(program string) []string { return []string{"stale-proxy upgrade/n1 " + program + " " + outside} }
	tell(t, []tale{
		{name: "still open", change: func(s *story) { usedAgain(s, containerd, true, "a") }, want: stale("containerd"), says: "700 more bytes"},
		{name: "closed by a service that runs on", change: func(s *story) { usedAgain(s, containerd, false, "a") }, want: stale("containerd")},
		{name: "closed by a restart", change: func(s *story) { usedAgain(s, containerd, false, "b") }},
		{name: "left open by a restart", change: func(s *story) { usedAgain(s, containerd, true, "b") }, want: stale("containerd")},
		{name: "used by a job until it ends", change: func(s *story) { usedAgain(s, curl, false, "a") }, want: stale("curl")},
		{name: "closed by a job that moves to the new proxy", change: func(s *story) {
			usedAgain(s, curl, false, "a")
			moved := s.flow(evidence.Proxied, curl, outside)
			moved.Step, moved.Proxy = "upgrade", "second"
		}},
	})
}
