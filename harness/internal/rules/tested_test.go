package rules

import (
	"iter"
	"testing"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/scenario"
)

func position(file string, line int) evidence.Position {
	return evidence.Position{Location: evidence.Location{File: file, Line: line}}
}

// playbook makes a step a playbook of one play, at site.yml:1, with these tasks. They run on n1 and succeed
// unless they say otherwise, one after another, the task with ID n during second n. The project is what analysis says.
func (s *story) playbook(index int, analysis evidence.Analysis, tasks ...evidence.Task) *evidence.Playbook {
	step := &s.Run.Steps[index]
	s.Scenario.Steps[index].Run, s.Scenario.Steps[index].Playbook = "", "site.yml"
	step.Playbook = &evidence.Playbook{
		Analysed: step.Name, Plays: []evidence.Play{{Position: position("site.yml", 1), Pattern: "all", Hosts: 2, Files: []string{"site.yml"}}},
	}
	analysis.Step = step.Name
	analyses := []evidence.Analysis{analysis}
	for i := range tasks {
		task := &tasks[i]
		task.Step, task.ID, task.PlayNumber = step.Name, i+1, 1
		if task.Started.IsZero() {
			task.Started, task.Ended = time.Unix(int64(task.ID), 0), time.Unix(int64(task.ID), 9e8)
		}
		if task.Host == "" {
			task.Host = "n1"
		}
		if task.Outcome == "" {
			task.Outcome = evidence.TaskChanged
		}
		if !task.Unasked {
			step.Playbook.Asked++
		}
	}
	if s.Tasks != nil {
		tasks, analyses = appendAll(tasks, s.Tasks), appendAll(analyses, s.Analyses)
	}
	s.Tasks, s.Run.Tasks, s.Analyses, s.Run.Analyses = each(tasks), len(tasks), each(analyses), len(analyses)
	return step.Playbook
}

var (
	gathering   = evidence.Task{Name: "Gathering Facts", Action: "gather_facts", Unasked: true}
	working     = evidence.Task{Name: "Install", Action: "apt", Position: position("site.yml", 5)}
	skippedTask = evidence.Task{Name: "Install", Action: "apt", Position: position("site.yml", 5), Outcome: evidence.TaskSkipped}
	noAnalysis  evidence.Analysis
)

func TestAPlaybookThatMissedItsTasksHasFailed(t *testing.T) {
	failed := []string{"step-failed upgrade/controller"}
	tell(t, []tale{
		{name: "only facts were gathered", change: func(s *story) { s.playbook(1, noAnalysis, gathering) }, want: failed, says: "ran no task"},
		{name: "a task follows", change: func(s *story) { s.playbook(1, noAnalysis, gathering, working) }},
		{name: "the until task never ran", change: func(s *story) { s.playbook(1, noAnalysis, working).Until = "Join*" }, want: failed, says: `"Join*"`},
		{name: "it stopped at the until task", change: func(s *story) {
			s.playbook(1, noAnalysis, gathering).Until = "Gathering*"
			s.Run.Steps[1].Outcome = evidence.Stopped
		}},
		{name: "tasks.jsonl is cut short", verdict: evidence.Inconclusive, change: func(s *story) {
			s.playbook(1, noAnalysis, working)
			s.Run.Tasks++
		}},
	})
}

