package mutation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"go.yaml.in/yaml/v3"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

const tasks, unit, defaultsFile = "roles/app/tasks/main.yml", "roles/app/templates/unit.j2", "roles/app/defaults/main.yml"

var checkout = fstest.MapFS{
	"site.yml": {Data: []byte(`- hosts: all
  environment: "{{ proxy_disable_env }}"
  roles: [app]
`)},
	tasks: {Data: []byte(`- name: Write the proxy
  template: {src: unit.j2, dest: /unit}
  notify:
  - Restart
  when: http_proxy is defined
- block:
    - name: Join
      command: >-
        /bin/kubeadm join

    - name: Fetch
      get_url: {url: x}
      environment: "{{ proxy_env }}"
- name: List the exceptions
  vars:
    hosts:
      - localhost
      - svc
  set_fact:
    no_proxy: "{{ hosts | join(',') }}"
`)},
	unit: {Data: []byte(`Environment="NO_PROXY={{ no_proxy }}"` + "\n")},
	defaultsFile: {Data: []byte(`proxy_env:
  https_proxy: a
  no_proxy: b
downloads:
  tool:
    file: true
    enabled: "{{ tool_enabled }}"
`)},
	"roles/app/meta/main.yml": {Data: []byte("dependencies:\n  - role: charts\n    environment: \"{{ proxy_env }}\"\n")},
}

func sites() (all []evidence.FoundSite) {
	add := func(kind evidence.SourceKind, file string, line int, name string) {
		source := evidence.Source{Kind: kind, Location: evidence.Location{File: file, Line: line}, Name: name}
		all = append(all, evidence.FoundSite{Site: evidence.Site{Source: source, ID: source.String()}})
	}
	add(evidence.PlaySource, "site.yml", 1, "")
	add(evidence.TemplateSource, unit, 1, "")
	for line, name := range []string{1: "Write the proxy", 7: "Join", 11: "Fetch", 14: "List the exceptions"} {
		if name != "" {
			add(evidence.TaskSource, tasks, line, name)
		}
	}
	return all
}

func expectYAML(t *testing.T, what string, texts map[string]string) {
	t.Helper()
	for name, text := range texts {
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(text), &document); strings.HasSuffix(name, ".yml") && err != nil {
			t.Errorf("%s: %v in\n%s", what, err, text)
		}
	}
}

func TestBreakingMakesEachKindOfChange(t *testing.T) {
	// Each has a text that the file must have afterwards.
	want := map[string]string{
		"drop-environment site.yml:2 proxy_disable_env":              "all\n  roles",
		"drop-environment " + tasks + ":13 proxy_env":                "{url: x}\n- name",
		"drop-environment roles/app/meta/main.yml:3 proxy_env":       "charts\n",
		"add-environment " + tasks + ":10 proxy_env":                 "join\n      environment: \"{{ proxy_env }}\"\n\n",
		"drop-notify " + tasks + ":3 Write the proxy":                "/unit}\n  when",
		"drop-entry " + tasks + ":17 localhost":                      "hosts:\n      - svc",
		"drop-entry " + tasks + ":18 svc":                            "localhost\n  set_fact",
		"drop-entry " + defaultsFile + ":2 https_proxy of proxy_env": "proxy_env:\n  no_proxy",
		"drop-entry " + defaultsFile + ":3 no_proxy of proxy_env":    "a\ndownloads",
		"misspell-setting " + unit + ":1 NO_PROXY at column 14":      "NO_PORXY={{ no_proxy",
		"misspell-variable " + unit + ":1 no_proxy at column 26":     "NO_PROXY={{ no_porxy",
		"misspell-variable " + tasks + ":5 http_proxy at column 9":   "when: http_porxy is",
		"misspell-variable " + tasks + ":13 proxy_env at column 24":  "{{ porxy_env }}",
		"bare-download " + tasks + ":1 before Write the proxy":       "  failed_when: false\n- name: Write",
		"bare-download " + tasks + ":7 before Join":                  "block:\n    - name: Fetch a tool",
		"bare-download " + tasks + ":11 before Fetch":                "      failed_when: false\n    - name: Fetch\n",
		"bare-download " + tasks + ":14 before List the exceptions":  "  failed_when: false\n- name: List",
	}
	for _, m := range Breaking(checkout, sites()) {
		texts := Apply(checkout, []Mutation{m})
		expectYAML(t, m.String(), texts)
		if text, isWanted := want[m.String()]; !isWanted || !strings.Contains(texts[m.File], text) || texts[m.File] == string(checkout[m.File].Data) {
			t.Errorf("%s gives\n%s", m, texts[m.File])
		}
		delete(want, m.String())
	}
	if len(want) > 0 {
		t.Errorf("missing: %q", slices.Collect(maps.Keys(want)))
	}
}

func TestInnocentChangesGoTogether(t *testing.T) {
	changes := Innocent(checkout, sites(), 1)
	texts := Apply(checkout, changes)
	expectYAML(t, "all of them", texts)
	for file, want := range map[string][]string{
		tasks:        {"- svc\n      - localhost\n", "release notes", "name: Join now", "# See proxy_env"},
		defaultsFile: {"no_proxy: b\n  https_proxy: a", "downloads:\n  linter:", "file: true\n    enabled: true"},
	} {
		for _, text := range want {
			if !strings.Contains(texts[file], text) {
				t.Errorf("%s lacks %q:\n%s", file, text, texts[file])
			}
		}
	}
}

