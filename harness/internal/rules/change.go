package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
)

// KeyOf is what a finding is compared by between a change and its base. It leaves the component out where
// the finding has another subject, so that naming or renaming a component does not make old findings new.
func KeyOf(id evidence.Identity) string {
	if id.Actor != (evidence.Actor{}) || id.File != "" {
		id.Component = ""
	}
	return id.Fingerprint()
}

// isOld reports whether the run's base has a finding too. One that was only a warning there is not the same error.
func (j *judge) isOld(f *evidence.Finding) bool {
	if j.Run.Base == nil {
		return false
	}
	before, found := j.Run.Base.Findings[KeyOf(f.Identity)]
	return found && (isError(before) || !isError(*f))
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
	for _, f := range all {
		delete(gone, KeyOf(f.Identity))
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
