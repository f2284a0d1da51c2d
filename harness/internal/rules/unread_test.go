package rules

import (
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rules/baseline"
	"github.com/proxygate/proxygate/harness/scenario"
)

var shielded = evidence.Unread{Source: evidence.UnreadProcess, Denied: true, File: "/proc/9/environ", Cause: "permission denied", Actor: evidence.Actor{PID: 9, Exe: "guard", Unit: "guard.service"}}

func TestAuditOfWhatCannotBeRead(t *testing.T) {
	forbidding := &scenario.Scenario{Components: []scenario.Component{{Name: "c", Match: scenario.Match{Unit: "guard"}, Proxy: scenario.Forbidden}}}
	for _, row := range []struct {
		unread  evidence.Unread
		policy  *scenario.Scenario
		verdict evidence.Verdict
		says    string
	}{
		{shielded, nil, evidence.Pass, "the environment of guard"},
		{shielded, forbidding, evidence.Inconclusive, "Even root"},
		{evidence.Unread{Source: evidence.UnreadProcesses, Denied: true, File: "/proc", Cause: "permission denied for many"}, nil, evidence.Inconclusive, "Run as root"},
		{evidence.Unread{Source: evidence.UnreadProcesses, File: "/proc", Cause: "processes cannot be listed"}, nil, evidence.Inconclusive, "mounted"},
		{evidence.Unread{Denied: true, File: "/root/.curlrc", Cause: "permission denied"}, nil, evidence.Pass, "who may read it"},
		{evidence.Unread{Source: evidence.UnreadServices, File: "systemd", Cause: "timed out"}, nil, evidence.Inconclusive, "systemctl works"},
		{evidence.Unread{File: "/etc/pip.conf", Cause: "it is binary"}, nil, evidence.Pass, "Repair"},
	} {
		report := Audit(row.policy, evidence.Snapshot{Node: "n", Unread: []evidence.Unread{row.unread}})
		if f := report.Findings; report.Verdict != row.verdict || len(f) != 1 || !strings.Contains(f[0].Message+f[0].Hint, row.says) {
			t.Errorf("%+v: got %+v", row, report)
		}
	}
}

func TestALabMustReadEveryProcess(t *testing.T) {
	tell(t, []tale{{
		name: "shielded", change: func(s *story) { s.at("deploy")[0].Unread = []evidence.Unread{shielded} },
		want: []string{"settings-unreadable? deploy/n1 environ"}, verdict: evidence.Inconclusive,
	}})
}

func TestOnlyDoesNotHideWhatCouldNotBeRead(t *testing.T) {
	broken := func(only string, change func(*story)) func(*story) {
		return func(s *story) {
			s.component("control-plane", scenario.Match{File: manifest}, scenario.Forbidden)
			s.at("deploy")[0].Unread = []evidence.Unread{{File: manifest, Cause: "it is not valid YAML"}}
			s.Only = []string{only}
			change(s)
		}
	}
	asIs := func(*story) {}
	tell(t, []tale{
		{name: "a file that may hold the leak", change: broken("proxy-leak", asIs), verdict: unsure, says: "cannot be ruled out"},
		{name: "a file that the rule does not need", change: broken("bypass", asIs)},
		{name: "turned off", change: broken("proxy-leak", func(s *story) {
			s.Scenario.Rules = map[string]scenario.Severity{"settings-unreadable": scenario.Off}
		})},
		{name: "accepted", change: broken("proxy-leak", func(s *story) {
			s.Baseline = &baseline.Baseline{Accept: []baseline.Entry{{Rule: "settings-unreadable", Reason: "known"}}}
		})},
		{name: "systemd", change: broken("setting-ineffective", func(s *story) {
			s.at("deploy")[0].Unread = []evidence.Unread{{Source: evidence.UnreadServices, File: "systemd", Cause: "timed out"}}
		}), verdict: unsure, says: "systemd could not be read"},
	})
}

func TestValuesThatAreKnownOnlyAtRunTime(t *testing.T) {
	unknown := []string{"settings-unreadable? deploy/n1 kube-apiserver.yaml"}
	// The last of the pairs is the one that is not known.
	container := func(pairs ...string) func(*story) {
		return func(s *story) {
			h := inFile(evidence.Manifest, manifest, pairs...)
			h.Settings[len(pairs)-1].RunTime = true
			s.hold("", h)
		}
	}
	onlyEnvFrom := func(s *story) {
		s.at("deploy")[0].EnvFrom = []evidence.EnvFrom{{Name: "site", Container: "api", File: manifest, Line: 7}}
	}
	forbidden := func(change func(*story)) func(*story) {
		return func(s *story) {
			s.component("control-plane", scenario.Match{File: manifest}, scenario.Forbidden)
			change(s)
		}
	}
	tell(t, []tale{
		{name: "an entry of no_proxy", change: container(sound[1], "NO_PROXY=n1,$(API_HOST)"), want: unknown, says: "was not judged"},
		{name: "the proxy's host", change: container(sound[2], "HTTPS_PROXY=http://$(NODE_IP):3128"), want: unknown},
		{name: "a source that may give the no_proxy", change: container(sound[1], "any=site"), want: unknown, says: "variables from site"},
		{name: "a wrong separator is wrong whatever the reference gives", change: container(sound[1], "NO_PROXY=n1;$(API_HOST)"),
			want: append([]string{"no-proxy-malformed deploy/n1 kube-apiserver.yaml"}, unknown...)},
		{name: "an unknown proxy still needs a no_proxy", change: container("NO_PROXY=n1", "HTTPS_PROXY=$(PROXY)"),
			want: append([]string{"no-proxy-incomplete deploy/n1 kube-apiserver.yaml"}, unknown...)},
		{name: "a proxy variable is a leak whatever its value", change: forbidden(container("HTTPS_PROXY=$(PROXY)")),
			want: append([]string{"proxy-leak deploy/n1 kube-apiserver.yaml"}, unknown...)},
		{name: "a source of variables is no leak", change: forbidden(container("any=site")), want: unknown, says: "cannot be ruled out"},
		{name: "a source in a forbidden container with no settings", change: forbidden(onlyEnvFrom), want: unknown, says: `a leak in the forbidden component "control-plane" cannot be ruled out`},
		{name: "the same in any other container", change: onlyEnvFrom},
	})
}
