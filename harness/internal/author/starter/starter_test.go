package starter

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/proxygate/proxygate/harness/scenario"
)

func inProject(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := create(name, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
}

var cores = map[string]string{"old": "2.14", "recent": "2.19"}

func write(out, source string) error {
	d, err := Read(out, source, cores)
	if err != nil {
		return err
	}
	return d.Save()
}

func written(t *testing.T, out, source string) *scenario.Scenario {
	t.Helper()
	if err := write(out, source); err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Load(out)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestFindsWhatIsAtHand(t *testing.T) {
	const play = "- hosts: all\n"
	for want, files := range map[string]map[string]string{
		"site.yml":             {"a.yml": play, "site.yml": play, "deploy.sh": ""},
		"playbooks/my up.yaml": {"main.yml": "a: b", "requirements.yml": "- src: x", "broken.yml": "[", "playbooks/my up.yaml": play, "install.sh": ""},
		"install.sh":           {"a.sh": "", "install.sh": "#!/bin/sh\n"},
		"":                     {"README.md": ""},
	} {
		inProject(t, files)
		step := written(t, "proxygate.yaml", ".").Steps[0]
		got := step.Playbook
		if len(step.Copy) > 0 {
			got = step.Copy[0].From
			if !strings.HasSuffix(step.Run, "\n"+step.Copy[0].To+"\n") {
				t.Errorf("the script is not run:\n%s", step.Run)
			}
		}
		if got != want {
			t.Errorf("took %q, want %q", got, want)
		}
	}
}

func TestGroups(t *testing.T) {
	for hosts, want := range map[string]string{
		"all":                                "[[]] []",
		"localhost":                          "[[]] []",
		"web:db[0]":                          "[[web] [db]] []",
		"[web, 'db[1:]']":                    "[[web] [db]] []",
		"web:&staging:!old":                  "[[web staging]] [old]",
		`"{{ target | default('kube-a') }}"`: "[[kube-a]] []",
		`"{{ a if b else c }}"`:              "[[]] []",
		"a,b,c,d,e":                          "[[a b c d e]] []",
	} {
		inProject(t, map[string]string{
			"site.yml":  "- ansible.builtin.import_playbook: sub/a.yml\n- import_playbook: some.collection.play\n",
			"sub/a.yml": "- import_playbook: ../site.yml\n- vars: {a: !vault x}\n  hosts: " + hosts,
		})
		s := written(t, "proxygate.yaml", "site.yml")
		var groups [][]string
		for _, node := range s.Nodes {
			groups = append(groups, node.Groups)
		}
		if got := fmt.Sprint(groups, s.Ansible.Groups); got != want {
			t.Errorf("hosts: %s gave %s, want %s", hosts, got, want)
		}
	}
}

func TestPathsStartFromTheScenario(t *testing.T) {
	inProject(t, map[string]string{"playbooks/site.yml": "- hosts: all\n"})
	step := written(t, filepath.Join("ci", "gate.yaml"), ".").Steps[0]
	if diff := cmp.Diff([]string{"../playbooks/site.yml", ".."}, []string{step.Playbook, step.Project}); diff != "" {
		t.Error(diff)
	}
}

func TestCommentedKeysAreValid(t *testing.T) {
	inProject(t, map[string]string{"site.yml": "- hosts: all\n"})
	written(t, "proxygate.yaml", ".")
	content, _ := os.ReadFile("proxygate.yaml")
	all := regexp.MustCompile(`(?m)^( *)# ( *(- |[a-z_]+:))`).ReplaceAll(content, []byte("$1$2"))
	s, err := scenario.Parse(all, "proxygate.yaml")
	if err != nil || len(s.Steps) != 2 || len(s.Components) != 3 || s.Proxy.Auth == nil || len(s.Internet.Packages) != 1 {
		t.Errorf("%v\n%s", err, all)
	}
}

func TestRefusals(t *testing.T) {
	inProject(t, map[string]string{"mine.yaml": "mine", "vars.yml": "a: b"})
	for want, args := range map[string][2]string{
		"already exists":    {"mine.yaml", "."},
		"is not a playbook": {"new.yaml", "vars.yml"},
		"no such file":      {"new.yaml", "gone.sh"},
	} {
		if err := write(args[0], args[1]); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v: got %v, want %q", args, err, want)
		}
	}
	if content, _ := os.ReadFile("mine.yaml"); string(content) != "mine" {
		t.Errorf("mine.yaml now holds %q", content)
	}
	if _, err := os.Stat("new.yaml"); err == nil {
		t.Error("new.yaml was written")
	}
}

func FuzzInventory(f *testing.F) {
	f.Add("web:&staging:!old,db[0:2]")
	f.Add("{{ x | default('a') }}:~re.*")
	f.Fuzz(func(t *testing.T, pattern string) {
		s := scenario.Scenario{}
		s.Nodes, s.Ansible.Groups, _ = nodesFor([]string{pattern})
		if err := s.Validate(); err != nil {
			t.Fatal(err)
		}
	})
}
