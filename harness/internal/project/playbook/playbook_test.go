package playbook

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestPlaysFollowImports(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"site.yml": "- ansible.builtin.import_playbook: more.yml\n- import_playbook: absent.yml\n" +
			"- hosts: [db, web]\n  roles: [plain, {role: agent, tags: install}, {role: agent, tags: [start]}]\n",
		"more.yml": "- import_playbook: site.yml\n- hosts: all\n  vars: {minimum: 2.10, key: !vault x, list: []}\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := Plays(filepath.Join(dir, "site.yml"))
	want := []Play{
		{Import: "site.yml", Err: ErrCycle},
		{Hosts: "all", Vars: map[string]string{"minimum": "2.10", "key": "x"}},
		{Import: "absent.yml", Err: fs.ErrNotExist},
		{Hosts: "db,web", RoleTags: map[string][]string{"agent": {"install", "start"}}},
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateErrors()); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}
	if _, err := Plays(filepath.Join(dir, "absent.yml")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing playbook gives %v", err)
	}
}
