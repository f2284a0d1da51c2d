package rules

import (
	"fmt"
	"slices"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// excuseFailures finds the steps that failed as their may_fail foresees. Each then counts as stopped on purpose, so
// that every rule judges what it left. opened has the steps and nodes that opened a connection.
func (j *judge) excuseFailures(opened map[stepNode]bool) {
	for _, planned := range j.Scenario.Steps {
		s := j.byName[planned.Name]
		if planned.MayFail == (scenario.MayFail{}) || s == nil || s.Outcome != evidence.Failed || len(s.Failures) == 0 {
			continue
		}
		unforeseen := func(failure evidence.Failure) bool {
			if planned.Playbook != "" {
				return failure.Task == "" || !glob.Match(planned.MayFail.Task, failure.Task)
			}
			// A probe that never connected has tested nothing.
			return !opened[stepNode{s.Name, failure.Node}]
		}
		if slices.ContainsFunc(s.Failures, unforeseen) {
			continue
		}
		j.notes = append(j.notes, fmt.Sprintf("step %q failed on %s (%s), which its may_fail allows: %s",
			s.Name, s.Failures[0].Node, s.Failures[0].Reason, planned.MayFail.Reason))
		s.Outcome, s.Failures = evidence.Stopped, nil
	}
}
