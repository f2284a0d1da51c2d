package kubespray

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/internal/project/git/gittest"
)

func TestLocate(t *testing.T) {
	repository := writeTree(t, files{"vendored/state": "vendored"})
	if err := os.Symlink("state", filepath.Join(repository, "link")); err != nil {
		t.Fatal(err)
	}
	gittest.Run(t, repository, "init")
	for _, state := range []string{"first", "second", "uncommitted"} {
		if err := os.WriteFile(filepath.Join(repository, "state"), []byte(state), 0o644); err != nil {
			t.Fatal(err)
		}
		if state != "uncommitted" {
			gittest.Run(t, repository, "add", ".")
			gittest.Run(t, repository, "commit", "-m", state)
		}
	}
	bare := filepath.Join(t.TempDir(), "bare.git")
	gittest.Run(t, repository, "clone", "--bare", "--no-hardlinks", ".", bare)
	before, cache := gittest.Listing(t, repository)+gittest.Listing(t, bare), t.TempDir()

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
	if gittest.Listing(t, repository)+gittest.Listing(t, bare) != before {
		t.Error("a repository was written to")
	}
}
