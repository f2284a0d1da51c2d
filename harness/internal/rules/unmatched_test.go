package rules

import (
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// takeInventory records, after every step, a few clean files and programs, and that the scenario's own patterns were searched.
func (s *story) takeInventory() {
	// These runs have nothing to do with the proxy, which is another rule's concern.
	s.Scenario.Rules = map[string]scenario.Severity{"nothing-tested": scenario.Off}
	for _, snapshot := range s.at("") {
		snapshot.Inventory = &evidence.Inventory{
			Files: []string{"/etc/etcd.env", manifest}, Units: []string{"kubelet.service"},
			Processes:  []evidence.Actor{{Exe: "/usr/sbin/sshd", Unit: "ssh.service"}},
			Containers: []evidence.Actor{{Exe: "kube-apiserver", Pod: "kube-system/kube-apiserver"}},
		}
		for _, c := range s.Scenario.Components {
			snapshot.Inventory.Searched = include(snapshot.Inventory.Searched, c.Match.File)
		}
	}
}

func TestForbiddenComponentsThatMatchNothing(t *testing.T) {
	type match = scenario.Match
	unmatched := []string{"component-unmatched? /"}
	forbid := func(matches ...match) func(*story) {
		return func(s *story) {
			s.component("login", match{Unit: "ssh"}, scenario.Allowed)
			for _, m := range matches {
				s.component("guard", m, scenario.Forbidden)
			}
			s.takeInventory()
		}
	}
	then := func(first, second func(*story)) func(*story) { return func(s *story) { first(s); second(s) } }
	withTask := func(outcome evidence.TaskOutcome) func(*story) {
		return then(forbid(match{Role: "etcd"}), func(s *story) {
			s.Run.Tasks, s.Tasks = 1, each([]evidence.Task{{Step: "deploy", ID: 1, Name: "Check health", Role: "etcd", Host: "n1", Outcome: outcome}})
		})
	}
	alone := func(use scenario.Use) func(*story) {
		return func(s *story) { s.component("guard", match{Unit: "kublet"}, use); s.takeInventory() }
	}
	tell(t, []tale{
		{name: "a service that is installed", change: forbid(match{Unit: "kubelet"})},
		{name: "a clean file", change: forbid(match{File: "/etc/kubernetes/manifests/*"})},
		{name: "a container of a manifest", change: forbid(match{Pod: "kube-system/*"})},
		{name: "a program that only opened a connection", change: then(forbid(match{Exe: "curl"}), func(s *story) { s.flow(direct, curl, "n2:80") })},
		{name: "a task that ran and fetched nothing", change: then(forbid(match{Task: "Install"}), func(s *story) { s.playbook(0, noAnalysis, working) })},
		{name: "a service and its clean file", change: forbid(match{Unit: "kubelet", File: "/etc/etcd.env"})},
		{name: "a task that ran", change: withTask(evidence.TaskOK)},
		{name: "one of two entries", change: forbid(match{Unit: "etcd"}, match{File: "/etc/etcd.env"})},
		{name: "two components that forbid the same thing", change: then(forbid(match{Unit: "kube*"}), func(s *story) {
			s.component("again", match{Unit: "kubelet"}, scenario.Forbidden)
		})},
		{name: "an optional one that is not there", change: then(forbid(match{Unit: "etcd"}), func(s *story) { s.Scenario.Components[len(s.Scenario.Components)-1].Optional = true })},

		{name: "a misspelt unit", change: forbid(match{Unit: "kublet.service"}), want: unmatched, says: `Did you mean "kubelet.service"?`},
		{name: "a misspelt folder", change: forbid(match{File: "/etc/kubernetes/manifest/*"}), want: unmatched, says: `"/etc/kubernetes/manifests/*"?`},
		{name: "a task that was skipped", change: withTask(evidence.TaskSkipped), want: unmatched},
		{name: "braces", change: forbid(match{File: "/etc/*.{env,conf}"}), want: unmatched, says: "plain text"},
		{name: "a relative path", change: forbid(match{File: "etcd.env"}), want: unmatched, says: "absolute path"},
		{name: "a node that does not exist", change: forbid(match{Node: "cp1", Unit: "kubelet"}), want: unmatched, says: `node "cp1"`},
		{name: "keys that never hold together", change: forbid(match{Unit: "kubelet", Exe: "sshd"}), want: unmatched, says: "nothing fits all"},
		{name: "an earlier entry takes all that it matches", change: forbid(match{Exe: "sshd"}), want: unmatched, says: `belongs to "login"`},

		{name: "no component matches anything", change: alone(scenario.Forbidden), want: unmatched, verdict: unsure, says: "none of the scenario's components"},
		{name: "nor does an allowed one", change: alone(scenario.Allowed), verdict: unsure},
		{name: "a required one fails", change: alone(scenario.Required), want: []string{"proxy-unused /"}},
		{name: "only a rule that needs no components", change: then(alone(scenario.Forbidden), func(s *story) { s.Only = []string{"bypass"} })},
		{name: "turned off", change: then(alone(scenario.Forbidden), func(s *story) {
			s.Scenario.Rules["component-unmatched"] = scenario.Off
		})},
		{name: "a failed step may not have installed it", change: then(alone(scenario.Forbidden), func(s *story) { s.fail(1) }), want: []string{"step-failed upgrade/"}},
		{name: "nor may a paused run", change: then(alone(scenario.Forbidden), func(s *story) { s.Run.Steps, s.Run.Paused = s.Run.Steps[:1], true })},
		{name: "a run that has no inventory", change: func(s *story) { s.component("guard", match{Unit: "kublet"}, scenario.Forbidden) }},
	})
}

func TestAPolicyThatForbidsFilesWhichNobodyRead(t *testing.T) {
	for _, row := range []struct {
		pattern           string
		now, firstRelease evidence.Verdict
	}{
		{"/opt/app/env", unsure, unsure},
		{"/etc/*", unsure, unsure},
		{"*.env", unsure, unsure},
		{"/etc/kubernetes/*", unsure, unsure},
		{"/srv/conf/db.ini", unsure, unsure},
		{"/etc/default/app/env", unsure, unsure},
		{"/etc/default/app", evidence.Pass, evidence.Pass},
		{"/etc/etcd.env", evidence.Pass, unsure},
		{"/etc/kubernetes/manifests/*.yaml", evidence.Pass, evidence.Pass},
		{"/opt/agent/*.conf", evidence.Pass, evidence.Pass},
		{"/srv/watched/deep/*", evidence.Pass, evidence.Pass},
		{"/srv/conf/db.yaml", evidence.Pass, evidence.Pass},
	} {
		for recorded, want := range map[bool]evidence.Verdict{true: row.now, false: row.firstRelease} {
			s := newStory()
			s.Scenario.Watch = []string{"/srv/watched", "/srv/conf/*.yaml"}
			s.component("all", scenario.Match{Unit: "*"}, scenario.Allowed)
			s.component("agent", scenario.Match{File: "/opt/agent/*"}, scenario.Allowed)
			if recorded {
				s.takeInventory()
				s.Run.Digests = map[string]string{"settings.jsonl": "0"}
			}
			policy := &scenario.Scenario{Components: []scenario.Component{
				{Name: "new", Match: scenario.Match{File: row.pattern}, Proxy: scenario.Forbidden}, s.Scenario.Components[0],
			}}
			s.Scenario, s.Run = WithPolicy(s.Scenario, s.Run, policy)
			if report := s.judge(); report.Verdict != want {
				t.Errorf("%s, with an inventory: %t: got %s, want %s; gaps: %q", row.pattern, recorded, report.Verdict, want, report.Gaps)
			}
		}
	}
}
