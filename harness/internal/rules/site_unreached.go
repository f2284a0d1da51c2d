package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// judgeChangedSites is the rule site-unreached. It needs the whole run: in one that stopped early, a site's turn may not have come.
func (j *judge) judgeChangedSites() {
	base := j.Run.Base
	if base == nil || !base.Complete || base.SitesElsewhere || j.incomplete || j.Run.Paused || slices.ContainsFunc(j.steps, (*step).failed) {
		return
	}
	coverage, unknown := j.coverage()
	j.warnOfUnparsedFiles(coverage, base)
	open := UnreachedByAny(coverage, base)
	switch {
	case unknown != "":
		j.warnOfUnknownSites(unknown)
	case len(open)+len(base.Dropped) == 0:
	case base.SitesError != "":
		j.warnOfUnknownSites("the project could not be analysed as it was at the base: " + base.SitesError)
	case base.Sites == nil:
		// The run was made with the rule off, or a rerun has since left a site unreached.
		if j.counts(rulebook.SiteUnreached) {
			j.unreached = append(j.unreached, fmt.Sprintf("the proxy sites of %s were not read, so it is unknown whether the change touched the %s; run again with --base",
				base.Rev, phrase.Count(len(open), "unreached site")))
		}
	default:
		j.reportChangedSites(open, changedSites(coverage.All, base.Sites))
	}
}

// reportChangedSites reports those of the open sites, which no run reached, that the change touched.
func (j *judge) reportChangedSites(open []evidence.Site, changed map[evidence.SiteVersion]string) {
	base := j.Run.Base
	if len(base.Untried) > 0 {
		j.unreached = append(j.unreached, fmt.Sprintf("a changed proxy site was not reached; %s might reach it, but did not run because another run did not pass", phrase.List(base.Untried)))
		return
	}
	exercised, spared := j.exercisedElsewhere(open), 0
	for _, site := range open {
		switch verb := changed[versionOf(site)]; {
		case verb == "":
		case exercised[site.ID]:
			spared++
		default:
			j.reportUnreached(site, verb)
		}
	}
	if spared > 0 {
		j.notes = append(j.notes, fmt.Sprintf("the change reaches %s only through variables that ran at other sites; no run reached those",
			phrase.Count(spared, "further proxy site")))
	}
	for _, place := range base.Dropped {
		site := evidence.Site{Source: place, ID: fmt.Sprintf("%s:%s:%s", place.Kind, place.File, place.Name)}
		site.Why, site.Advice = "it was a proxy site at the base, so the change may have taken its proxy setting away", "Give a step the vars or tags under which this place runs."
		verb := "changed"
		if place.Line == 0 {
			site.Line, verb = 1, "changed or deleted"
		}
		j.reportUnreached(site, verb)
	}
}

// exercisedElsewhere picks, by ID, the open sites of which every changed part is also a part of a site that was reached.
// A site's own text is a part of no other, so these changed only through variables.
func (j *judge) exercisedElsewhere(open []evidence.Site) map[string]bool {
	if j.Run.Base.Parts == nil {
		return nil
	}
	isOpen, known, parts := map[string]bool{}, map[string]bool{}, map[string][]string{}
	for _, site := range open {
		isOpen[site.ID] = true
	}
	for _, part := range j.Run.Base.Parts {
		known[part] = true
	}
	for _, s := range j.steps {
		for _, site := range j.analysisOf(s).Sites {
			parts[site.ID] = site.Parts
			for _, part := range site.Parts {
				known[part] = known[part] || !isOpen[site.ID]
			}
		}
	}
	exercised := map[string]bool{}
	for id := range isOpen {
		exercised[id] = len(parts[id]) > 0 && !slices.ContainsFunc(parts[id], func(part string) bool { return !known[part] })
	}
	return exercised
}

func (j *judge) reportUnreached(site evidence.Site, verb string) {
	id := evidence.Identity{Rule: rulebook.SiteUnreached, Cause: versionOf(site).ID}
	j.found.add(id, stepNode{}, func() evidence.Finding {
		subject := fmt.Sprintf("the %s %q", site.Kind, site.Name)
		if site.Name == "" {
			subject = fmt.Sprintf("the %s in %s", site.Kind, site.File)
		}
		return evidence.Finding{
			Message: fmt.Sprintf("%s was %s, and no run reached it: %s", subject, verb, site.Why),
			Source:  []evidence.Source{site.Source}, Hint: site.Advice,
		}
	})
}

