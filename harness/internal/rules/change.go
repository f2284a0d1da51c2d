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
func extentOf(f *evidence.Finding) []string {
	id, extent := f.Identity, slices.Clone(f.Variables)
	if hasListAsCause(id.Rule) {
		extent = include(extent, strings.Split(id.Cause, ",")...)
	}
	// Only the step tells two commands of scripts apart. A service or a pod connects in whichever step happens to be running.
	if id.Target != "" && id.Task == "" && id.Unit == "" && id.Pod == "" {
		for _, step := range include(slices.Clone(f.Steps), f.Step) {
			extent = append(extent, fmt.Sprintf("step %q", step))
		}
	}
	return extent
}

// beyond lists what a finding covers and another does not.
func beyond(f, other *evidence.Finding) []string {
	covered := extentOf(other)
	return slices.DeleteFunc(extentOf(f), func(part string) bool { return slices.Contains(covered, part) })
}

// baseFindings has the findings of a base by subjectKey.
type baseFindings map[string][]evidence.Finding

func indexBase(base *evidence.Base) baseFindings {
	if base == nil {
		return nil
	}
	index := baseFindings{}
	for _, key := range slices.Sorted(maps.Keys(base.Findings)) {
		subject := subjectKey(base.Findings[key].Identity)
		index[subject] = append(index[subject], base.Findings[key])
	}
	return index
}

func (b baseFindings) like(f *evidence.Finding) []evidence.Finding {
	if len(b) == 0 {
		return nil
	}
	return b[subjectKey(f.Identity)]
}

// isOld reports whether a finding of the base covered all that f covers. One that was only a warning there is not the same error.
func (b baseFindings) isOld(f *evidence.Finding) bool {
	return slices.ContainsFunc(b.like(f), func(before evidence.Finding) bool {
		return (isError(before) || !isError(*f)) && len(beyond(f, &before)) == 0
	})
}

// explainGrowth says what a change added to a finding of the base, since the message may describe only the old part.
func (b baseFindings) explainGrowth(f *evidence.Finding) {
	if like := b.like(f); len(like) > 0 {
		if added := beyond(f, &like[0]); len(added) > 0 {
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
	report.Base = &evidence.Comparison{Rev: base.Rev, Commit: base.Commit, Old: old}
	report.Notes = append(report.Notes, base.Notes...)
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
			if len(beyond(f, &before)) < len(extentOf(f)) {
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
