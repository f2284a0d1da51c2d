package rules

import (
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestAFindingIsOldOnlyIfTheBaseCoveredAllOfIt(t *testing.T) {
	bypass := func(actor evidence.Actor, steps ...string) func(*story) {
		return func(s *story) {
			for _, step := range steps {
				s.flow(direct, actor, outside).Step = step
			}
		}
	}
	rejected := func(pairs ...string) func(*story) {
		return func(s *story) {
			h := inFile(evidence.UnitFiles, dropIn, pairs...)
			for i := range h.Settings {
				h.Settings[i].Rejected = "it is outside a section"
			}
			s.hold("", h)
		}
	}
	service := func(http, https string) func(*story) {
		return func(s *story) { s.run("", runtimeWith("HTTP_PROXY="+http, "HTTPS_PROXY="+https, sound[2])) }
	}
	exempt := func(list string) func(*story) { return func(s *story) { s.run("", exempting(list)) } }
	leak := func(pairs ...string) func(*story) {
		return func(s *story) {
			s.component("control-plane", scenario.Match{File: manifest}, scenario.Forbidden)
			s.hold("", inFile(evidence.Manifest, manifest, pairs...))
		}
	}
	malformed := func(pairs ...string) func(*story) {
		return func(s *story) { s.run("", runtimeWith(append(pairs, sound[0])...)) }
	}
	const list = "=['n1', 'n2']"
	const broken = "{{ proxy }}"
	for _, row := range []struct {
		name          string
		base, head    func(*story)
		counts, fixed int
	}{
		{"a script in one more step", bypass(curl, "deploy"), bypass(curl, "deploy", "upgrade"), 1, 0},
		{"a script in another step", bypass(curl, "deploy"), bypass(curl, "upgrade"), 1, 0},
		{"a script in fewer steps", bypass(curl, "deploy", "upgrade"), bypass(curl, "upgrade"), 0, 0},
		{"a task in one more step", bypass(getURL, "deploy"), bypass(getURL, "deploy", "upgrade"), 0, 0},
		{"a service in one more step", bypass(containerd, "deploy"), bypass(containerd, "deploy", "upgrade"), 0, 0},
		{"one more rejected variable", rejected(sound[0]), rejected(sound[:2]...), 1, 0},
		{"one less rejected variable", rejected(sound[:2]...), rejected(sound[1]), 0, 0},
		{"one more invalid URL", service(broken, proxyURL), service(broken, broken), 1, 0},
		{"one less invalid URL", service(broken, broken), service(broken, proxyURL), 0, 0},
		{"one more malformed list", malformed("NO_PROXY" + list), malformed("NO_PROXY"+list, "no_proxy"+list), 1, 0},
		{"one less malformed list", malformed("NO_PROXY"+list, "no_proxy"+list), malformed("NO_PROXY" + list), 0, 0},
		{"more hosts missed", exempt("localhost,n1,n2,10.77.0.11,10.77.0.12"), exempt("localhost,n1,n2"), 1, 0},
		{"fewer hosts missed", exempt("localhost,n1,n2"), exempt("localhost,n1,n2,10.77.0.11,10.77.0.12"), 0, 0},
		{"other hosts missed", exempt("localhost,n1,n2,corp.test"), exempt("localhost,n1,n2,10.77.0.11,10.77.0.12"), 1, 1},
		{"more variables leaked", leak(sound[0]), leak(sound[:2]...), 1, 0},
		{"fewer variables leaked", leak(sound...), leak(sound[1:]...), 0, 0},
		{"only no_proxy still leaked", leak(sound...), leak(sound[2]), 0, 0},
	} {
		s := newStory()
		row.head(s)
		if alone := s.judge().Findings; len(alone) != 1 || alone[0].Variables != nil {
			t.Errorf("%s: without a base, got %+v", row.name, alone)
		}
		s.Run.Base = baseWith(row.base)
		if got := s.judge(); len(got.Findings) != row.counts || len(got.Base.Old) != 1-row.counts || len(got.Base.Fixed) != row.fixed {
			t.Errorf("%s: got %+v and %+v", row.name, got.Findings, got.Base)
		}
	}
}

func TestAChangeIsWarnedOfAFileThatCannotBeParsed(t *testing.T) {
	with := func(file string, atBase ...string) func(*story) {
		return func(s *story) {
			site := siteAt(evidence.TaskSource, "site.yml", 5)
			s.playbook(0, evidence.Analysis{Sites: []evidence.FoundSite{site}, Unread: []string{file}}, working)
			s.flow(proxied, curl, outside)
			s.Run.Base = &evidence.Base{Rev: "main", Complete: true, Sites: []evidence.SiteVersion{}, Unread: atBase}
		}
	}
	const tasks = "roles/a/tasks/extra.yml"
	warned := []string{"site-unreached? /"}
	tell(t, []tale{
		{name: "a task file", change: with(tasks), want: warned, says: tasks},
		{name: "a template", change: with("vars/a.j2", tasks), want: warned, says: "vars/a.j2"},
		{name: "as at the base", change: with(tasks, tasks)},
		{name: "encrypted variables", change: with("inventory/group_vars/all/vault.yml")},
		{name: "no change is judged", change: func(s *story) { with(tasks)(s); s.Run.Base = nil }},
	})
}
