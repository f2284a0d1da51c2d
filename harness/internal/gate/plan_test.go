package gate

import (
	"fmt"
	"slices"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/project/git/gittest"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestShardsTakeAboutEquallyLong(t *testing.T) {
	for want, seconds := range map[string][]int{
		"[[a c e] [b d]]": {0, 0, 0, 0, 0},
		"[[c] [a b d e]]": {60, 60, 240, 60, 60},
		"[[a d e] [b c]]": {200, 150, 100, 40, 10},
	} {
		var jobs []Job
		for i, name := range slices.Backward([]string{"a", "b", "c", "d", "e"}) {
			jobs = append(jobs, Job{Scenario: &scenario.Scenario{Name: name}, Seconds: seconds[i]})
		}
		var got [][]string
		for _, shard := range []string{"1/2", "2/2"} {
			mine, err := Shard(jobs, shard)
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, namesOf(mine))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%v: got %v, want %s", seconds, got, want)
		}
	}
}

func TestFormerSites(t *testing.T) {
	dir := t.TempDir()
	gittest.Write(t, dir, files{"site.yml": "- name: play\n  hosts: all\n  tasks:\n    - name: fetch\n      command: tool\n", "unit.j2": "[Service]"})
	sc := &scenario.Scenario{Dir: dir, Steps: []scenario.Step{{Name: "deploy", Playbook: "site.yml"}}}
	site := func(kind evidence.SourceKind, file, name, digest string) evidence.Site {
		return evidence.Site{Source: evidence.Source{Kind: kind, Location: evidence.Location{File: file, Line: 99}, Name: name}, ID: file + name, Digest: digest}
	}
	fetch, twin := site(evidence.TaskSource, "site.yml", "fetch", "a"), site(evidence.TaskSource, "site.yml", "twin", "a")
	for name, row := range map[string]struct {
		before, today []evidence.Site
		want          string
	}{
		"an edited site":                 {[]evidence.Site{fetch}, []evidence.Site{site(evidence.TaskSource, "site.yml", "fetch", "b")}, "[]"},
		"a renamed one":                  {[]evidence.Site{fetch}, []evidence.Site{twin}, "[]"},
		"a task that is none now":        {[]evidence.Site{fetch}, nil, "[site.yml:4]"},
		"one whose twin still is":        {[]evidence.Site{fetch, twin}, []evidence.Site{twin}, "[site.yml:4]"},
		"a play that is none now":        {[]evidence.Site{site(evidence.PlaySource, "site.yml", "play", "a")}, nil, "[site.yml:1]"},
		"a template that is none now":    {[]evidence.Site{site(evidence.TemplateSource, "unit.j2", "", "a")}, nil, "[unit.j2:0]"},
		"a deleted task":                 {[]evidence.Site{twin}, nil, "[site.yml:0]"},
		"a task in a file that has gone": {[]evidence.Site{site(evidence.TaskSource, "gone.yml", "fetch", "a")}, nil, "[]"},
	} {
		var before []evidence.FoundSite
		for _, old := range row.before {
			before = append(before, evidence.FoundSite{Site: old})
		}
		if got := fmt.Sprint(formerSites(before, row.today, sc)); got != row.want {
			t.Errorf("%s: got %s, want %s", name, got, row.want)
		}
	}
}
