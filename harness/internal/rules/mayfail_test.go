package rules

import (
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestAStepThatMayFail(t *testing.T) {
	probe := func(route evidence.Route, failed string) func(*story) {
		return func(s *story) {
			s.Scenario.Steps = []scenario.Step{{Name: "deploy", Run: "probe", MayFail: scenario.MayFail{Reason: "a known fault"}}}
			s.flow(route, curl, outside)
			s.fail(0, evidence.Failure{Node: failed})
		}
	}
	playbook := func(task string, outcome evidence.Outcome) func(*story) {
		return func(s *story) {
			s.Scenario.Steps = []scenario.Step{{Name: "deploy", Playbook: "site.yml", MayFail: scenario.MayFail{Reason: "a known fault", Task: "Pull *"}}}
			s.fail(0, evidence.Failure{Node: "n1", Task: task})
			s.Run.Steps[0].Outcome = outcome
		}
	}
	tell(t, []tale{
		{name: "a probe on the right route", change: probe(evidence.Proxied, "n1"), says: "which its may_fail allows: a known fault"},
		{name: "a probe on the wrong route", change: probe(evidence.Direct, "n1"), want: []string{"bypass deploy/n1 curl " + outside}},
		{name: "a probe that never connected", change: probe(evidence.Proxied, "n2"), want: []string{"step-failed deploy/n2"}},
		{name: "the named task", change: playbook("Pull images", evidence.Failed), says: "a known fault"},
		{name: "another task", change: playbook("Install", evidence.Failed), want: []string{"step-failed deploy/n1"}},
		{name: "no task", change: playbook("", evidence.Failed), want: []string{"step-failed deploy/n1"}},
		{name: "a timeout", change: playbook("Pull images", evidence.TimedOut), want: []string{"step-failed deploy/n1"}},
	})
}
