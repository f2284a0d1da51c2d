package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

func assigned(kind evidence.SourceKind, file string, line int, setting string, origins ...evidence.Origin) evidence.Assignment {
	return evidence.Assignment{
		Source: evidence.Source{Kind: kind, Location: position(file, line).Location}, Settings: []string{setting}, Origins: origins, PassesOn: len(origins) > 0,
	}
}

func definedAt(file string, line int, passesOn bool) evidence.Origin {
	return evidence.Origin{Source: evidence.Source{Kind: evidence.VariableSource, Location: position(file, line).Location}, PassesOn: passesOn}
}

func writing(line int, action, file string, assignments ...evidence.Assignment) evidence.Task {
	return evidence.Task{Action: action, Position: position("tasks.yml", line), Paths: []string{file}, Assignments: assignments}
}

func commandAt(line int, environments ...evidence.Assignment) evidence.Task {
	return evidence.Task{Name: "Fetch", Action: "command", Position: position("tasks.yml", line), Environments: environments}
}

func checkSources(t *testing.T, cases map[string]func(*story) (want string)) {
	t.Helper()
	for name, change := range cases {
		s := newStory()
		for i := range s.Run.Steps {
			s.Run.Steps[i].Source = evidence.Source{Kind: evidence.TaskSource, Location: position("scenario.yaml", 10+i).Location}
		}
		want := change(s)
		findings := s.judge().Findings
		if len(findings) == 0 {
			t.Fatalf("%s: no finding", name)
		}
		var got []string
		for _, source := range findings[0].Source {
			got = append(got, source.String())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: %s has the sources %v, want %s", name, findings[0].Rule, got, want)
		}
	}
}

func TestSourcesOfAValueInAFile(t *testing.T) {
	const file = "/etc/environment"
	// broken gives n1 a malformed no_proxy from the first step on, and returns that step's playbook.
	broken := func(s *story, tasks ...evidence.Task) {
		s.hold("/n1", inFile(evidence.EnvFile, file, "no_proxy=['a', 'b']"))
		s.playbook(0, noAnalysis, tasks...)
	}
	line := func(number int, origins ...evidence.Origin) evidence.Assignment {
		return assigned(evidence.TemplateSource, "env.j2", number, "no_proxy", origins...)
	}
	checkSources(t, map[string]func(*story) string{
		"through the variables that hand it on": func(s *story) string {
			broken(s, writing(3, "template", file, line(7, definedAt("defaults.yml", 2, true), definedAt("facts.yml", 9, false), definedAt("vars.yml", 1, false))))
			return "facts.yml:9 defaults.yml:2 env.j2:7 tasks.yml:3 vars.yml:1"
		},
		"a long chain leaves room for the template and the task": func(s *story) string {
			broken(s, writing(3, "template", file, line(7, definedAt("v", 1, true), definedAt("v", 2, true), definedAt("v", 3, true), definedAt("v", 4, false))))
			return "v:4 v:3 v:2 env.j2:7 tasks.yml:3"
		},
		"the template makes the value itself": func(s *story) string {
			made := line(7, definedAt("vars.yml", 1, false))
			made.PassesOn = false
			broken(s, writing(3, "template", file, made))
			return "env.j2:7 tasks.yml:3 vars.yml:1"
		},
		"two lines of the template fit": func(s *story) string {
			broken(s, writing(3, "template", file, line(7), line(9)))
			return "tasks.yml:3"
		},
		"a loop's other template": func(s *story) string {
			other := assigned(evidence.TemplateSource, "other.j2", 1, "no_proxy")
			other.Paths = []string{"/etc/other"}
			broken(s, writing(3, "template", file, other, line(7)))
			return "env.j2:7 tasks.yml:3"
		},
		"a later task adds another setting": func(s *story) string {
			broken(s, writing(3, "lineinfile", file, assigned(evidence.TaskSource, "tasks.yml", 3, "no_proxy")),
				writing(8, "lineinfile", file, assigned(evidence.TaskSource, "tasks.yml", 8, "http_proxy")))
			return "tasks.yml:3"
		},
		"a later task replaces the file": func(s *story) string {
			broken(s, writing(3, "template", file, line(7)), writing(8, "copy", file))
			return "tasks.yml:8"
		},
		"several tasks edit it, and none names the setting": func(s *story) string {
			broken(s, writing(3, "replace", file), writing(8, "replace", file))
			return ""
		},
		"the task ran on another node": func(s *story) string {
			elsewhere := writing(3, "template", file, line(7))
			elsewhere.Delegates = []string{"n2"}
			broken(s, elsewhere)
			return ""
		},
		"the node had it from the start": func(s *story) string {
			broken(s, writing(3, "lineinfile", file))
			s.hold("boot/n1", inFile(evidence.EnvFile, file, "no_proxy=['a', 'b']"))
			return ""
		},
		"a run step wrote it": func(s *story) string {
			s.playbook(0, noAnalysis, writing(3, "template", file, line(7)))
			s.hold("upgrade/n1", inFile(evidence.EnvFile, file, "no_proxy=['a', 'b']"))
			return "scenario.yaml:11"
		},
	})
}

