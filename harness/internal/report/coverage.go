package report

import (
	"fmt"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

// maxListedSites is how many unreached sites report.html and junit.xml list.
const maxListedSites = 1000

// coverageSummary is the part of a verdict line that says how much was tested. It is "" for a run with no playbook.
func coverageSummary(r evidence.Report) string {
	switch {
	case r.Coverage != nil:
		return fmt.Sprintf("reached %d of %d proxy sites", r.Coverage.Reached, r.Coverage.Sites)
	case r.CoverageUnknown != "":
		return "coverage is unknown"
	}
	return ""
}

// coverageLimits says why coverage is unknown, or which files it leaves out.
func coverageLimits(r evidence.Report) []string {
	switch {
	case r.Coverage != nil && len(r.Coverage.Unread) > 0:
		return []string{"coverage does not count the proxy sites of these files, which could not be parsed: " + phrase.List(r.Coverage.Unread)}
	case r.Coverage == nil && r.CoverageUnknown != "":
		return []string{"coverage is unknown: " + r.CoverageUnknown}
	}
	return nil
}

// notesOf is the report's notes as every format shows them.
func notesOf(r evidence.Report) []string { return append(shown(r.Notes), shown(coverageLimits(r))...) }

// site is a proxy site that was not reached, put into words.
type site struct {
	source
	Why, Advice string
}

// unreachedSites describes at most limit of the sites that were not reached, and says how many it left out.
func unreachedSites(r evidence.Report, limit int, limits sizeLimits) (sites []site, leftOut int) {
	if r.Coverage == nil {
		return nil, 0
	}
	all := r.Coverage.Unreached
	for _, s := range all[:min(len(all), limit)] {
		sites = append(sites, site{describeSource(s.Source, limits), plain.Visible(head(s.Why, limits.sentence)), plain.Visible(head(s.Advice, limits.sentence))})
	}
	return sites, len(all) - len(sites)
}

// unreachedLines is unreachedSites for the formats that are plain text.
func unreachedLines(r evidence.Report, limit int) []string {
	sites, leftOut := unreachedSites(r, limit, brief)
	var out []string
	for _, s := range sites {
		out = append(out, phrase.Join(": ", s.String(), s.Why))
	}
	if leftOut > 0 {
		out = append(out, count(leftOut, "more site")+", which the report lists")
	}
	return out
}
