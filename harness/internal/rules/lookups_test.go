package rules

import (
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
)

func TestFailedLookups(t *testing.T) {
	const host = "dl.example.test"
	failed := func(s *story, actor evidence.Actor, name, client string, variables ...string) {
		lookup := evidence.Flow{Route: evidence.Direct, Target: name, Address: "10.96.0.10:53", Step: "deploy", Node: "n1", Actor: actor}
		if len(variables) > 0 {
			s.with(&lookup, client, variables...)
		}
		s.Run.FailedLookups = append(s.Run.FailedLookups, lookup)
	}
	tell(t, []tale{
		{name: "an outside name", change: func(s *story) { failed(s, curl, host, "") }, want: []string{"bypass deploy/n1 curl " + host}, says: "10.96.0.10"},
		{name: "by curl, whatever its variables", change: func(s *story) { failed(s, curl, host, "curl", sound...) }, want: []string{"bypass deploy/n1 curl " + host}},
		{name: "by a program that would use the proxy", change: func(s *story) { failed(s, getURL, host, "urllib", sound...) },
			want: []string{"lookup-failed? deploy/n1 python3.11 " + host}},
		{name: "by one that then does", change: func(s *story) {
			failed(s, getURL, host, "")
			s.flow(evidence.Proxied, getURL, outside)
		}},
		{name: "while no proxy is in force", change: func(s *story) {
			s.Scenario.Steps[0].Proxy, s.Run.Steps[0].Proxy = "none", "none"
			failed(s, curl, host, "")
		}},
		{name: "the site's own names", change: func(s *story) {
			failed(s, curl, "files.corp.test", "")
			failed(s, curl, "database", "")
		}},
		{name: "the proxy's name", change: func(s *story) { failed(s, curl, "proxy.lab.test", "") }, want: []string{"lookup-failed? deploy/n1 curl proxy.lab.test"}},
		{name: "before a retry that works", change: func(s *story) {
			failed(s, curl, "proxy.lab.test", "")
			s.flow(evidence.Proxied, curl, outside)
		}},
		{name: "an unseen name with no proxy", change: func(s *story) { failed(s, curl, "", "") },
			want: []string{"lookup-failed? deploy/n1 curl"}, verdict: evidence.Inconclusive},
		{name: "an unseen name with a proxy", change: func(s *story) { failed(s, curl, "", "curl", sound...) }, want: []string{"lookup-failed? deploy/n1 curl"}},
	})
}
