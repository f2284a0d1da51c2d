package rules

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules/baseline"
	"github.com/proxygate/proxygate/harness/scenario"
)

const unsure = evidence.Inconclusive

func TestMissingEvidenceIsNeverAPass(t *testing.T) {
	tell(t, []tale{
		{name: "nothing missing", change: func(s *story) { s.Run.Steps[0].Outcome = evidence.Stopped }},
		{name: "a gap", change: func(s *story) { s.Run.Gaps = []string{"the observer died"} }, verdict: unsure, says: "observer died"},
		{name: "trouble that could not be saved", change: func(s *story) { s.Trouble = []error{errors.New("disk full")} }, verdict: unsure, says: "disk full"},
		{name: "an unfinished run", change: func(s *story) { s.Run.Complete = false }, verdict: unsure},
		{name: "a lost flow", change: func(s *story) { s.Run.Flows = 1 }, verdict: unsure, says: "recorded 1 flow"},
		{name: "a lost snapshot", change: func(s *story) { s.Run.Snapshots = 1 }, verdict: unsure},
		{name: "a flow that came after the count", change: func(s *story) { s.Run.Flows = -1; s.flow(proxied, curl, outside) }, says: "also judged: 1 flow"},
		{name: "an unreadable line", change: func(s *story) {
			s.Flows = func(yield func(evidence.Flow, error) bool) { yield(evidence.Flow{}, errors.New("flows.jsonl:1: cut")) }
		}, verdict: unsure, says: "flows.jsonl:1"},
		{name: "an empty object for a flow", change: func(s *story) { s.flows = []evidence.Flow{{}} }, verdict: unsure},
		{name: "a node that was not read", change: func(s *story) { s.snapshots = s.snapshots[:5] }, verdict: unsure, says: `n2 were not read after step "upgrade"`},
		{name: "an interrupted step", change: func(s *story) { s.Run.Steps[1].Outcome = evidence.Interrupted }, verdict: unsure},
		{name: "no step", change: func(s *story) { s.Run.Steps, s.Scenario.Steps = nil, nil }, verdict: unsure},
		{name: "no node", change: func(s *story) { s.Run.Nodes = nil }, verdict: unsure},
		{name: "killed between two steps", change: func(s *story) { s.Run.Steps = s.Run.Steps[:1] }, verdict: unsure, says: `"upgrade" never ran`},
		{name: "paused between two steps", change: func(s *story) {
			s.component("later", scenario.Match{Exe: "curl"}, scenario.Required)
			s.Run.Steps, s.Run.Paused = s.Run.Steps[:1], true
		}, says: "paused"},
		{name: "paused before the only rule could be judged", change: func(s *story) {
			s.Run.Steps, s.Run.Paused, s.Only = s.Run.Steps[:1], true, []string{"proxy-unused"}
		}, verdict: unsure},
		{name: "an error outweighs a gap", change: func(s *story) { s.Run.Complete = false; s.flow(direct, curl, outside) }, want: []string{"bypass deploy/n1 curl " + outside}},
	})
}

func TestFailedSteps(t *testing.T) {
	off := map[string]scenario.Severity{"step-failed": scenario.Off}
	tell(t, []tale{
		{name: "the same failure on two nodes", change: func(s *story) {
			s.fail(0, evidence.Failure{Node: "n2", Task: "Fetch", Reason: "exit status 7"}, evidence.Failure{Node: "n1", Task: "Fetch", Reason: "exit status 7"})
		}, want: []string{"step-failed deploy/n1"}, says: `step "deploy" failed in task "Fetch": exit status 7`},
		{name: "a time-out", change: func(s *story) { s.Run.Steps[1].Outcome = evidence.TimedOut }, want: []string{"step-failed upgrade/"}, says: "timed out"},
		{name: "turned off, in the last step", change: func(s *story) { s.fail(1); s.Scenario.Rules = off }, verdict: unsure, says: `"upgrade" failed`},
		{name: "turned off, where no step failed", change: func(s *story) { s.Scenario.Rules = off }},
		{name: "lowered to a warning", change: func(s *story) {
			s.fail(1)
			s.Scenario.Rules = map[string]scenario.Severity{"step-failed": scenario.Warning}
		}, want: []string{"step-failed? upgrade/"}, verdict: unsure},
		{name: "a time-out that is accepted, in the last step", change: func(s *story) {
			s.Run.Steps[1].Outcome = evidence.TimedOut
			s.Baseline = &baseline.Baseline{Accept: []baseline.Entry{{Rule: "step-failed", Reason: "known"}}}
		}, verdict: unsure},
		{name: "asked for by name and accepted", change: func(s *story) {
			s.fail(1)
			s.Only, s.Baseline = []string{"step-failed"}, &baseline.Baseline{Accept: []baseline.Entry{{Rule: "step-failed", Reason: "known"}}}
		}, verdict: unsure},
		{name: "turned off, with a step left", change: func(s *story) { s.fail(0); s.Scenario.Rules = off }, verdict: unsure},
		{name: "turned off, with a required component unseen", change: func(s *story) {
			s.component("fetch", scenario.Match{Exe: "curl"}, scenario.Required)
			s.fail(1)
			s.Scenario.Rules = off
		}, verdict: unsure},
		{name: "accepted, with a step left", change: func(s *story) {
			s.fail(0)
			s.Baseline = &baseline.Baseline{Accept: []baseline.Entry{{Rule: "step-failed", Reason: "known"}}}
		}, verdict: unsure},
		{name: "repaired by running it again", change: func(s *story) {
			s.Run.Steps = slices.Insert(s.Run.Steps, 0, evidence.Step{Name: "deploy", Outcome: evidence.Failed})
		}},
		{name: "a rerun that takes away what a later step was compared with", change: func(s *story) {
			s.Run.Steps[1].Expect.Settings = scenario.Unchanged
			s.Run.Steps = append(s.Run.Steps, s.Run.Steps[0])
		}, verdict: unsure, says: "run that again too"},
		{name: "the same, in a lab that keeps only the last run of a step", change: func(s *story) {
			s.Run.Steps[1].Expect.Settings = scenario.Unchanged
			slices.Reverse(s.Run.Steps)
		}, verdict: unsure, says: "run that again too"},
		{name: "a miss", change: func(s *story) {
			s.Run.Misses = []evidence.Miss{{Step: "deploy", Node: "n1", Actor: curl, URL: "https://a.test/x"}}
		}, want: []string{"mirror-miss? deploy/n1 curl"}, says: "curl asked for https://a.test/x"},
		{name: "a miss of a mirror", change: func(s *story) {
			s.Scenario.Internet.Mirror = "m"
			s.Run.Misses = []evidence.Miss{{Step: "deploy", Node: "n1", Actor: curl, URL: "https://a.test/x"}}
		}, want: []string{"mirror-miss deploy/n1 curl"}, says: "--record"},
	})
}

