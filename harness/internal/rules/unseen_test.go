package rules

import (
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestSettingsThatNoRunningProcessShows(t *testing.T) {
	idle := func(s *story) {
		for _, snapshot := range s.at("") {
			snapshot.Idle = []evidence.IdleServices{{
				Services: []evidence.Actor{{Unit: "a.service"}, {Unit: "kubelet.service"}}, Settings: vars("/etc/systemd/system.conf", "HTTPS_PROXY="+proxyURL),
			}}
		}
	}
	command := inFile(evidence.Inline, "/etc/systemd/system/job.service", "HTTPS_PROXY="+proxyURL)
	command.Unit = "job.service"
	orphan := inFile(evidence.UnitFiles, dropIn, sound...)
	orphan.Unit, orphan.UnitMissing = "ghost.service", true
	tell(t, []tale{
		{name: "a stopped service may inherit the proxy", change: idle},
		{name: "unless it is forbidden", change: func(s *story) {
			idle(s)
			s.component("kubelet", scenario.Match{Unit: "kubelet"}, scenario.Forbidden)
		}, want: []string{"proxy-leak deploy/n1 system.conf"}, says: "kubelet.service has HTTPS_PROXY"},
		{name: "one command needs no no_proxy", change: func(s *story) { s.hold("", command) }},
		{name: "its URL may be only an example", change: func(s *story) { s.hold("", inFile(evidence.Inline, "/opt/run", "HTTPS_PROXY=http://host:port")) },
			want: []string{"proxy-url-invalid? deploy/n1 run"}},
		{name: "a forbidden service's command leaks", change: func(s *story) {
			s.hold("", command)
			s.component("job", scenario.Match{Unit: "job"}, scenario.Forbidden)
		}, want: []string{"proxy-leak deploy/n1 job.service"}},
		{name: "a drop-in may come before its unit", change: func(s *story) { s.hold("deploy", orphan) }},
		{name: "but not stay without it", change: func(s *story) { s.hold("", orphan) }, want: []string{"setting-ineffective? upgrade/n1 proxy.conf"}, says: "no ghost.service"},
		{name: "a service that keeps an old password", change: func(s *story) {
			s.run("", runtimeWith(sound...))
			for _, snapshot := range s.at("") {
				snapshot.Holders[0].Settings[0].OtherPassword = true
			}
		}, want: []string{"setting-ineffective deploy/n1 proxy.conf"}, says: "passwords differ"},
	})
}

func TestPrefixedVariables(t *testing.T) {
	with := func(client, prefix string, prefixed []string, plain ...string) func(*story) {
		return func(s *story) {
			h := inFile(evidence.UnitFiles, "/etc/k3s.env", plain...)
			for _, set := range vars(h.File, prefixed...) {
				set.Name, set.Prefix = prefix+set.Name, prefix
				h.Settings = append(h.Settings, set)
			}
			h.Unit, h.Client = "k3s.service", client
			s.hold("", h)
		}
	}
	proxy := "HTTPS_PROXY=" + proxyURL
	tell(t, []tale{
		{name: "a sound pair", change: with("", "CONTAINERD_", []string{proxy, "NO_PROXY=" + complete})},
		{name: "the plain list fills in", change: with("go", "CONTAINERD_", []string{proxy}, "NO_PROXY="+complete)},
		{name: "the prefixed list wins", change: with("go", "CONTAINERD_", []string{"NO_PROXY=n1"}, sound...), want: []string{"no-proxy-incomplete deploy/n1 k3s.env"}, says: "CONTAINERD_NO_PROXY misses"},
		{name: "a part of a list", change: with("go", "EXTRA_", []string{"NO_PROXY=n1"}, sound...)},
		{name: "a list of characters", change: with("go", "CONTAINERD_", []string{"NO_PROXY=['1', '0', '.']"}), want: []string{"no-proxy-malformed deploy/n1 k3s.env"}},
	})
}
