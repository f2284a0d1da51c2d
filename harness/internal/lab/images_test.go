package lab

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/scenario"
)

func TestCheckRefusesAControllerThatCanRunNoModule(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"site.yml": "[]", "pins.txt": "ansible-core==2.15.13"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, tc := range []struct {
		ansible scenario.Ansible
		refused bool
	}{
		{scenario.Ansible{Image: "ansible-debian11"}, true},
		{scenario.Ansible{Image: "ansible-debian11", Requirements: "pins.txt"}, false},
		{scenario.Ansible{Image: "ansible-debian12"}, false},
		{scenario.Ansible{}, false},
	} {
		err := Check(&scenario.Scenario{
			Version: 1, Name: "it", Dir: dir, Ansible: tc.ansible,
			Nodes: []scenario.Node{{Name: "n1", Image: "debian13"}}, Steps: []scenario.Step{{Name: "deploy", Playbook: "site.yml"}},
		}, false)
		if (err != nil) != tc.refused || tc.refused && !strings.Contains(err.Error(), "Python 3.13 on node n1") {
			t.Errorf("%+v: got %v", tc.ansible, err)
		}
	}
}
