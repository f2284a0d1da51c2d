package choice

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

type files = map[string]string

func checkoutOf(texts files) *Checkout {
	tree := fstest.MapFS{}
	for name, text := range texts {
		if text != "" {
			tree[name] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	return Read(tree)
}

const defaults = "roles/common/defaults/main.yml"

func TestChoose(t *testing.T) {
	before := files{
		defaults: `
bin_dir: /bin
proxy_defaults: {http_proxy: "{{ http_proxy }}"}
proxy_env: "{{ proxy_defaults }}"
docker_host: docker.test
docker_url: "https://{{ docker_host }}"
etcd_on: yes
unused: 1
`,
		"roles/download/tasks/main.yml":  `[{get_url: "{{ bin_dir }}", environment: "{{ proxy_env }}"}]`,
		"roles/docker/tasks/main.yml":    `[{get_url: "{{ docker_url }} {{ bin_dir }}", environment: "{{ proxy_env }}"}]`,
		"roles/etcd/tasks/main.yml":      `[{command: "{{ bin_dir }}/etcd", when: [etcd_on]}]`,
		"roles/etcd/templates/env.j2":    "A=1",
		"roles/facts/tasks/main.yml":     `[{ansible.builtin.set_fact: {no_proxy: "{{ hosts }}"}, vars: {hosts: a}}]`,
		"roles/docker/handlers/main.yml": "[]",
	}
	profiles := []Profile{
		{Name: "quick", Covers: []string{"roles/download/*"}, Seconds: 50},
		{Name: "docker", Covers: []string{"roles/docker/tasks/*"}, Seconds: 200},
		{Name: "docker-rpm", Covers: []string{"roles/docker/tasks/*"}, Seconds: 100},
		{Name: "etcd", Covers: []string{"roles/etcd/*"}, Variables: []string{"no_proxy"}, Seconds: 100},
		{Name: "intranet", Variables: []string{"proxy_env"}, Seconds: 100},
	}
	edit := func(file, old, replacement string) files {
		return files{file: strings.Replace(before[file], old, replacement, 1)}
	}
	for name, row := range map[string]struct {
		change    files
		want, why string
	}{
		"docs and tests":            {files{"docs/a.md": "a", "roles/etcd/README.md": "a", "roles/etcd/molecule/default/a.yml": "a: 1"}, "", ""},
		"a comment":                 {edit("roles/etcd/tasks/main.yml", "[{", "# why\r\n[ {"), "", ""},
		"a task":                    {edit("roles/docker/tasks/main.yml", "get_url", "uri"), "docker docker-rpm", "roles/docker/tasks/main.yml"},
		"a template":                {files{"roles/etcd/templates/env.j2": "# A=1"}, "etcd", "env.j2"},
		"a new file":                {files{"roles/etcd/tasks/new.yml": "[]"}, "etcd", "new.yml"},
		"a deleted file":            {files{"roles/etcd/tasks/main.yml": ""}, "etcd", "main.yml"},
		"a file that is now broken": {files{"roles/etcd/tasks/main.yml": "[{"}, "etcd", "main.yml"},
		"a file beside covered ones": {
			files{"roles/docker/handlers/main.yml": "[{name: restart}]"}, "docker-rpm", "handlers",
		},
		"a role that none covers":         {files{"roles/other/tasks/main.yml": "[]"}, "", ""},
		"a listed variable":               {edit(defaults, `"{{ proxy_defaults }}"`, "{}"), "intranet", "the variable proxy_env"},
		"one that it is made from":        {edit(defaults, "http_proxy:", "htp_proxy:"), "intranet", "proxy_defaults (through proxy_env)"},
		"a deleted variable":              {edit(defaults, "proxy_env:", "other:"), "intranet", "proxy_env"},
		"a variable used everywhere":      {edit(defaults, "/bin", "/opt"), "", "bin_dir"},
		"a variable of one role":          {edit(defaults, "docker.test", "other.test"), "docker-rpm", "docker_host (through docker_url)"},
		"a variable in a condition":       {edit(defaults, "yes", `"yes"`), "etcd", "etcd_on"},
		"a variable that nothing uses":    {edit(defaults, "unused: 1", "unused: 2"), "", ""},
		"what a listed fact is made from": {edit("roles/facts/tasks/main.yml", "hosts: a", "hosts: b"), "etcd", "no_proxy"},
		"the sample inventory":            {files{"inventory/sample/group_vars/all.yml": "proxy_env: {}"}, "", ""},
	} {
		after := maps.Clone(before)
		maps.Copy(after, row.change)
		change := Change{Files: slices.Collect(maps.Keys(row.change)), Before: func(file string) []byte { return []byte(before[file]) }}
		var names, reasons []string
		for _, choice := range checkoutOf(after).Choose(profiles, change) {
			names, reasons = append(names, choice.Profile), append(reasons, choice.Reasons...)
		}
		if !slices.Equal(names, strings.Fields("quick "+row.want)) || !strings.Contains(strings.Join(reasons, "\n"), row.why) {
			t.Errorf("%s: chose %v because of %q; want quick %s because of %q", name, names, reasons, row.want, row.why)
		}
	}
}

func TestMightReach(t *testing.T) {
	const site = "roles/app/tasks/more.yml"
	type vars = scenario.Vars
	for name, row := range map[string]struct {
		// role is the play's entry for a role that depends on app. keywords are those of the task.
		role, keywords string
		step           scenario.Step
		inventory      vars
		want           bool
	}{
		"everything runs":              {want: true},
		"another playbook":             {step: scenario.Step{Playbook: "other.yml"}},
		"a step's own plays":           {step: scenario.Step{Playbook: "own.yml", Plays: "[{hosts: all, roles: [app]}]"}, want: true},
		"the tags leave it out":        {role: "tags: apps", step: scenario.Step{Tags: []string{"etcd"}}},
		"it inherits a tag":            {role: "tags: [apps]", step: scenario.Step{Tags: []string{"apps"}}, want: true},
		"it is tagged always":          {keywords: "tags: always", step: scenario.Step{Tags: []string{"etcd"}}, want: true},
		"its role's tag is skipped":    {role: "tags: apps", step: scenario.Step{SkipTags: []string{"apps"}}},
		"it is never to run":           {keywords: "when: false"},
		"it is always to run":          {keywords: "when: true", want: true},
		"a switch is off":              {role: "when: app_on | bool"},
		"the inventory turns it on":    {role: "when: app_on | bool", inventory: vars{"app_on": true}, want: true},
		"the step turns it off again":  {role: "when: app_on", inventory: vars{"app_on": true}, step: scenario.Step{Vars: vars{"app_on": false}}},
		"nothing defines the switch":   {keywords: "when: [true, gpu | default(false) and other]"},
		"it is on unless defined":      {keywords: "when: gpu | default(true)", want: true},
		"there is another way":         {keywords: "when: other or app_on and gpu", want: true},
		"a group is negated":           {keywords: "when: not (other and app_on and gpu)", want: true},
		"it is negated":                {keywords: "when: not app_on", want: true},
		"another runtime":              {keywords: `when: runtime == 'docker'`},
		"this runtime":                 {keywords: `when: runtime == 'docker'`, inventory: vars{"runtime": "docker"}, want: true},
		"a variable is undefined":      {keywords: "when: mirror is defined"},
		"a fact of the node":           {keywords: `when: ansible_os_family == "Suse"`, want: true},
		"a registered result":          {keywords: "when: probe", want: true},
		"a variable that is a formula": {keywords: "when: derived", want: true},
	} {
		checkout := checkoutOf(files{
			"cluster.yml":                   "[{import_playbook: playbooks/cluster.yml}]",
			"playbooks/cluster.yml":         "[{hosts: all, roles: [{role: apps, " + row.role + "}]}]",
			"roles/apps/meta/main.yml":      "dependencies: [app]",
			"roles/app/defaults/main.yml":   `{app_on: false, runtime: containerd, derived: "{{ app_on }}"}`,
			"roles/app/tasks/main.yml":      `[{command: a, register: probe}, {include_tasks: "{{ part }}.yml"}]`,
			site:                            "- block:\n    - {get_url: a, " + row.keywords + "}",
			"roles/unused/templates/env.j2": "a",
		})
		if row.step.Playbook == "" {
			row.step.Playbook = "cluster.yml"
		}
		might := checkout.MightReach(&scenario.Scenario{Ansible: scenario.Ansible{Vars: row.inventory}, Steps: []scenario.Step{row.step}})
		if got := might(evidence.Location{File: site, Line: 2}); got != row.want || might(evidence.Location{File: site}) != row.want {
			t.Errorf("%s: got %v", name, got)
		}
		if row.want && !might(evidence.Location{File: "roles/app/templates/env.j2", Line: 3}) || might(evidence.Location{File: "roles/unused/templates/env.j2"}) {
			t.Errorf("%s: a template goes with the tasks of its role", name)
		}
	}
}