func (j *judge) warnOfUnknownSites(why string) {
	j.found.add(evidence.Identity{Rule: rulebook.SiteUnreached, Cause: "sites-unknown", Minor: true}, stepNode{}, func() evidence.Finding {
		return evidence.Finding{
			Message: "it is unknown whether the proxy sites that the change touched were reached, because " + why,
			Hint:    "Check by hand that the scenario runs the tasks and templates that the change touched.",
		}
	})
}

// warnOfUnparsedFiles reports the files whose sites are unknown, unless they were unknown at the base too.
func (j *judge) warnOfUnparsedFiles(coverage *evidence.Coverage, base *evidence.Base) {
	for _, file := range UnparsedSiteFiles(coverage) {
		if slices.Contains(base.Unread, file) {
			continue
		}
		j.found.add(evidence.Identity{Rule: rulebook.SiteUnreached, Cause: "file-unread", Variant: file, Minor: true}, stepNode{}, func() evidence.Finding {
			return evidence.Finding{
				Message: file + " could not be parsed, so it is unknown whether the change put a proxy site in it that no run reached",
				Hint:    "Repair the file's YAML or Jinja syntax. If it is encrypted, check by hand that the scenario runs it.",
			}
		})
	}
}

// UnparsedSiteFiles lists the playbooks, task files and templates that could not be parsed. coverage may be nil.
// Files of variables are left out: they hold no sites, and are often encrypted.
func UnparsedSiteFiles(coverage *evidence.Coverage) []string {
	if coverage == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(coverage.Unread), func(file string) bool {
		isIn := func(names ...string) bool {
			return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool { return slices.Contains(names, folder) })
		}
		return isIn("defaults", "vars", "group_vars", "host_vars") && !isIn("tasks", "handlers", "templates") && path.Ext(file) != ".j2"
	})
}

// changedSites says what a change did to each site that the base does not have in the same form.
// A site that was only renamed or moved to another file keeps its digest, and is not changed.
func changedSites(sites []evidence.Site, base []evidence.SiteVersion) map[evidence.SiteVersion]string {
	unmatched, known := map[evidence.SiteVersion]int{}, map[string]bool{}
	for _, old := range base {
		unmatched[old]++
		known[old.ID] = true
	}
	var reached, unreached []evidence.Site
	for _, site := range sites {
		switch same := (evidence.SiteVersion{ID: site.ID, Digest: site.Digest}); {
		case unmatched[same] > 0:
			unmatched[same]--
		case site.Why == "":
			reached = append(reached, site)
		default:
			unreached = append(unreached, site)
		}
	}
	gone := map[string]int{}
	for old, count := range unmatched {
		gone[old.Digest] += count
	}
	changed := map[evidence.SiteVersion]string{}
	// Where a site has become two, the unreached one is taken to be the new one, so that it is reported.
	for _, site := range slices.Concat(reached, unreached) {
		switch {
		case gone[site.Digest] > 0:
			gone[site.Digest]--
		case known[site.ID]:
			changed[versionOf(site)] = "changed, directly or through a variable"
		default:
			changed[versionOf(site)] = "added or changed"
		}
	}
	return changed
}

// versionOf identifies a site among those of all projects.
func versionOf(site evidence.Site) evidence.SiteVersion {
	return evidence.SiteVersion{ID: path.Join(site.Project, site.ID), Digest: site.Digest}
}

// UnreachedByAny lists the sites that neither a run nor any other run of the same change reached. coverage may be nil.
func UnreachedByAny(coverage *evidence.Coverage, base *evidence.Base) []evidence.Site {
	if coverage == nil {
		return nil
	}
	elsewhere := map[evidence.SiteVersion]bool{}
	for _, site := range base.ReachedElsewhere {
		elsewhere[site] = true
	}
	return slices.DeleteFunc(slices.Clone(coverage.Unreached), func(site evidence.Site) bool { return elsewhere[versionOf(site)] })
}

// ReachedElsewhere lists the sites that one run did not reach and that another did. Any coverage may be nil.
func ReachedElsewhere(own *evidence.Coverage, others []*evidence.Coverage) (sites []evidence.SiteVersion) {
	if own == nil {
		return nil
	}
	reached := map[evidence.SiteVersion]bool{}
	for _, other := range others {
		if other == nil {
			continue
		}
		for _, site := range other.All {
			reached[versionOf(site)] = reached[versionOf(site)] || site.Why == ""
		}
	}
	for _, site := range own.Unreached {
		if reached[versionOf(site)] {
			sites = append(sites, versionOf(site))
		}
	}
	return sites
}