func TestSourcesOfAManifestThatAProgramWrote(t *testing.T) {
	leak := func(s *story, second int64, tasks ...evidence.Task) {
		h := inFile(evidence.Manifest, manifest, "http_proxy="+proxyURL)
		h.Modified = time.Unix(second, 5e8)
		s.hold("/n1", h)
		s.component("api", scenario.Match{File: manifest}, scenario.Forbidden)
		s.playbook(0, noAnalysis, tasks...)
	}
	ofPlay := assigned(evidence.PlaySource, "site.yml", 4, "http_proxy", definedAt("vars.yml", 2, false))
	checkSources(t, map[string]func(*story) string{
		"the task that ran then": func(s *story) string {
			leak(s, 2, commandAt(3, ofPlay), commandAt(8, ofPlay), commandAt(12, ofPlay))
			return "site.yml:4 tasks.yml:8 vars.yml:2"
		},
		"no program ran then": func(s *story) string {
			leak(s, 2, commandAt(3, ofPlay), working)
			return ""
		},
		"two tasks ran then": func(s *story) string {
			delegated := commandAt(8)
			delegated.Host, delegated.Delegates, delegated.Started, delegated.Ended = "n2", []string{"n1"}, time.Unix(1, 0), time.Unix(5, 0)
			leak(s, 1, commandAt(3, ofPlay), delegated)
			return ""
		},
	})
}

func TestSourcesOfFlowsAndFailures(t *testing.T) {
	fetch := evidence.Actor{Exe: "/usr/bin/curl", Task: "Fetch"}
	inherited := func(a evidence.Assignment) evidence.Assignment {
		a.Inherited = true
		return a
	}
	checkSources(t, map[string]func(*story) string{
		"a play withholds the proxy": func(s *story) string {
			s.playbook(0, noAnalysis, commandAt(3), commandAt(8, inherited(assigned(evidence.PlaySource, "site.yml", 4, "http_proxy"))))
			s.flow(evidence.Direct, fetch, outside).TaskID = 2
			return "tasks.yml:8 site.yml:4"
		},
		"the task's own environment has lost it": func(s *story) string {
			s.playbook(0, noAnalysis, commandAt(3, assigned(evidence.TaskSource, "tasks.yml", 5, "no_proxy", definedAt("facts.yml", 9, false))))
			s.flow(evidence.Direct, fetch, outside).TaskID = 1
			return "facts.yml:9 tasks.yml:5 tasks.yml:3 site.yml:1"
		},
		"the environment's no_proxy lacks a host": func(s *story) string {
			s.playbook(0, noAnalysis, commandAt(3,
				assigned(evidence.TaskSource, "tasks.yml", 5, "http_proxy", definedAt("vars.yml", 1, false)),
				assigned(evidence.TaskSource, "tasks.yml", 5, "no_proxy", definedAt("vars.yml", 2, false))))
			s.flow(evidence.Proxied, fetch, "n2:80").TaskID = 1
			return "vars.yml:2 tasks.yml:5 tasks.yml:3 site.yml:1"
		},
		"a task inherits the login's proxy": func(s *story) string {
			const set = "http_proxy=http://proxy.lab.test:3128"
			s.playbook(0, noAnalysis, commandAt(3))
			s.component("checks", scenario.Match{Exe: "curl"}, scenario.Forbidden)
			s.hold("", inFile(evidence.EnvFile, "/etc/environment", set), process(evidence.Login, evidence.Actor{}, "", set), process(evidence.Seen, fetch, "curl", set))
			return "tasks.yml:3 site.yml:1"
		},
		"two tasks share the name": func(s *story) string {
			s.playbook(0, noAnalysis, commandAt(3), commandAt(8))
			s.flow(evidence.Direct, fetch, outside)
			return ""
		},
		"a service is not the doing of the task that ran meanwhile": func(s *story) string {
			starts := evidence.Task{Action: "service", Position: position("tasks.yml", 8), Units: []string{containerd.Unit}}
			s.playbook(0, noAnalysis, commandAt(3), writing(5, "copy", "/etc/systemd/system/containerd.service"), starts,
				evidence.Task{Position: position("tasks.yml", 11), Packages: []string{"containerd.io"}},
				evidence.Task{Position: position("tasks.yml", 14), Packages: []string{"containerdisk"}})
			s.flow(evidence.Direct, evidence.Actor{Unit: containerd.Unit, Exe: containerd.Exe, Task: "Fetch"}, outside).Step = "upgrade"
			return "tasks.yml:5 tasks.yml:11 tasks.yml:8"
		},
		"a run step's own command": func(s *story) string {
			s.playbook(0, noAnalysis, working)
			s.flow(evidence.Direct, curl, outside).Step = "upgrade"
			return "scenario.yaml:11"
		},
		"a task fails": func(s *story) string {
			s.playbook(0, noAnalysis, commandAt(3), commandAt(8))
			s.fail(0, evidence.Failure{Node: "n1", Task: "Fetch", TaskID: 2})
			return "tasks.yml:8 site.yml:1"
		},
		"a run step fails": func(s *story) string {
			s.fail(1, evidence.Failure{Node: "n1"})
			return "scenario.yaml:11"
		},
	})
}

func TestSourcesNameTheProject(t *testing.T) {
	s := newStory()
	s.playbook(0, noAnalysis, commandAt(3, assigned(evidence.TaskSource, "tasks.yml", 5, "http_proxy", definedAt("vars.yml", 1, false)))).Project = "deploy"
	s.flow(evidence.Direct, curl, outside).TaskID = 1
	sources := s.judge().Findings[0].Source
	if len(sources) != 4 || slices.ContainsFunc(sources, func(s evidence.Source) bool { return s.RepositoryPath() != fmt.Sprint("deploy/", s.File) }) {
		t.Errorf("got %+v", sources)
	}
}
