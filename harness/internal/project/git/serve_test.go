package git

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/internal/project/git/gittest"
	"github.com/proxygate/proxygate/harness/scenario"
)

func refsOf(t *testing.T, served scenario.GitRepository) string {
	t.Helper()
	var refs strings.Builder
	if err := UploadPack(t.Context(), served, "", nil, &refs); err != nil {
		t.Fatal(err)
	}
	return refs.String()
}

func TestAFolderIsServedAsOneCommitThatOnlyItsFilesDecide(t *testing.T) {
	top := t.TempDir()
	gittest.Run(t, top, "init")
	own := gittest.Commit(t, top, map[string]string{"app/run.sh": "one\r\n"})
	served := scenario.GitRepository{Path: filepath.Join(top, "app"), Branch: "stable", Tags: []string{"v1"}}
	before := gittest.Listing(t, top)
	first := refsOf(t, served)
	if !strings.Contains(first, "symref=HEAD:refs/heads/stable") || !strings.Contains(first, " refs/tags/v1\n") || strings.Contains(first, own) {
		t.Errorf("the folder has the refs %q", first)
	}
	if whole := refsOf(t, scenario.GitRepository{Path: top}); !strings.Contains(whole, own+" HEAD") {
		t.Errorf("the repository has the refs %q", whole)
	}
	if gittest.Listing(t, top) != before {
		t.Error("serving wrote to the user's files")
	}

	home := t.TempDir()
	gittest.Write(t, home, map[string]string{".gitconfig": "[core]\nautocrlf = input\n[commit]\ngpgsign = true\n"})
	t.Setenv("HOME", home)
	t.Setenv("GIT_INDEX_FILE", filepath.Join(top, ".git/index"))
	if again := refsOf(t, served); again != first {
		t.Errorf("the user's settings changed the refs to %q", again)
	}
	gittest.Write(t, top, map[string]string{"app/run.sh": "two\n"})
	if refsOf(t, served) == first {
		t.Error("an edit did not change the commit")
	}
	if empty := refsOf(t, scenario.GitRepository{}); !strings.Contains(empty, " refs/heads/main\n") {
		t.Errorf("a repository with no path has the refs %q", empty)
	}
}