func TestSkippedPlaybooks(t *testing.T) {
	warning := []string{"nothing-tested? deploy/"}
	include := evidence.Task{Action: "include_tasks", Outcome: evidence.TaskOK}
	tell(t, []tale{
		{name: "the only one", want: warning, verdict: evidence.Inconclusive, change: func(s *story) { s.playbook(0, noAnalysis, gathering, skippedTask) }},
		{name: "the only one so far, in an open lab", want: warning, change: func(s *story) { s.playbook(0, noAnalysis, gathering, skippedTask); s.Open = true }},
		{name: "all that it includes", want: warning, verdict: evidence.Inconclusive, change: func(s *story) { s.playbook(0, noAnalysis, include, skippedTask) }},
		{name: "one of two", want: warning, change: func(s *story) {
			s.playbook(0, noAnalysis, skippedTask)
			s.playbook(1, noAnalysis, working)
		}},
		{name: "but for a task tagged always", want: warning, change: func(s *story) {
			s.playbook(0, noAnalysis, evidence.Task{Action: "command", Unasked: true}, skippedTask)
		}},
		{name: "on one host only", change: func(s *story) { s.playbook(0, noAnalysis, skippedTask, working) }},
		{name: "with the rule turned off", change: func(s *story) {
			s.playbook(0, noAnalysis, skippedTask)
			s.Scenario.Rules = map[string]scenario.Severity{rulebook.NothingTested: scenario.Off}
		}},
		{name: "when another rule alone counts", verdict: evidence.Inconclusive, change: func(s *story) {
			s.playbook(0, noAnalysis, skippedTask)
			s.Only = []string{rulebook.Bypass}
		}},
	})
}

func TestNamesThatMatchNothing(t *testing.T) {
	warning := []string{"nothing-tested? deploy/"}
	lacks := func(name, similar string, made ...string) func(*story) {
		return func(s *story) {
			s.playbook(0, evidence.Analysis{Groups: made}, working).Plays[0].Missing = []evidence.MissingName{{Name: name, Similar: similar}}
		}
	}
	asks := func(tags ...string) func(*story) {
		return func(s *story) {
			playbook := s.playbook(0, evidence.Analysis{Tags: []string{"unloaded"}}, working)
			playbook.Tags, playbook.LoadedTags = tags, []string{"install"}
		}
	}
	tell(t, []tale{
		{name: "a misspelt group", change: lacks("wrokers", "workers"), want: warning, says: `Did you mean "workers"?`},
		{name: "a misspelt name in the limit", want: warning, says: `limit of step "deploy" names "n3"`, change: func(s *story) {
			s.playbook(0, noAnalysis, working).MissingFromLimit = []evidence.MissingName{{Name: "n3"}}
		}},
		{name: "a node that joins later", change: lacks("n2", "n1")},
		{name: "a group that group_by makes elsewhere", change: lacks("os_RedHat", "", "os_*")},
		{name: "a group that it cannot make", change: lacks("storage", "", "os_*"), want: warning, says: `"storage"`},
		{name: "a group named by a variable", change: lacks("RedHat", "", "*")},
		{name: "a misspelling beside such groups", change: lacks("wrokers", "workers", "*"), want: warning},
		{name: "a misspelt tag beside a right one", change: asks("install", "dowload"), want: warning, says: `"dowload"`},
		{name: "known tags", change: asks("install, untagged", "unloaded")},
	})
}

func TestARunThatNeverTouchedTheProxy(t *testing.T) {
	idle := func(change func(*story)) func(*story) {
		return func(s *story) {
			for _, snapshot := range s.snapshots {
				snapshot.Inventory = &evidence.Inventory{}
			}
			change(s)
		}
	}
	tell(t, []tale{
		{name: "only talks to its own nodes", change: idle(func(s *story) { s.flow(evidence.Direct, curl, "n2:80") }), want: []string{"nothing-tested? /"}},
		{name: "downloads", change: idle(func(s *story) { s.flow(evidence.Proxied, curl, outside) })},
		{name: "writes a setting", change: idle(func(s *story) { s.run("upgrade", runtimeWith(sound...)) })},
		{name: "has no proxy", change: idle(func(s *story) { s.Run.Steps[1].Proxy = scenario.NoProxy })},
		{name: "expects no settings", change: idle(func(s *story) { s.Run.Steps[1].Expect.Settings = scenario.Absent })},
	})
}

func appendAll[T any](list []T, more iter.Seq2[T, error]) []T {
	for item, err := range more {
		if err != nil {
			panic(err)
		}
		list = append(list, item)
	}
	return list
}
