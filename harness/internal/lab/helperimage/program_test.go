package helperimage

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// An architecture that no host has takes the path that a Mac always takes.
const foreign = "foreign"

func TestTheHelperIsFoundBesideTheProgramThatALinkNames(t *testing.T) {
	if os.Getenv("PROXYGATE_TEST_FIND") != "" {
		program, err := findProgram(t.Context(), foreign)
		t.Logf("found <%s> %v", program, err)
		return
	}
	archive, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	self, err := os.ReadFile(os.Args[0])
	if err != nil {
		t.Fatal(err)
	}
	program, link := filepath.Join(archive, "proxygate"), filepath.Join(t.TempDir(), "proxygate")
	if err := os.WriteFile(program, self, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(program, link); err != nil {
		t.Fatal(err)
	}
	expect := func(want string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), link, "-test.v", "-test.run="+t.Name())
		cmd.Env = []string{"PROXYGATE_TEST_FIND=1", "PATH=", "HOME=" + t.TempDir()}
		if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), want) {
			t.Errorf("want %q, got %v\n%s", want, err, output)
		}
	}

	beside := program + "-linux-" + foreign
	expect("found <> the engine needs " + beside)
	if err := os.WriteFile(beside, nil, 0o755); err != nil {
		t.Fatal(err)
	}
	expect("found <" + beside + "> <nil>")
}
