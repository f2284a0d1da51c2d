package tarball

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	must(t,
		os.MkdirAll(from+"/project/.git", 0o755), os.MkdirAll(from+"/roles", 0o755),
		os.WriteFile(from+"/project/.git/HEAD", nil, 0o644), os.WriteFile(from+"/project/run", []byte("new"), 0o750),
		os.WriteFile(from+"/roles/main.yml", []byte("role"), 0o644),
		os.Symlink("run", from+"/project/inner"), os.Symlink("../roles", from+"/project/roles"),
		os.MkdirAll(to+"/p", 0o755), os.WriteFile(to+"/p/run", []byte("old and longer"), 0o400),
	)
	must(t, Unpack(Pack(
		Entry{From: from + "/project", To: "/p", Skip: func(path string) bool { return filepath.Base(path) == ".git" }},
		Entry{From: from + "/project/inner", To: "/one", Mode: 0o600},
		Entry{Data: []byte("data"), To: "/deep/er"},
	), to))

	got := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(to), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		info, infoErr := d.Info()
		text, readErr := os.ReadFile(filepath.Join(to, path))
		must(t, infoErr, readErr)
		got[path] = info.Mode().String()[:4] + " " + string(text)
		return nil
	}))
	want := map[string]string{"p/run": "-rwx new", "p/inner": "Lrwx new", "p/roles/main.yml": "-rw- role", "one": "-rw- new", "deep/er": "-rw- data"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFaultsAreNamed(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(dir+"/project", 0o755), os.Symlink("..", dir+"/project/up"))
	if _, err := io.ReadAll(Pack(Entry{From: dir + "/absent", To: "/x"})); err == nil || !strings.Contains(err.Error(), "absent") {
		t.Errorf("a missing file gives %v", err)
	}
	if err := Unpack(Pack(Entry{Data: []byte("x"), To: "/project"}), dir); err == nil || !strings.Contains(err.Error(), "is a folder") {
		t.Errorf("a file onto a folder gives %v", err)
	}
	if err := Unpack(Pack(Entry{From: dir + "/project", To: "/p"}), t.TempDir()); err != nil {
		t.Errorf("a link to a folder above gives %v", err)
	}
}
