package program

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/proxygate/proxygate/harness/internal/settings/tree"
)

func TestTheModelFollowsLibcurl(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "usr/lib/x86_64-linux-gnu")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	// One file is rewritten, as by an upgrade, so this also shows that the cache notices.
	padding := ""
	for version, want := range map[string][3]string{
		"7.74.0": {},
		"7.88.1": {"curl", "git", "librepo"},
		"8.5.0":  {"curl", "git", "librepo"},
		"8.14.1": {"curl-8.14", "git-2.47", "librepo-1.20"},
	} {
		padding += "\x00\x00\x00\x00"
		if err := os.WriteFile(filepath.Join(dir, "libcurl-gnutls.so.4"), []byte(padding+"libcurl/"+version), 0o644); err != nil {
			t.Fatal(err)
		}
		files := tree.New(root)
		if got := [3]string{Curl(files), Git(files), Librepo(files)}; got != want {
			t.Errorf("%s: got %q, want %q", version, got, want)
		}
	}
}