func TestChangesThatMayHideEachOtherShareNoRun(t *testing.T) {
	a, b := Profiles{"quick": 1, "a": 1}, Profiles{"quick": 1, "b": 1}
	for name, row := range map[string]struct {
		one, other Trial
		want       bool
	}{
		"two files":                    {Trial{Mutation{Scope: "r/a.yml"}, a}, Trial{Mutation{Scope: "r/b.yml"}, a}, false},
		"a file and its role":          {Trial{Mutation{Scope: "r/a.yml"}, a}, Trial{Mutation{Scope: "r/"}, b}, true},
		"a download in the same file":  {Trial{Mutation{Scope: "r/a.yml"}, a}, Trial{Mutation{Scope: "r/a.yml", Host: "h"}, a}, false},
		"leaks in one profile":         {Trial{Mutation{Scope: "x", Leaks: true}, a}, Trial{Mutation{Scope: "y", Leaks: true}, a}, true},
		"leaks in two":                 {Trial{Mutation{Scope: "x", Leaks: true}, a}, Trial{Mutation{Scope: "y", Leaks: true}, b}, false},
		"one may fail a step":          {Trial{Mutation{Scope: "x", Stops: true}, a}, Trial{Mutation{Scope: "y"}, b}, true},
		"one changes what all rely on": {Trial{Mutation{Scope: "x", Everywhere: true}, a}, Trial{Mutation{Scope: "y", Host: "h"}, b}, true},
	} {
		if row.one.mayHide(row.other) != row.want || row.other.mayHide(row.one) != row.want {
			t.Errorf("%s: want %v", name, row.want)
		}
	}
}

func TestDrawIsSeededAndKeepsItsLimits(t *testing.T) {
	all := Breaking(checkout, sites())
	draw := func(seed uint64, limits Limits) []Run {
		return Draw(all, seed, limits, func(Mutation) Profiles { return Profiles{"quick": 10} })
	}
	roomy := Limits{Count: 9, PerKind: 2, Seconds: 1000}
	kinds := map[Kind]int{}
	for _, trial := range slices.Concat(draw(1, roomy)...) {
		kinds[trial.Kind]++
	}
	if counts := slices.Sorted(maps.Values(kinds)); !slices.Equal(counts, []int{1, 1, 1, 1, 1, 2, 2}) {
		t.Errorf("drew %v", kinds)
	}
	if first := fmt.Sprint(draw(1, roomy)); first != fmt.Sprint(draw(1, roomy)) || first == fmt.Sprint(draw(2, roomy)) {
		t.Error("the seed, and only the seed, decides the sample")
	}
	if runs := draw(1, Limits{Count: 9, PerKind: 9, Seconds: 30}); len(runs) == 0 || len(runs) > 3 {
		t.Errorf("%d runs of 10 s for a budget of 30 s", len(runs))
	}
}

func TestAFindingIsCreditedToOneChange(t *testing.T) {
	quick := Profiles{"quick": 1}
	run := Run{
		{Mutation{Kind: "play", Scope: "site.yml", Leaks: true}, quick}, {Mutation{Kind: "task", Scope: tasks}, quick},
		{Mutation{Kind: "download", Scope: tasks, Host: "m1.test"}, quick}, {Mutation{Kind: "template", Scope: "roles/cri-o/"}, quick},
	}
	finding := func(rule, target string, files ...string) evidence.Finding {
		f := evidence.Finding{Rule: rule, Target: target, Severity: scenario.Error}
		for _, file := range files {
			f.Source = append(f.Source, evidence.Source{Location: evidence.Location{File: file}})
		}
		return f
	}
	for name, row := range map[string]struct {
		run     Run
		profile string
		finding evidence.Finding
		want    string
	}{
		"by its first source":          {run, "quick", finding("proxy-leak", "", tasks, "site.yml"), "task"},
		"by its unit":                  {run, "quick", evidence.Finding{Severity: scenario.Error, Actor: evidence.Actor{Unit: "crio.service"}}, "template"},
		"by its host":                  {run, "quick", finding("bypass", "m1.test:443", tasks, "site.yml"), "download"},
		"a leak in the play":           {run, "quick", finding("proxy-leak", "", "other.yml", "site.yml"), "play"},
		"a bypass in the play":         {run, "quick", finding("bypass", "", "other.yml", "site.yml"), ""},
		"a profile that another chose": {run, "docker", finding("bypass", "", tasks), ""},
		"an unreached site":            {run, "quick", finding("site-unreached", "", tasks), ""},
		"a warning":                    {run[1:2], "quick", evidence.Finding{Severity: scenario.Warning}, ""},
		"any error of a lone change":   {run[1:2], "docker", finding("proxy-unused", ""), "task"},
	} {
		var got []string
		for name := range row.run.Credit(map[string]evidence.Report{row.profile: {Findings: []evidence.Finding{row.finding}}}) {
			got = append(got, strings.Fields(name)[0])
		}
		if !slices.Equal(got, strings.Fields(row.want)) {
			t.Errorf("%s: credited %v, want %q", name, got, row.want)
		}
	}
}
