package rules

import (
	"testing"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

const environmentFile = "/etc/runtime/env"

// unconfigured gives n1 a service that must have the proxy and has none. Its environment file was last written in this second.
func unconfigured(s *story, second int64) {
	s.run("/n1", runtimeWith())
	s.component("runtime", scenario.Match{Unit: containerd.Unit}, scenario.Configured)
	for _, snapshot := range s.at("/n1") {
		snapshot.Inventory = &evidence.Inventory{ServiceFiles: []evidence.ServiceFile{
			{Unit: containerd.Unit, File: environmentFile, Modified: time.Unix(second, 5e8)}, {Unit: "other.service", File: "/etc/other/env"},
		}}
	}
}

func TestSourcesOfAServiceWithNoSetting(t *testing.T) {
	starts := evidence.Task{Action: "service", Position: position("tasks.yml", 20), Units: []string{containerd.Unit}}
	skipped := func(line int, file string) evidence.Task {
		task := writing(line, "lineinfile", file)
		task.Outcome = evidence.TaskSkipped
		return task
	}
	checkSources(t, map[string]func(*story) string{
		"the task that fills its environment file was skipped": func(s *story) string {
			unconfigured(s, 99)
			s.playbook(0, noAnalysis, writing(3, "lineinfile", environmentFile), skipped(6, "*/runtime/env"), skipped(9, "/etc/other/env"), skipped(12, "*/*"), starts)
			return "tasks.yml:6 tasks.yml:3 tasks.yml:20"
		},
		"the proxy went to a file that it does not read": func(s *story) string {
			unconfigured(s, 99)
			s.playbook(0, noAnalysis, skipped(3, environmentFile), writing(6, "copy", "/etc/containerd.env", assigned(evidence.TaskSource, "tasks.yml", 6, "https_proxy")), starts)
			return "tasks.yml:6 tasks.yml:3 tasks.yml:20"
		},
		"an install script wrote its environment file": func(s *story) string {
			unconfigured(s, 2)
			s.playbook(0, noAnalysis, commandAt(3), commandAt(8), starts)
			return "tasks.yml:8 tasks.yml:20"
		},
	})
}

func TestSourcesInShellScripts(t *testing.T) {
	command := func(script string, line int, programs ...string) evidence.Command {
		return evidence.Command{Source: evidence.Source{Location: position(script, line).Location}, Script: script, Programs: programs}
	}
	scripts := func(s *story) []evidence.Command {
		c := []evidence.Command{
			command("up.sh", 2, "curl"), command("up.sh", 4, "ssh", "bash", "node.sh"),
			command("node.sh", 1), command("node.sh", 2, "curl"), command("node.sh", 3, "curl"), command("node.sh", 4, "sudo", "apt-get"),
			command("node.sh", 5, "cp"), command("node.sh", 6, "printf"), command("node.sh", 7, "systemctl"),
		}
		c[3].Hosts, c[4].Hosts = []string{"other.example.test"}, []string{"dl.example.test"}
		c[6].Paths, c[7].Paths, c[8].Units = []string{"/etc/systemd/system/containerd.service"}, []string{environmentFile}, []string{containerd.Unit}
		s.Run.Steps[0].Commands = c
		return c
	}
	bypass := func(s *story, variables ...string) {
		s.flow(evidence.Direct, curl, outside).Ancestry = &evidence.Ancestry{Parents: []evidence.Parent{{Exe: "/usr/bin/bash", Script: "/tmp/node.sh", Variables: variables}}}
	}
	checkSources(t, map[string]func(*story) string{
		"the script was not given the proxy": func(s *story) string {
			scripts(s)
			bypass(s)
			return "up.sh:4 node.sh:3 scenario.yaml:10"
		},
		"one command drops it": func(s *story) string {
			scripts(s)
			bypass(s, "https_proxy")
			return "node.sh:3 up.sh:4 scenario.yaml:10"
		},
		"the script unsets it": func(s *story) string {
			scripts(s)[2].ChangesProxy = true
			bypass(s, "https_proxy")
			return "node.sh:1 node.sh:3 up.sh:4 scenario.yaml:10"
		},
		"a package manager's transport": func(s *story) string {
			scripts(s)
			s.flow(evidence.Direct, evidence.Actor{Exe: "/usr/lib/apt/methods/https"}, outside)
			return "node.sh:4 up.sh:4 scenario.yaml:10"
		},
		"no script runs the program": func(s *story) string {
			scripts(s)
			s.flow(evidence.Direct, evidence.Actor{Exe: "/usr/bin/wget"}, outside)
			return "scenario.yaml:10"
		},
		"a service has no setting": func(s *story) string {
			scripts(s)
			unconfigured(s, 0)
			return "node.sh:6 node.sh:5 node.sh:7 scenario.yaml:10"
		},
		"a file has a wrong value": func(s *story) string {
			scripts(s)
			s.hold("/n1", inFile(evidence.EnvFile, environmentFile, "no_proxy=['a', 'b']"))
			return "node.sh:6 scenario.yaml:10"
		},
	})
}
