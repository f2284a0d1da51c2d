package git_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/internal/project/git"
	"github.com/proxygate/proxygate/harness/internal/project/git/gittest"
)

func openAt(t *testing.T, dir string) *git.Repository {
	t.Helper()
	repository, err := git.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	return repository
}

func TestChangedListsEveryKindOfChangeBelowTheFolder(t *testing.T) {
	top := t.TempDir()
	base := gittest.Commit(t, top, map[string]string{
		".gitignore": "*.pyc\n", "outside": "1", "v/same": "1", "v/committed": "1", "v/edited": "1", "v/deleted": "1", "v/old name": "renamed",
	})
	head := gittest.Commit(t, top, map[string]string{"outside": "2", "v/committed": "2"})
	gittest.Run(t, top, "rm", "v/deleted")
	gittest.Run(t, top, "mv", "v/old name", "v/new name")
	gittest.Write(t, top, map[string]string{"v/same": "1", "v/edited": "2", "v/new/untracked": "1", "v/ignored.pyc": "1", "untracked": "1"})
	repository, before := openAt(t, filepath.Join(top, "v")), gittest.Listing(t, top)
	for head, want := range map[string][]string{"": {"committed", "deleted", "edited", "new name", "new/untracked", "old name"}, head: {"committed"}} {
		if got, err := repository.Changed(t.Context(), base, head); err != nil || !slices.Equal(got, want) {
			t.Errorf("up to %q: got %q, %v; want %q", head, got, err, want)
		}
	}
	if text, err := repository.Read(t.Context(), base, "edited"); err != nil || strings.TrimSpace(string(text)) != "1" {
		t.Errorf("the old file reads %q, %v", text, err)
	}
	if gittest.Listing(t, top) != before {
		t.Error("the repository was written to")
	}
	if !repository.Tracks(t.Context()) || openAt(t, filepath.Join(top, "v/new")).Tracks(t.Context()) {
		t.Error("only a folder that HEAD has is tracked")
	}
}

func TestStartOfWork(t *testing.T) {
	origin := t.TempDir()
	first := gittest.Commit(t, origin, map[string]string{"a": "1"})
	gittest.Run(t, origin, "branch", "release")
	second := gittest.Commit(t, origin, map[string]string{"a": "2"})
	type env = map[string]string
	topic, commit := "checkout --no-track -b topic", "commit --allow-empty --message=work"
	for name, row := range map[string]struct {
		clone     string
		commands  []string
		env       env
		want, err string
	}{
		"a branch with an upstream":   {commands: []string{commit}, want: "origin/main"},
		"a branch with none":          {commands: []string{topic, commit, commit}, want: second},
		"one that merged main again":  {commands: []string{topic + " origin/release", commit, "merge --no-edit origin/main"}, want: second},
		"one with nothing of its own": {commands: []string{topic}, want: "HEAD"},
		"no remote":                   {commands: []string{"remote remove origin", commit}, want: "HEAD"},
		"a detached HEAD":             {commands: []string{"checkout --detach", commit}, want: "HEAD"},
		"a shallow clone":             {clone: "--depth=1", want: "origin/main"},
		"a pull request":              {commands: []string{"checkout --detach"}, env: env{"GITHUB_BASE_REF": "release"}, want: "origin/release"},
		"a shallow pull request":      {clone: "--depth=1", env: env{"GITHUB_BASE_REF": "release"}, want: "origin/release", err: "fetch --unshallow"},
		"a merge request":             {env: env{"CI_MERGE_REQUEST_DIFF_BASE_SHA": first, "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}, want: first},
		"a merged result":             {env: env{"CI_MERGE_REQUEST_DIFF_BASE_SHA": first, "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": second}, want: second},
		"another project's request":   {env: env{"GITHUB_BASE_REF": "release", "GITHUB_WORKSPACE": origin, "GITHUB_REPOSITORY": "a/b"}, want: "origin/main"},
		"a request in a subfolder": {
			commands: []string{"remote set-url origin https://git.example.test/a/b.git"},
			env:      env{"GITHUB_BASE_REF": "release", "GITHUB_WORKSPACE": origin, "GITHUB_REPOSITORY": "a/b"}, want: "origin/release",
		},
	} {
		t.Run(name, func(t *testing.T) {
			gittest.LeaveCI(t)
			dir := t.TempDir()
			gittest.Run(t, dir, strings.Fields("clone "+row.clone+" file://"+origin+" .")...)
			for _, command := range row.commands {
				gittest.Run(t, dir, strings.Fields(command)...)
			}
			for name, value := range row.env {
				t.Setenv(name, value)
			}
			got, err := openAt(t, dir).StartOfWork(t.Context())
			if got != row.want || (err != nil) != (row.err != "") || err != nil && !strings.Contains(err.Error(), row.err) {
				t.Errorf("got %q, %v; want %q, %q", got, err, row.want, row.err)
			}
		})
	}
}
