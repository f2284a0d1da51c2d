package rules

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

const direct, proxied = evidence.Direct, evidence.Proxied

func TestRoutes(t *testing.T) {
	tell(t, []tale{
		{name: "each on its right route", change: func(s *story) {
			s.flow(proxied, curl, outside)
			for _, target := range []string{"n2:22", "10.77.0.12:6443", "[::1]:80", "a.corp.test:443", "169.254.7.7:80", "controller:22", "proxy.lab.test:3128"} {
				s.flow(direct, curl, target)
			}
			s.flow(direct, curl, "alias.test:80").Address = "10.77.0.12:80"
		}},
		{name: "a task without variables", change: func(s *story) { s.flow(direct, getURL, outside) },
			want: []string{"bypass deploy/n1 python3.11 " + outside}, says: `AnsiballZ_get_url.py in task "Download item" dialled dl.example.test:443 directly` + "\nIt had no proxy variables"},
		{name: "a no_proxy entry that is too wide", change: func(s *story) {
			s.with(s.flow(direct, curl, outside), "curl", "https_proxy="+proxyURL, "no_proxy="+complete+",example.test")
		}, want: []string{"bypass deploy/n1 curl " + outside}, says: `entry "example.test" made it dial directly`, marks: "example.test"},
		{name: "a variable that the client does not read", change: func(s *story) {
			s.with(s.flow(direct, curl, "dl.example.test:80"), "curl", "HTTP_PROXY="+proxyURL)
		}, want: []string{"bypass deploy/n1 curl dl.example.test:80"}, says: "It had HTTP_PROXY, but"},
		{name: "a proxy that is not the lab's", change: func(s *story) {
			s.with(s.flow(direct, curl, "old.example.test:8080"), "curl", "https_proxy=http://old.example.test:8080")
		}, want: []string{"bypass deploy/n1 curl old.example.test:8080", "proxy-url-invalid deploy/n1 curl"}, says: "took that host for its proxy"},
		{name: "a name that only ends like an internal one", change: func(s *story) { s.flow(direct, evidence.Actor{}, "notcorp.test:80") },
			want: []string{"bypass deploy/n1 notcorp.test:80"}, says: "an unknown process"},
		{name: "programs and targets stay apart", change: func(s *story) {
			s.flow(direct, curl, outside)
			s.flow(direct, curl, "b.test:80")
			s.flow(direct, containerd, outside)
		}, want: []string{"bypass deploy/n1 curl b.test:80", "bypass deploy/n1 curl " + outside, "bypass deploy/n1 containerd " + outside}},
		{name: "an internal target at the proxy", change: func(s *story) {
			s.flow(proxied, curl, "a.corp.test:443").Problem = evidence.Denied
			s.with(&s.flows[0], "curl", "https_proxy="+proxyURL)
		}, want: []string{"internal-via-proxy deploy/n1 curl a.corp.test:443"}, says: "no no_proxy that it reads"},
		{name: "a node and loopback at the proxy", change: func(s *story) {
			s.flow(proxied, curl, "10.77.0.12:6443")
			s.flow(proxied, curl, "localhost:80")
		}, want: []string{"internal-via-proxy deploy/n1 curl 10.77.0.12:6443", "internal-via-proxy deploy/n1 curl localhost:80"}},
		{name: "the proxy on the wrong port", change: func(s *story) { s.flow(direct, curl, "proxy.lab.test:1080") },
			want: []string{"proxy-url-invalid deploy/n1 curl proxy.lab.test:1080"}},

		{name: "either proxy, while no step names one", change: func(s *story) { s.flow(proxied, curl, outside).Proxy = "second" }},
		{name: "the new proxy after a change", change: func(s *story) {
			s.Run.Steps[1].Proxy = scenario.SecondProxy
			s.flow(proxied, curl, outside)
			flow := s.flow(proxied, curl, outside)
			flow.Step, flow.Proxy = "upgrade", "second"
		}},
		{name: "the old proxy after a change", change: func(s *story) {
			s.Run.Steps[1].Proxy = scenario.SecondProxy
			s.flow(proxied, containerd, outside).Step = "upgrade"
		}, want: []string{"stale-proxy upgrade/n1 containerd " + outside}},
		{name: "the second proxy where a step names the first", change: func(s *story) {
			s.Scenario.Steps[0].Proxy = scenario.FirstProxy
			s.flow(proxied, curl, outside).Proxy = "second"
		}, want: []string{"stale-proxy deploy/n1 curl " + outside}},
		{name: "with no proxy in force, only the proxy is wrong", change: func(s *story) {
			s.Run.Steps[1].Proxy = scenario.NoProxy
			s.flow(direct, curl, outside).Step = "upgrade"
			s.flow(proxied, containerd, outside).Step = "upgrade"
		}, want: []string{"stale-proxy upgrade/n1 containerd " + outside}, says: "after it was removed"},
	})
}

