package rules

import (
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rules/baseline"
	"github.com/proxygate/proxygate/harness/scenario"
)

var shielded = evidence.Unread{File: "/proc/9/environ", Cause: "permission denied", Actor: evidence.Actor{PID: 9, Exe: "guard", Unit: "guard.service"}}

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
		{evidence.Unread{File: "/proc", Cause: "permission denied for many"}, nil, evidence.Inconclusive, "Run as root"},
		{evidence.Unread{File: "/proc", Cause: "processes cannot be listed"}, nil, evidence.Inconclusive, "mounted"},
		{evidence.Unread{File: "/root/.curlrc", Cause: "permission denied"}, nil, evidence.Pass, "who may read it"},
		{evidence.Unread{File: "systemd", Cause: "timed out"}, nil, evidence.Inconclusive, "systemctl works"},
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
			s.at("deploy")[0].Unread = []evidence.Unread{{File: "systemd", Cause: "timed out"}}
		}), verdict: unsure, says: "systemd could not be read"},
	})
}
