package rules

import (
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestPendingWork(t *testing.T) {
	leave := func(s *story, step int, kind evidence.PendingKind) {
		s.Run.Steps[step].Pending = []evidence.Pending{{Node: "n2", Kind: kind, Actor: evidence.Actor{Unit: "sync.service"}, Timer: "sync.timer"}}
	}
	warned := []string{"work-pending? upgrade/n2"}
	tell(t, []tale{
		{name: "a job", change: func(s *story) { leave(s, 1, evidence.PendingJob) }, want: warned, verdict: evidence.Inconclusive, says: "sync.service on n2"},
		{name: "a job, with the rule off", change: func(s *story) {
			leave(s, 1, evidence.PendingJob)
			s.Scenario.Rules = map[string]scenario.Severity{"work-pending": scenario.Off}
		}},
		{name: "a job that a later step saw through", change: func(s *story) { leave(s, 0, evidence.PendingJob) }},
		{name: "a timer", change: func(s *story) { leave(s, 1, evidence.PendingTimer) }, want: warned, says: "sync.timer"},
		{name: "a restart loop", change: func(s *story) { leave(s, 1, evidence.PendingRestart) }, want: warned, says: "restarted"},
	})
}
