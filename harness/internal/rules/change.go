package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// KeyOf is what a finding is compared by between a change and its base. It leaves the component out where
// the finding has another subject, so that naming or renaming a component does not make old findings new.
func KeyOf(id evidence.Identity) string {
	if id.Actor != (evidence.Actor{}) || id.File != "" {
		id.Component = ""
	}
	return id.Fingerprint()
}

// hasListAsCause reports whether a rule gathers its cause from all repeats, with addCauses.
func hasListAsCause(rule string) bool {
	return rule == rulebook.NoProxyIncomplete || rule == rulebook.ProxyLeak || rule == rulebook.NoProxyStyle
}

// subjectKey is KeyOf without a cause that is a list, so it stays the same when a finding grows or shrinks.
func subjectKey(id evidence.Identity) string {
	if hasListAsCause(id.Rule) {
		id.Cause = ""
	}
	return KeyOf(id)
}

// extentOf lists all that was folded into a finding: its variables, the items of its cause and, for a script's connection, its steps.
// Where the base had the same lab, its nodes count too, and the steps of every finding that is tied to its step.
func (b baseFindings) extentOf(f *evidence.Finding) []string {
	id, extent := f.Identity, slices.Clone(f.Variables)
	if hasListAsCause(id.Rule) {
		extent = include(extent, strings.Split(id.Cause, ",")...)
	}
	// Only the step tells two commands of scripts apart. A service or a pod connects in whichever step happens to be running.
	inAnyStep := id.Target != "" && (id.Unit != "" || id.Pod != "")
	if !inAnyStep && (b.sameLab || id.Target != "" && id.Task == "") {
		for _, step := range include(slices.Clone(f.Steps), f.Step) {
			extent = append(extent, fmt.Sprintf("step %q", step))
		}
	}
	if b.sameLab {
		for _, node := range include(slices.Clone(f.Nodes), f.Node) {
			extent = append(extent, "node "+node)
		}
	}
	return extent
}

// beyond lists what a finding covers and another does not.
func (b baseFindings) beyond(f, other *evidence.Finding) []string {
	covered := b.extentOf(other)
	return slices.DeleteFunc(b.extentOf(f), func(part string) bool { return slices.Contains(covered, part) })
}

// baseFindings has the findings of a base by subjectKey.
type baseFindings struct {
	bySubject map[string][]evidence.Finding
	sameLab   bool
}

func indexBase(base *evidence.Base) baseFindings {
	if base == nil {
		return baseFindings{}
	}
	index := baseFindings{bySubject: map[string][]evidence.Finding{}, sameLab: base.SameLab}
	for _, key := range slices.Sorted(maps.Keys(base.Findings)) {
		subject := subjectKey(base.Findings[key].Identity)
		index.bySubject[subject] = append(index.bySubject[subject], base.Findings[key])
	}
	return index
}

func (b baseFindings) like(f *evidence.Finding) []evidence.Finding {
	if len(b.bySubject) == 0 {
		return nil
	}
	return b.bySubject[subjectKey(f.Identity)]
}

// isOld reports whether a finding of the base covered all that f covers. One that was only a warning there is not the same error.
func (b baseFindings) isOld(f *evidence.Finding) bool {
	return slices.ContainsFunc(b.like(f), func(before evidence.Finding) bool {
		return (isError(before) || !isError(*f)) && len(b.beyond(f, &before)) == 0
	})
}

// explainGrowth says what a change added to a finding of the base, since the message may describe only the old part.
func (b baseFindings) explainGrowth(f *evidence.Finding) {
	if like := b.like(f); len(like) > 0 {
		if added := b.beyond(f, &like[0]); len(added) > 0 {
			f.Detail = phrase.Join("\n", f.Detail, fmt.Sprintf("The base has this finding too, but not for %s.", phrase.List(added)))
		}
	}
}

// checkBase leaves a gap in a run that was stopped before it was compared with its base.
func (j *judge) checkBase() {
	if base := j.Run.Base; base != nil && !base.Complete {
		j.gap("the comparison with %s was not finished", base.Rev)
	}
}

// compareWithBase completes a report whose old findings have been set apart. all has every finding of the run.
// whole says that the run got to its end: otherwise a finding that it lacks may only not have been reached.
func (j *judge) compareWithBase(report *evidence.Report, all []*evidence.Finding, old []evidence.Finding, whole bool) {
	base := j.Run.Base
	if base == nil {
		return
	}
	report.Notes = append(report.Notes, base.Notes...)
	if base.CountsAll {
		return
	}
	report.Base = &evidence.Comparison{Rev: base.Rev, Commit: base.Commit, Old: old}
	if !base.Ran && len(base.Notes) == 0 && slices.ContainsFunc(report.Findings, func(f evidence.Finding) bool { return f.Rule != rulebook.SiteUnreached }) {
		report.Notes = append(report.Notes, fmt.Sprintf("the project was not run as it was at %s, so every finding counts", base.Rev))
	}
	if !whole {
		return
	}
	gone := maps.Clone(base.Findings)
	index := indexBase(base)
	for _, f := range all {
		delete(gone, KeyOf(f.Identity))
		// A finding is not fixed while a part of it is left.
		for _, before := range index.like(f) {
			if len(index.beyond(f, &before)) < len(index.extentOf(f)) {
				delete(gone, KeyOf(before.Identity))
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(gone)) {
		if j.counts(gone[key].Rule) {
			report.Base.Fixed = append(report.Base.Fixed, gone[key])
		}
	}
	slices.SortStableFunc(report.Base.Fixed, func(a, b evidence.Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message))
	})
}
