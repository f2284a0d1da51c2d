package ansible

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/proxygate/proxygate/harness/scenario"
)

func TestProjectOf(t *testing.T) {
	for _, c := range []struct {
		playbook, project string
		want              Project
	}{
		{"plays/site.yml", "", Project{"/s", "plays/site.yml"}},
		{"../repo/site.yml", "", Project{"/repo", "site.yml"}},
		{"/repo/plays/site.yml", "../repo", Project{"/repo", "plays/site.yml"}},
		{"site.yml", "../repo", Project{}},
	} {
		got, err := ProjectOf("/s", scenario.Step{Playbook: c.playbook, Project: c.project})
		if got != c.want || (err != nil) != (c.want == Project{}) {
			t.Errorf("%s in %q: %+v, %v; want %+v", c.playbook, c.project, got, err, c.want)
		}
	}
}

func TestAStepsOwnPlaysGoIntoTheControllersCopy(t *testing.T) {
	job := Job{Scenario: &scenario.Scenario{}, Step: scenario.Step{Plays: "- hosts: all"}, Project: Project{"/repo", "own.yml"}}
	run, err := job.Prepare()
	if err != nil {
		t.Fatal(err)
	}
	if file := run.Files[len(run.Files)-1]; file.To != job.Project.Remote()+"/own.yml" || string(file.Data) != job.Step.Plays {
		t.Errorf("the last file is %s: %q", file.To, file.Data)
	}
}

func TestInventoryKeepsOrderAndLateGroups(t *testing.T) {
	sc := &scenario.Scenario{
		Ansible: scenario.Ansible{Groups: []string{"empty"}, Vars: scenario.Vars{"answer": "no"}},
		Nodes: []scenario.Node{
			{Name: "z", Groups: []string{"etcd", "all"}, Vars: scenario.Vars{"ansible_host": "own"}},
			{Name: "a", Groups: []string{"etcd"}},
			{Name: "late", Groups: []string{"workers"}},
		},
	}
	hosts := []Host{{Node: sc.Nodes[0], Address: "1"}, {Node: sc.Nodes[1], Address: "2", Lab: map[string]string{"LAB_NODE": "a"}}}
	inventory, err := inventoryOf(sc, hosts, map[string]string{"LAB_PROXY_URL": "u"})
	if err != nil {
		t.Fatal(err)
	}
	var got bytes.Buffer
	if err := json.Compact(&got, inventory); err != nil {
		t.Fatal(err)
	}
	const want = `{"all":{"hosts":{"z":{"ansible_host":"own"},"a":{"ansible_host":"2","lab_node":"a"}},` +
		`"vars":{"answer":"no","lab_proxy_url":"u"},` +
		`"children":{"empty":{"hosts":{}},"etcd":{"hosts":{"z":null,"a":null}},"workers":{"hosts":{}}}}}`
	if got.String() != want {
		t.Errorf("got  %s\nwant %s", &got, want)
	}
}
