// Package gittest makes git repositories for tests.
package gittest

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// T is the part of testing.T, and of Ginkgo's GinkgoT, that this package uses.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Run runs git in dir, with none of the user's settings, and returns its output.
func Run(t T, dir string, args ...string) string {
	t.Helper()
	settings := []string{"-C", dir, "-c", "user.name=t", "-c", "user.email=t@example.test", "-c", "maintenance.auto=false", "-c", "protocol.file.allow=always"}
	cmd := exec.Command("git", append(settings, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %q: %v: %s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Write writes files below dir. A text that starts with "-> " makes a symbolic link.
func Write(t T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatalf("%v", err)
		}
	}
}

// Commit writes files, commits everything in dir and returns the commit's id. The first commit starts the branch main.
func Commit(t T, dir string, files map[string]string) string {
	t.Helper()
	Write(t, dir, files)
	Run(t, dir, "init", "--quiet", "--initial-branch=main")
	Run(t, dir, "add", "--all")
	Run(t, dir, "commit", "--quiet", "--allow-empty", "--message=change")
	return Run(t, dir, "rev-parse", "HEAD")
}

// Listing returns a text that changes whenever anything below dir is written.
func Listing(t T, dir string) string {
	t.Helper()
	var all strings.Builder
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			fmt.Fprintln(&all, path, info.Size(), info.ModTime())
		}
		return err
	})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return all.String()
}
