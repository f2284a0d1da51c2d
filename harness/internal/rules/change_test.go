package rules

import (
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// baseWith is the base of a change, at which the passing story had these faults.
func baseWith(faults func(*story)) *evidence.Base {
	before := newStory()
	before.AsBase = true
	faults(before)
	base := &evidence.Base{Rev: "main", Complete: true, Ran: true, Findings: map[string]evidence.Finding{}}
	for _, f := range before.judge().Findings {
		base.Findings[KeyOf(f.Identity)] = f
	}
	return base
}

func TestOnlyNewFindingsCount(t *testing.T) {
	bypass := func(s *story) { s.flow(direct, curl, outside) }
	tell(t, []tale{
		{name: "an old finding", change: func(s *story) { bypass(s); s.Run.Base = baseWith(bypass) }},
		{name: "a new one beside it", change: func(s *story) {
			bypass(s)
			s.flow(direct, curl, "b.test:443")
			s.Run.Base = baseWith(bypass)
		}, want: []string{"bypass deploy/n1 curl b.test:443"}},
		{name: "an old one whose program has become a component", change: func(s *story) {
			bypass(s)
			s.component("downloads", scenario.Match{Exe: "curl"}, scenario.Allowed)
			s.Run.Base = baseWith(bypass)
		}},
		{name: "another component is unused", change: func(s *story) {
			s.component("new", scenario.Match{Exe: "wget"}, scenario.Required)
			s.Run.Base = baseWith(func(s *story) { s.component("old", scenario.Match{Exe: "wget"}, scenario.Required) })
		}, want: []string{"proxy-unused /"}},
		{name: "a warning has become an error", change: func(s *story) {
			bypass(s)
			s.Run.Base = baseWith(func(s *story) {
				bypass(s)
				s.Scenario.Rules = map[string]scenario.Severity{"bypass": scenario.Warning}
			})
		}, want: []string{"bypass deploy/n1 curl " + outside}},
		{name: "a step that failed at the base too", change: func(s *story) {
			s.fail(1)
			s.Run.Base = baseWith(func(s *story) { s.fail(1) })
		}, verdict: unsure},
		{name: "killed before the comparison", change: func(s *story) { s.Run.Base = &evidence.Base{Rev: "main"} }, verdict: unsure, says: "not finished"},
		{name: "a finding that came after the comparison", change: func(s *story) {
			bypass(s)
			s.Run.Base = &evidence.Base{Rev: "main", Complete: true}
		}, want: []string{"bypass deploy/n1 curl " + outside}, says: "every finding counts"},
	})
}

func TestAFindingIsFixedOnlyIfTheRunGotFarEnoughToShowIt(t *testing.T) {
	for paused, fixed := range map[bool]int{false: 1, true: 0} {
		s := newStory()
		s.flow(direct, curl, outside)
		s.Run.Paused, s.Run.Base = paused, baseWith(func(s *story) { s.flow(direct, curl, outside); s.flow(direct, curl, "b.test:443") })
		if got := s.judge().Base; len(got.Old) != 1 || got.Old[0].Target != outside || len(got.Fixed) != fixed {
			t.Errorf("paused %v: got %+v", paused, got)
		}
	}
}

func TestAChangedSiteMustBeReached(t *testing.T) {
	reachedSite, idle := siteAt(evidence.TaskSource, "site.yml", 5), siteAt(evidence.TaskSource, "extra.yml", 1)
	version := func(id, digest string) evidence.SiteVersion { return evidence.SiteVersion{ID: id, Digest: digest} }
	with := func(base evidence.Base, more ...func(*story)) func(*story) {
		return func(s *story) {
			s.playbook(0, evidence.Analysis{Sites: []evidence.FoundSite{reachedSite, idle}}, working)
			s.flow(proxied, curl, outside)
			base.Rev, base.Complete = "main", true
			s.Run.Base = &base
			for _, change := range more {
				change(s)
			}
		}
	}
	sites := func(more ...evidence.SiteVersion) evidence.Base {
		return evidence.Base{Sites: append(more, version(reachedSite.ID, "a"))}
	}
	blamed, warned := []string{"site-unreached /"}, []string{"site-unreached? /"}
	tell(t, []tale{
		{name: "unchanged", change: with(sites(version(idle.ID, "a")))},
		{name: "renamed", change: with(sites(version("another name", "a")))},
		{name: "edited", change: with(sites(version(idle.ID, "b"))), want: blamed, says: "through a variable"},
		{name: "added, as a copy of one that is reached", change: with(sites()), want: blamed, says: "Add a step"},
		{name: "edited and reached", change: with(evidence.Base{Sites: []evidence.SiteVersion{version(idle.ID, "a"), version(reachedSite.ID, "b")}})},
		{name: "a new project", change: with(evidence.Base{Sites: []evidence.SiteVersion{}}), want: blamed},
		{name: "reached by another run", change: with(sites(), func(s *story) { s.Run.Base.ReachedElsewhere = []evidence.SiteVersion{version(idle.ID, "a")} })},
		{name: "another version was reached", change: with(sites(), func(s *story) {
			s.Run.Base.ReachedElsewhere = []evidence.SiteVersion{version(idle.ID, "b")}
		}), want: blamed},
		{name: "no change is judged", change: with(sites(), func(s *story) { s.Run.Base = nil })},
		{name: "the base cannot be analysed", change: with(evidence.Base{SitesError: "no Jinja"}), want: warned, says: "no Jinja"},
		{name: "the base's sites were not read", change: with(evidence.Base{}), verdict: unsure, says: "run again with --base"},
	})
}

func TestARunSharesOnlyTheSitesThatItReached(t *testing.T) {
	coverage := func(reached string) *evidence.Coverage {
		var all []evidence.Site
		for _, id := range []string{"a", "b", "c"} {
			site := evidence.Site{ID: id, Why: "its condition was false"}
			if strings.Contains(reached, id) {
				site.Why = ""
			}
			all = append(all, site)
		}
		return new(MergeCoverage(evidence.Coverage{All: all}))
	}
	own := coverage("a")
	if got := ReachedElsewhere(own, []*evidence.Coverage{coverage("ab"), nil, own}); !slices.Equal(got, []evidence.SiteVersion{{ID: "b"}}) {
		t.Errorf("got %v", got)
	}
}
