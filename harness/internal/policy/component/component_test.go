package component

import (
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestMatching(t *testing.T) {
	type match = scenario.Match
	module := evidence.Actor{Exe: "/usr/bin/python3.11", Script: "/tmp/ansible-tmp-1/AnsiballZ_uri.py", Task: "Fetch [x]", Role: "download"}
	service := evidence.Actor{Exe: "/usr/bin/containerd", Unit: "containerd.service", Task: "Fetch [x]", Role: "download"}
	unknown := evidence.Actor{Unit: "containerd.service", Task: "Fetch [x]"}
	for _, row := range []struct {
		match match
		actor evidence.Actor
		want  bool
	}{
		{match{Exe: "/usr/*"}, module, true},
		{match{Exe: "python3"}, module, true},
		{match{Exe: "python"}, module, false},
		{match{Exe: "AnsiballZ_uri.py"}, module, true},
		{match{Task: "Fetch [x]", Role: "down*", Node: "n?"}, module, true},
		{match{Task: "Fetch [x]", Node: "n2"}, module, false},
		{match{Unit: "*"}, module, false},
		{match{File: "*"}, module, false},
		{match{Unit: "containerd"}, service, true},
		{match{Task: "*"}, service, false},
		{match{Role: "download"}, service, false},
		{match{Pod: "kube-system/*"}, evidence.Actor{Exe: "/coredns", Pod: "kube-system/coredns-x"}, true},
		{match{Unit: "containerd.service"}, unknown, false},
		{match{Exe: "*"}, unknown, false},
		{match{Node: "n1"}, unknown, true},
	} {
		got := OfFlow([]scenario.Component{{Match: row.match}}, &evidence.Flow{Node: "n1", Actor: row.actor}) != nil
		if got != row.want {
			t.Errorf("%+v on %+v: got %v", row.match, row.actor, got)
		}
	}
}
