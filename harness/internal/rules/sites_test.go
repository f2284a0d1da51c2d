package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
)

func siteAt(kind evidence.SourceKind, file string, line int) evidence.FoundSite {
	return evidence.FoundSite{Site: evidence.Site{
		Source: evidence.Source{Kind: kind, Location: position(file, line).Location}, ID: fmt.Sprint(file, line), Digest: "a",
	}}
}

func TestWhyASiteWasNotReached(t *testing.T) {
	with := func(site evidence.FoundSite, change func(*evidence.FoundSite)) evidence.FoundSite {
		change(&site)
		return site
	}
	task, play := siteAt(evidence.TaskSource, "site.yml", 5), siteAt(evidence.PlaySource, "site.yml", 1)
	other := siteAt(evidence.TaskSource, "site.yml", 9)
	template := with(siteAt(evidence.TemplateSource, "a.j2", 1), func(s *evidence.FoundSite) { s.RenderedBy = []evidence.Position{working.Position} })
	inBlock := evidence.Task{Position: position("other.yml", 1), Within: []evidence.Position{working.Position}}
	for name, c := range map[string]struct {
		site   evidence.FoundSite
		tasks  []evidence.Task
		change func(*evidence.Step)
		want   reason
	}{
		"a task ran":                     {task, []evidence.Task{working}, nil, reached},
		"on one host of two":             {task, []evidence.Task{working, skippedTask}, nil, reached},
		"it was skipped":                 {task, []evidence.Task{skippedTask}, nil, conditionFalse},
		"its neighbour on the line ran":  {with(task, func(s *evidence.FoundSite) { s.Column = 40 }), []evidence.Task{working}, nil, playEnded},
		"a task of the block ran":        {task, []evidence.Task{inBlock}, nil, reached},
		"a task of the play ran":         {play, []evidence.Task{working}, nil, reached},
		"the play only gathered facts":   {play, []evidence.Task{gathering, skippedTask}, nil, conditionFalse},
		"a file that nothing includes":   {siteAt(evidence.TaskSource, "extra.yml", 1), []evidence.Task{working}, nil, neverIncluded},
		"a handler":                      {with(other, func(s *evidence.FoundSite) { s.Handler = true }), []evidence.Task{working}, nil, notNotified},
		"a rescue":                       {with(other, func(s *evidence.FoundSite) { s.Rescue = true }), []evidence.Task{working}, nil, notRescued},
		"a template was rendered":        {template, []evidence.Task{{Read: []string{"a.j2"}}}, nil, reached},
		"the template's task is skipped": {template, []evidence.Task{skippedTask}, nil, conditionFalse},
		"it rendered another template":   {template, []evidence.Task{working}, nil, neverRendered},
		"tags":                           {other, []evidence.Task{working}, func(s *evidence.Step) { s.Playbook.Filtered = true }, leftOutByTags},
		"until":                          {other, []evidence.Task{working}, func(s *evidence.Step) { s.Outcome = evidence.Stopped }, endedEarly},
		"a later play has no host": {with(other, func(s *evidence.FoundSite) { s.PlayLine = 7 }), []evidence.Task{working}, func(s *evidence.Step) {
			s.Playbook.Plays = append(s.Playbook.Plays, evidence.Play{Position: position("site.yml", 7), Files: []string{"site.yml"}})
		}, noHost},
	} {
		s := newStory()
		s.playbook(0, evidence.Analysis{Sites: []evidence.FoundSite{c.site}}, c.tasks...)
		if c.change != nil {
			c.change(&s.Run.Steps[0])
		}
		got := s.judge().Coverage
		if got.Sites != 1 || got.Reached+len(got.Unreached) != 1 || got.All[0].Why != reasonTexts[c.want].why || (got.Reached == 1) != (c.want == reached) {
			t.Errorf("%s: got %+v, want %q", name, got, reasonTexts[c.want].why)
		}
	}
}

func TestStepsShareTheirCoverage(t *testing.T) {
	site := siteAt(evidence.TaskSource, "site.yml", 5)
	edited := site
	edited.Digest = "b"
	s := newStory()
	s.playbook(0, evidence.Analysis{Sites: []evidence.FoundSite{site}}, working)
	s.playbook(1, evidence.Analysis{Sites: []evidence.FoundSite{site}}, skippedTask)
	if got := s.judge().Coverage; got.Sites != 1 || got.Reached != 1 {
		t.Errorf("a site that one step reached gives %+v", got)
	}

	s = newStory()
	s.playbook(0, evidence.Analysis{Sites: []evidence.FoundSite{site}}, working)
	s.playbook(1, evidence.Analysis{Sites: []evidence.FoundSite{edited}}, skippedTask)
	if got := s.judge().Coverage; got.Sites != 2 || got.Reached != 1 {
		t.Errorf("a site that was reached only in its old form gives %+v", got)
	}
}

func TestUnknownCoverageLeavesTheVerdict(t *testing.T) {
	for says, change := range map[string]func(*story){
		"":               func(*story) {},
		"did not record": func(s *story) { s.Scenario.Steps[0].Playbook = "site.yml" },
		"out of memory":  func(s *story) { s.playbook(0, evidence.Analysis{Error: "out of memory"}, working) },
		"not analysed":   func(s *story) { s.playbook(0, noAnalysis, working).Analysed = "" },
	} {
		s := newStory()
		change(s)
		got := s.judge()
		if got.Verdict != evidence.Pass || got.Coverage != nil || !strings.Contains(got.CoverageUnknown, says) || says == "" && got.CoverageUnknown != "" {
			t.Errorf("want a pass whose coverage is unknown with %q, got %+v", says, got)
		}
	}
}
