package rules

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/missing"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/scenario"
)

func (s *step) failed() bool { return s.Outcome == evidence.Failed || s.Outcome == evidence.TimedOut }

// judgeSteps is the rule step-failed.
func (j *judge) judgeSteps() {
	for _, s := range j.steps {
		if s.failed() {
			j.judgeFailures(s)
		}
	}
}

func (j *judge) judgeFailures(s *step) {
	verb, hint := "failed", "Read the step's log"
	if s.Outcome == evidence.TimedOut {
		verb, hint = "timed out", "Raise the step's timeout if it was only slow. A hang is often a request on the wrong route: read the step's log"
	}
	if s.Log != "" {
		hint += ", " + s.Log
	}
	failures := s.Failures
	if len(failures) == 0 {
		failures = []evidence.Failure{{}}
	}
	for _, failure := range failures {
		if j.standInFailed(s, failure) {
			continue // judgeStandIns leaves a gap
		}
		actor := evidence.Actor{Task: failure.Task, Role: failure.Role}
		id := evidence.Identity{Rule: rulebook.StepFailed, Actor: actor, Cause: string(s.Outcome), Step: s.Name, Variant: failure.Reason}
		j.found.add(id, stepNode{s.Name, failure.Node}, func() evidence.Finding {
			message := fmt.Sprintf("step %q %s", s.Name, verb)
			if failure.Task != "" {
				message += ` in task "` + failure.Task + `"`
			}
			if failure.Reason != "" {
				message += ": " + failure.Reason
			}
			return evidence.Finding{Message: message, Actor: actor, Detail: failure.Output, Hint: hint + "."}
		})
	}
}

// judgeMisses is the rule mirror-miss.
func (j *judge) judgeMisses() {
	mirrored := j.Scenario.Internet.Mirror != ""
	for _, miss := range j.Run.Misses {
		actor := component.Stable(miss.Actor)
		id := evidence.Identity{Rule: rulebook.MirrorMiss, Minor: !mirrored, Actor: actor, Cause: miss.URL}
		j.found.add(id, stepNode{miss.Step, miss.Node}, func() evidence.Finding {
			entry, _ := missing.Line(missing.For([]evidence.Miss{miss})) // a URL can always be written
			source, hint := "the fake internet", "Add it to the scenario, as in "+entry
			if mirrored {
				source, hint = "the mirror", "Run once with --record to fetch it into the mirror, or add it to the scenario, as in "+entry
			}
			return evidence.Finding{
				Message: fmt.Sprintf("%s asked for %s, which %s does not have", component.Name(actor), miss.URL, source),
				Actor:   actor, Hint: hint,
			}
		})
	}
}

// savedGaps lists the gaps that the run itself recorded. The first release saved only their messages.
func savedGaps(run evidence.Run) []evidence.Gap {
	gaps := slices.Clone(run.GapDetails)
	for _, message := range run.Gaps {
		if !slices.Contains(messagesOf(run.GapDetails), message) {
			gaps = append(gaps, evidence.Gap{Kind: evidence.GapIncomplete, Message: message})
		}
	}
	return gaps
}

// checkCompleteness finds the evidence that should exist and does not.
func (j *judge) checkCompleteness() {
	j.gaps = append(savedGaps(j.Run), j.gaps...)
	for _, s := range j.steps {
		j.checkExpectationEvidence(s)
		if !s.failed() && !s.Outcome.Successful() {
			j.gap("step %q was interrupted", s.Name)
		}
	}
	if !j.Run.Complete && len(j.Run.Gaps) == 0 {
		j.gap("the run did not finish, so its evidence is incomplete")
	}
	if len(j.steps) == 0 && len(j.gaps) == 0 {
		j.gap("no step ran")
	}
	if len(j.steps) > 0 && len(j.steps[len(j.steps)-1].nodes) == 0 {
		j.gap("the run names no node")
	}
	for _, s := range j.steps {
		var unread []string
		for _, node := range s.nodes {
			if j.states[stepNode{s.Name, node.Name}] == nil {
				unread = append(unread, node.Name)
			}
		}
		if len(unread) > 0 && s.Outcome != evidence.Interrupted {
			j.gap("the settings of %s were not read after step %q", phrase.List(unread), s.Name)
		}
	}

	var skipped []string
	for _, planned := range j.Scenario.Steps {
		if j.byName[planned.Name] == nil {
			skipped = append(skipped, fmt.Sprintf("%q", planned.Name))
		}
	}
	failed := slices.IndexFunc(j.steps, (*step).failed)
	switch {
	case failed >= 0 && len(skipped) > 0:
		j.unreached = append(j.unreached, fmt.Sprintf("step %q failed, so %s never ran", j.steps[failed].Name, phrase.List(skipped)))
	case len(skipped) > 0 && j.Run.Paused:
		j.notes = append(j.notes, fmt.Sprintf("the run is paused before %s", phrase.List(skipped)))
	case len(skipped) > 0 && len(j.gaps) == 0:
		j.gap("%s never ran", phrase.List(skipped))
	}
}

// judgeUnused is the rule proxy-unused. It needs the whole run: in one that stopped early, a component's turn may not have come.
func (j *judge) judgeUnused() {
	if j.incomplete {
		return
	}
	if j.Run.Paused && slices.ContainsFunc(j.Scenario.Steps, func(s scenario.Step) bool { return j.byName[s.Name] == nil }) {
		if slices.Contains(j.Only, rulebook.ProxyUnused) {
			j.unreached = append(j.unreached, "the run paused before "+rulebook.ProxyUnused+" could be judged")
		}
		return
	}
	judged := map[string]bool{}
	for _, c := range j.Scenario.Components {
		if c.Proxy != scenario.Required || j.usedProxy[c.Name] || judged[c.Name] {
			continue
		}
		judged[c.Name] = true
		if slices.ContainsFunc(j.steps, (*step).failed) {
			if j.counts(rulebook.ProxyUnused) {
				j.unreached = append(j.unreached, fmt.Sprintf("a step failed before the required component %q used the proxy", c.Name))
			}
			continue
		}
		j.found.add(evidence.Identity{Rule: rulebook.ProxyUnused, Component: c.Name}, stepNode{}, func() evidence.Finding {
			f := evidence.Finding{
				Message: fmt.Sprintf("the required component %q never used the proxy", c.Name),
				Hint:    "Give it the proxy, add a step that makes it fetch something, or correct its match. The first component that matches a process takes it.",
			}
			if c.Match.File != "" {
				f.Detail = "It is matched by file, and traffic has no file. Add an entry of the same name that matches its unit, exe or pod."
			}
			return f
		})
	}
}

// read visits what a file of evidence holds, and leaves a gap if that is not what the run recorded.
func read[T any](j *judge, noun string, seq iter.Seq2[T, error], recorded int, visit func(*T) error) {
	var first error
	var value T
	total, bad := 0, 0
	if seq != nil {
		for next, err := range seq {
			if value = next; err == nil {
				err = visit(&value)
			}
			if total++; err != nil {
				bad, first = bad+1, cmp.Or(first, err)
			}
		}
	}
	switch {
	case bad > 0:
		j.gap("%s could not be read: %v", phrase.Count(bad, noun), first)
	case total < recorded:
		j.gap("the run recorded %s, but its folder holds %d", phrase.Count(recorded, noun), total)
	case total > recorded && j.Run.Complete:
		// Nothing is missing: a lab that is still up goes on recording after its run was saved.
		j.notes = append(j.notes, fmt.Sprintf("also judged: %s added after the run was saved", phrase.Count(total-recorded, noun)))
	}
}
