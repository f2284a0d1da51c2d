package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rules/baseline"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Counts reports whether a rule's findings are wanted. Asking for a rule by name in only turns it back on.
func Counts(sc *scenario.Scenario, only []string, rule string) bool {
	if len(only) > 0 {
		return slices.Contains(only, rule)
	}
	return sc.Rules[rule] != scenario.Off
}

func (j *judge) counts(rule string) bool { return Counts(j.Scenario, j.Only, rule) }

// report decides which findings count, and gives the verdict. No other code sets a verdict.
func (j *judge) report() evidence.Report {
	report := evidence.Report{Version: evidence.Version, Scenario: j.Scenario.Name, Findings: []evidence.Finding{}, Reproduce: j.Run.Command}
	report.Coverage, report.CoverageUnknown = j.coverage()
	var entries []baseline.Entry
	if j.Baseline != nil {
		entries = j.Baseline.Accept
	}
	applied := make([]bool, len(entries))
	index, others := j.Baseline.Index(), 0
	all := j.found.sorted(j.Scenario.Rules)
	var old []evidence.Finding
	before := indexBase(j.Run.Base)
	for _, f := range all {
		if j.Run.Base == nil && !j.AsBase {
			f.Variables = nil
		}
		f.Source = j.sourcesOf(f)
		for _, i := range index.Accepting(j.Scenario.Name, *f) {
			applied[i], f.Reason = true, cmp.Or(f.Reason, entries[i].Reason)
		}
		if f.Reason == "" {
			j.checkUnread(f)
		}
		switch {
		case !j.counts(f.Rule):
			others++
		case f.Reason != "":
			report.Accepted = append(report.Accepted, *f)
		case before.isOld(f):
			old = append(old, *f)
		default:
			before.explainGrowth(f)
			report.Findings = append(report.Findings, *f)
		}
	}
	j.checkBase()
	for _, trouble := range j.Trouble {
		j.addGap(evidence.Gap{Kind: evidence.GapNotRecorded, Message: trouble.Error()})
	}

	stoppedEarly := j.stoppedEarly()
	report.Verdict, report.GapDetails = evidence.Pass, j.gaps
	switch {
	case slices.ContainsFunc(report.Findings, isError):
		report.Verdict = evidence.Fail
	case len(j.gaps)+len(stoppedEarly) > 0:
		report.Verdict, report.GapDetails = evidence.Inconclusive, slices.Concat(j.gaps, stoppedEarly)
	}
	report.Gaps = messagesOf(report.GapDetails)

	report.Notes = slices.Concat(j.Scenario.Notes, j.notes)
	if len(j.Only) > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf("judged by %s only; other rules have %s",
			phrase.List(j.Only), phrase.Count(others, "finding")))
	}
	// In a run that was cut short, a known finding may only not have been reached.
	whole := len(j.gaps)+len(stoppedEarly) == 0 && !j.Run.Paused
	j.compareWithBase(&report, all, old, whole)
	if whole {
		for i, entry := range entries {
			if !applied[i] && entry.AppliesTo(j.Scenario.Name) && j.counts(entry.Rule) {
				report.Notes = append(report.Notes, "a baseline entry no longer applies: "+entry.String())
			}
		}
	}
	return report
}

func isError(f evidence.Finding) bool { return f.Severity == scenario.Error }

// stoppedEarly lists the evidence that is missing because the run did not get to its end.
// A failed step is among it whatever becomes of its finding, since any crash would otherwise pass with nothing deployed.
func (j *judge) stoppedEarly() (gaps []evidence.Gap) {
	for _, s := range j.steps {
		if s.failed() {
			gaps = append(gaps, evidence.Gap{
				Kind: evidence.GapStepFailed, Step: s.Name,
				Message: fmt.Sprintf("step %q failed, so what the rest of it would have done is unknown", s.Name),
			})
		}
	}
	for _, message := range j.unreached {
		gaps = append(gaps, evidence.Gap{Kind: evidence.GapNotReached, Message: message})
	}
	return gaps
}

func messagesOf(gaps []evidence.Gap) (messages []string) {
	for _, gap := range gaps {
		messages = append(messages, gap.Message)
	}
	return messages
}

// LacksEvidence reports whether a run is missing more than the rest of a step that failed.
// A run with such a step never passes, but a test that expects the failure can still ask what happened up to it.
func LacksEvidence(r evidence.Report) bool {
	if len(r.GapDetails) == 0 {
		return len(r.Gaps) > 0 || r.Verdict == evidence.Inconclusive
	}
	return slices.ContainsFunc(r.GapDetails, func(gap evidence.Gap) bool { return gap.Kind != evidence.GapStepFailed })
}