func TestWhatCounts(t *testing.T) {
	bypass := []string{"bypass deploy/n1 curl " + outside}
	accept := func(s *story, entry baseline.Entry) {
		entry.Reason = "known"
		s.Baseline = &baseline.Baseline{Accept: []baseline.Entry{entry}}
	}
	with := func(change func(*story)) func(*story) {
		return func(s *story) { s.flow(direct, curl, outside); change(s) }
	}
	tell(t, []tale{
		{name: "off", change: with(func(s *story) { s.Scenario.Rules = map[string]scenario.Severity{"bypass": scenario.Off} })},
		{name: "lowered", change: with(func(s *story) { s.Scenario.Rules = map[string]scenario.Severity{"bypass": scenario.Warning} }),
			want: []string{"bypass? deploy/n1 curl " + outside}},
		{name: "raised", change: func(s *story) {
			s.Scenario.Rules = map[string]scenario.Severity{"no-proxy-style": scenario.Error}
			s.run("", exempting(complete+",n1"))
		}, want: []string{"no-proxy-style deploy/n1 proxy.conf"}},
		{name: "only another rule", change: with(func(s *story) { s.Only = []string{"proxy-leak"} }), says: "other rules have 1 finding"},
		{name: "only this rule, before a failure", change: with(func(s *story) { s.Only = []string{"bypass"}; s.fail(0) }), want: bypass},
		{name: "only a rule whose evidence was not reached", change: with(func(s *story) { s.Only = []string{"proxy-leak"}; s.fail(1) }), verdict: unsure},
		{name: "only a rule that is off", change: with(func(s *story) {
			s.Only, s.Scenario.Rules = []string{"bypass"}, map[string]scenario.Severity{"bypass": scenario.Off}
		}), want: bypass},
		{name: "only no rule", change: with(func(s *story) { s.Only = []string{"bypas"} }), verdict: unsure},
		{name: "accepted", change: with(func(s *story) { accept(s, baseline.Entry{Rule: "bypass", Exe: "curl", Target: "*.example.test:443"}) })},
		{name: "a stale entry", change: with(func(s *story) { accept(s, baseline.Entry{Rule: "bypass", Exe: "wget"}) }),
			want: bypass, says: "no longer applies: bypass, exe wget"},
		{name: "accepted on one node, seen on two", change: with(func(s *story) {
			s.flow(direct, curl, outside).Node = "n2"
			accept(s, baseline.Entry{Rule: "bypass", Node: "n1"})
		}), want: bypass},
	})
}

func TestABaselineHoldsForTheNextRunAndNoFurther(t *testing.T) {
	faulty := func(pid int, exempt string) *story {
		s := newStory()
		actor, busy := getURL, containerd
		actor.PID, actor.Script = pid, strings.Replace(actor.Script, "17.5", strings.Repeat("9", pid), 1)
		busy.Task = strings.Repeat("meanwhile", pid)
		s.flow(direct, actor, outside)
		s.flow(direct, busy, outside)
		s.run("", exempting(exempt))
		return s
	}
	known := &baseline.Baseline{}
	for _, f := range faulty(1, "n1,n2,corp.test").judge().Findings {
		known.Add("story", f, "known")
	}
	next := faulty(2, "n2,n1,corp.test")
	next.Baseline = known
	if report := next.judge(); report.Verdict != evidence.Pass || len(report.Accepted) != 3 || report.Accepted[0].Reason != "known" || len(report.Notes) > 0 {
		t.Errorf("the same faults again: %+v", report)
	}
	worse := faulty(2, "n1,n2")
	worse.Baseline = known
	worse.flow(direct, getURL, "b.test:443")
	if report := worse.judge(); len(report.Findings) != 2 {
		t.Errorf("new faults at the same places: %+v", report.Findings)
	}
}

func TestEveryRuleIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range rulebook.All() {
		if !strings.Contains(string(page), "\n### "+rule.Name+"\n") || !strings.Contains(string(page), "(#"+rule.Name+") | "+rule.Default) {
			t.Errorf("docs/rules.md lacks a section on %s, or a row with its default", rule.Name)
		}
	}
}