func TestRepeatsAreFolded(t *testing.T) {
	s := newStory()
	for i, at := range []stepNode{{"upgrade", "n1"}, {"deploy", "n2"}, {"upgrade", "n2"}} {
		actor := getURL
		actor.PID, actor.Script = i+1, "/tmp/ansible-tmp-"+at.step+at.node+"/AnsiballZ_get_url.py"
		flow := s.flow(direct, actor, outside)
		flow.Step, flow.Node = at.step, at.node
	}
	findings := s.judge().Findings
	if len(findings) != 1 {
		t.Fatalf("got %+v", findings)
	}
	f := findings[0]
	got := []any{f.Count, f.Step, f.Node, f.Steps, f.Nodes, f.Flow.PID, f.Script}
	want := []any{3, "deploy", "n2", []string{"deploy", "upgrade"}, []string{"n1", "n2"}, 2, "AnsiballZ_get_url.py"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestComponents(t *testing.T) {
	runtime := func(s *story) { s.component("runtime", scenario.Match{Unit: "containerd.service"}, scenario.Required) }
	tell(t, []tale{
		{name: "a required component is seen", change: func(s *story) { runtime(s); s.flow(proxied, containerd, outside) }},
		{name: "a required component is not", change: runtime, want: []string{"proxy-unused /"}, says: `"runtime"`},
		{name: "any entry of the name will do", change: func(s *story) {
			runtime(s)
			s.component("runtime", scenario.Match{Exe: "curl"}, scenario.Allowed)
			s.flow(proxied, curl, outside)
		}},
		{name: "a user that matches none", change: func(s *story) {
			s.component("fetch", scenario.Match{Exe: "wget"}, scenario.Allowed)
			s.flow(proxied, curl, outside)
		}, want: []string{"unexpected-proxy-user deploy/n1 curl " + outside}, says: "matches no component"},
		{name: "the first match wins", change: func(s *story) {
			s.component("no", scenario.Match{Exe: "/usr/bin/*"}, scenario.Forbidden)
			s.component("yes", scenario.Match{Exe: "curl"}, scenario.Allowed)
			s.flow(proxied, curl, outside)
		}, want: []string{"unexpected-proxy-user deploy/n1 curl " + outside}, says: `"no" is forbidden`},
		{name: "a failed step is not also an unused component", change: func(s *story) { runtime(s); s.fail(0) }, want: []string{"step-failed deploy/"}},
		{name: "nor is a gap", change: func(s *story) { runtime(s); s.Run.Gaps = []string{"the observer died"} }, verdict: evidence.Inconclusive},
	})
}

func TestRefusals(t *testing.T) {
	refuse := func(s *story, actor evidence.Actor, problem evidence.Problem) *evidence.Flow {
		flow := s.flow(proxied, actor, outside)
		flow.Problem, flow.Status = problem, 407
		return flow
	}
	failed := []string{"proxy-auth-failed deploy/n1 curl " + outside}
	tell(t, []tale{
		{name: "a challenge that is answered", change: func(s *story) { refuse(s, curl, evidence.AuthMissing); s.flow(proxied, curl, outside).PID++ }},
		{name: "a challenge that is not", change: func(s *story) { refuse(s, curl, evidence.AuthMissing) }, want: failed, says: "no credentials"},
		{name: "wrong credentials after a challenge", change: func(s *story) {
			refuse(s, curl, evidence.AuthMissing)
			refuse(s, curl, evidence.AuthWrong)
		}, want: failed, says: "wrong credentials"},
		{name: "credentials that are lost later", change: func(s *story) { s.flow(proxied, curl, outside); refuse(s, curl, evidence.AuthMissing) }, want: failed},
		{name: "success of another program, node or step is no answer", change: func(s *story) {
			refuse(s, curl, evidence.AuthMissing)
			s.flow(proxied, containerd, outside)
			s.flow(proxied, curl, outside).Node = "n2"
			s.flow(proxied, curl, outside).Step = "upgrade"
		}, want: failed},
		{name: "an injected fault is the scenario's own doing", change: func(s *story) { refuse(s, curl, evidence.Injected) }},
		{name: "a rejected CA", change: func(s *story) { refuse(s, containerd, evidence.CARejected) }, want: []string{"proxy-ca-rejected deploy/n1 containerd " + outside}},
		{name: "a denied port", change: func(s *story) { refuse(s, curl, evidence.PortDenied) }, want: []string{"proxy-denied? deploy/n1 curl " + outside}, says: "port is not allowed"},
		{name: "junk", change: func(s *story) { refuse(s, curl, evidence.NoHost).Target = "" }, want: []string{"proxy-bad-request? deploy/n1 curl"}},
		{name: "TLS on the plain port", change: func(s *story) { refuse(s, curl, evidence.TLSOnPlainPort).Target = "" },
			want: []string{"proxy-url-invalid deploy/n1 curl", "proxy-bad-request? deploy/n1 curl"}},
		{name: "TLS on the plain port is blamed on its setting, once", change: func(s *story) {
			pairs := []string{"HTTPS_PROXY=https://proxy.lab.test:3128", "NO_PROXY=" + complete}
			s.run("", runtimeWith(pairs...))
			s.with(refuse(s, containerd, evidence.TLSOnPlainPort), "go", pairs...)
		}, want: []string{"proxy-url-invalid deploy/n1 proxy.conf", "proxy-bad-request? deploy/n1 containerd " + outside}, marks: "https"},
	})
}
