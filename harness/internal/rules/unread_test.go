package rules

import (
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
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
		report := Audit(row.policy, evidence.Snapshot{Node: "n", Unread: []evidence.Unread{row.unread}}, nil, nil)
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
