package report

import (
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

// baseOf returns the comparison with the base, which is empty for a run without --base.
func baseOf(r evidence.Report) evidence.Comparison {
	if r.Base == nil {
		return evidence.Comparison{}
	}
	return *r.Base
}

func baseName(base evidence.Comparison) string {
	const shortCommit = 12
	return plain.Visible(phrase.Join(" ", "the merge base with", base.Rev, bracketed(base.Commit[:min(len(base.Commit), shortCommit)])))
}

// oneLineEach lists findings that do not count.
func oneLineEach(findings []evidence.Finding) []string {
	var out []string
	for _, f := range findings[:min(len(findings), maxShown)] {
		d := describe(f, brief)
		out = append(out, phrase.Join(": ", d.place(), d.Rule, d.Message))
	}
	if more := omitted(findings); more != "" {
		out = append(out, more)
	}
	return out
}
