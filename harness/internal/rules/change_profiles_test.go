package rules

import (
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
)

func TestInTheSameLabAnOldFindingHidesNoFurtherNodeOrStep(t *testing.T) {
	bypass := func(actor evidence.Actor, places ...stepNode) func(*story) {
		return func(s *story) {
			for _, place := range places {
				flow := s.flow(direct, actor, outside)
				flow.Step, flow.Node = place.step, place.node
			}
		}
	}
	first, otherNode, otherStep := stepNode{"deploy", "n1"}, stepNode{"deploy", "n2"}, stepNode{"upgrade", "n1"}
	for name, row := range map[string]struct {
		base, head func(*story)
		counts     int
	}{
		"the same":                    {bypass(getURL, first, otherNode), bypass(getURL, first, otherNode), 0},
		"a task on one more node":     {bypass(getURL, first), bypass(getURL, first, otherNode), 1},
		"a task in one more step":     {bypass(getURL, first), bypass(getURL, first, otherStep), 1},
		"a task on fewer nodes":       {bypass(getURL, first, otherNode), bypass(getURL, otherNode), 0},
		"a service on one more node":  {bypass(containerd, first), bypass(containerd, first, otherNode), 1},
		"a service in a further step": {bypass(containerd, first), bypass(containerd, first, otherStep), 0},
	} {
		s := newStory()
		row.head(s)
		s.Run.Base = baseWith(row.base)
		s.Run.Base.SameLab = true
		if got := s.judge(); len(got.Findings) != row.counts || len(got.Base.Fixed) != 0 {
			t.Errorf("%s: %d findings count and %d are fixed, want %d and 0", name, len(got.Findings), len(got.Base.Fixed), row.counts)
		}
	}
}

func TestSitesAmongSeveralRunsOfOneProject(t *testing.T) {
	reachedSite, idle := siteAt(evidence.TaskSource, "site.yml", 5), siteAt(evidence.TaskSource, "extra.yml", 1)
	reachedSite.Parts, idle.Parts = []string{"own 1", "shared"}, []string{"own 2", "shared", "rare"}
	// Both sites have changed, and the base had these of their parts.
	with := func(parts []string, more ...func(*evidence.Base)) func(*story) {
		return func(s *story) {
			s.playbook(0, evidence.Analysis{Sites: []evidence.FoundSite{reachedSite, idle}}, working)
			s.flow(proxied, curl, outside)
			s.Run.Base = &evidence.Base{Rev: "main", Complete: true, Parts: parts, Sites: []evidence.SiteVersion{{ID: reachedSite.ID, Digest: "b"}, {ID: idle.ID, Digest: "b"}}}
			for _, change := range more {
				change(s.Run.Base)
			}
		}
	}
	sharedChanged, blamed := []string{"own 1", "own 2", "rare"}, []string{"site-unreached /"}
	tell(t, []tale{
		{name: "a variable that ran at another site", change: with(sharedChanged), says: "only through variables"},
		{name: "the same where each site must be reached", change: with(nil), want: blamed},
		{name: "a variable that ran nowhere", change: with([]string{"own 1", "own 2"}), want: blamed},
		{name: "the site's own text too", change: with([]string{"own 1", "rare"}), want: blamed},
		{name: "another run reports the sites", change: with(nil, func(b *evidence.Base) { b.SitesElsewhere = true })},
		{name: "a run that might reach it was left out", change: with(nil, func(b *evidence.Base) { b.Untried = []string{"docker"} }), verdict: unsure, says: "docker might"},
		{name: "a site is one no more", change: with(sharedChanged, func(b *evidence.Base) { b.Dropped = []evidence.Source{idle.Source} }), want: blamed, says: "was a proxy site"},
	})
}
