package kubespray

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func mustGit(t *testing.T, dir string, args ...string) {
	t.Helper()
	settings := []string{"-c", "user.name=t", "-c", "user.email=t@example.test", "-c", "commit.gpgsign=false", "-c", "core.hooksPath=" + os.DevNull, "-c", "maintenance.auto=false"}
	if _, err := git(t.Context(), dir, append(settings, args...)...); err != nil {
		t.Fatal(err)
	}
}

// listing changes when anything below dir is written.
func listing(t *testing.T, dir string) string {
	t.Helper()
	var all strings.Builder
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			fmt.Fprintln(&all, path, info.Size(), info.ModTime())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String()
}

func TestLocate(t *testing.T) {
	repository := writeTree(t, files{"vendored/state": "vendored"})
	if err := os.Symlink("state", filepath.Join(repository, "link")); err != nil {
		t.Fatal(err)
	}
	mustGit(t, repository, "init")
	for _, state := range []string{"first", "second", "uncommitted"} {
		if err := os.WriteFile(filepath.Join(repository, "state"), []byte(state), 0o644); err != nil {
			t.Fatal(err)
		}
		if state != "uncommitted" {
			mustGit(t, repository, "add", ".")
			mustGit(t, repository, "commit", "-m", state)
		}
	}
	bare := filepath.Join(t.TempDir(), "bare.git")
	mustGit(t, repository, "clone", "--bare", "--no-hardlinks", ".", bare)
	before, cache := listing(t, repository)+listing(t, bare), t.TempDir()

	for _, c := range []struct{ path, rev, file, want string }{
		{repository, "", "link", "uncommitted"},
		{repository, "HEAD", "link", "second"},
		{repository, "HEAD^", "link", "first"},
		{repository, "HEAD^", "link", "first"},
		{filepath.Join(repository, "vendored"), "HEAD", "state", "vendored"},
		{bare, "", "link", "second"},
		{bare, "HEAD^", "link", "first"},
	} {
		dir, _, err := locate(t.Context(), c.path, c.rev, cache)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(filepath.Join(dir, c.file)); string(got) != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
	for _, rev := range []string{"v9", "--output=x"} {
		if _, _, err := locate(t.Context(), repository, rev, cache); err == nil || !strings.Contains(err.Error(), "has no revision") {
			t.Errorf("revision %s: got %v", rev, err)
		}
	}
	if listing(t, repository)+listing(t, bare) != before {
		t.Error("a repository was written to")
	}
}
