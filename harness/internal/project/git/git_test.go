package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/internal/project/git/gittest"
)

type files = map[string]string

func mustOpen(t *testing.T, dir string) *Repository {
	t.Helper()
	r, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestThePastHasTheOldFilesAndLeavesTheRepositoryAlone(t *testing.T) {
	around, role := t.TempDir(), t.TempDir()
	top := filepath.Join(around, "top")
	gittest.Write(t, around, files{"common": "outside", "way-in": "-> top/vars"})
	gittest.Commit(t, role, files{"tasks": "old"})
	gittest.Commit(t, top, files{
		"vars/all": "old", "hidden": "old", ".gitattributes": "hidden export-ignore\n", ".gitignore": "galaxy\nlocal-link\n",
		"relative": "-> vars/all", "absolute": "-> " + filepath.Join(top, "vars/all"), "leaving": "-> ../common",
	})
	gittest.Run(t, top, "submodule", "add", role, "role")
	old := gittest.Commit(t, top, nil)
	gittest.Commit(t, filepath.Join(top, "role"), files{"tasks": "new"})
	gittest.Commit(t, top, files{"vars/all": "new", "hidden": "new"})
	gittest.Write(t, top, files{"vars/all": "stashed"})
	gittest.Run(t, top, "stash")
	gittest.Write(t, top, files{"vars/all": "staged", "galaxy/role": "installed", "local-link": "-> vars/all"})
	gittest.Run(t, top, "add", "vars")
	gittest.Write(t, top, files{"untracked": "new"})
	gittest.Run(t, top, "config", "core.splitIndex", "true")
	before := gittest.Listing(t, around)

	past, err := mustOpen(t, filepath.Join(top, "vars")).Past(t.Context(), old)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range (files{
		"top/vars/all": "old", "top/hidden": "old", "top/relative": "old", "top/absolute": "old", "top/local-link": "old", "way-in/all": "old",
		"top/role/tasks": "old", "top/leaving": "outside", "common": "outside", "top/galaxy/role": "installed", "top/untracked": "",
	}) {
		if got, _ := os.ReadFile(past.Of(filepath.Join(around, path))); string(got) != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	if err := past.Remove(); err != nil || gittest.Listing(t, around) != before {
		t.Errorf("the repository was written to, or: %v", err)
	}
}

func TestAShallowCloneIsToldACommandThatWorks(t *testing.T) {
	origin := t.TempDir()
	fork := gittest.Commit(t, origin, files{"a": "1"})
	gittest.Run(t, origin, "checkout", "-b", "topic")
	gittest.Commit(t, origin, files{"a": "2"})
	gittest.Run(t, origin, "checkout", "main")
	later := gittest.Commit(t, origin, files{"a": "3"})
	gittest.Run(t, origin, "tag", "v1")
	for _, c := range []struct{ rev, branches string }{
		{"origin/main", "--single-branch"}, {"main", "--single-branch"}, {"v1", "--single-branch"}, {"HEAD~1", "--single-branch"},
		{later[:9], "--single-branch"}, {"origin/main", "--no-single-branch"},
	} {
		clone := filepath.Join(t.TempDir(), "a clone")
		gittest.Run(t, origin, "clone", "--depth=1", "--branch=topic", c.branches, "file://"+origin, clone)
		_, err := mustOpen(t, clone).MergeBase(t.Context(), c.rev, "HEAD")
		if err == nil {
			t.Fatalf("%v: no error", c)
		}
		_, command, _ := strings.Cut(err.Error(), "with: ")
		if output, err := exec.Command("bash", "-c", command).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", command, err, output)
		}
		if base, err := mustOpen(t, clone).MergeBase(t.Context(), c.rev, "HEAD"); base != fork {
			t.Errorf("%v, after %s: got %s, %v", c, command, base, err)
		}
	}
	if _, err := mustOpen(t, origin).MergeBase(t.Context(), "--all", "HEAD"); err == nil || strings.Contains(err.Error(), "shallow") {
		t.Errorf("an option for a revision, in a whole clone: %v", err)
	}
}
