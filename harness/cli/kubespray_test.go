package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/internal/project/git/gittest"
)

// tinyClone clones a repository that the gate takes for Kubespray. Its maintainer's file has the profiles agent and gpu.
func tinyClone(t *testing.T) string {
	t.Helper()
	gittest.LeaveCI(t)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	origin, clone := t.TempDir(), t.TempDir()
	if err := os.CopyFS(origin, os.DirFS("../../scenarios/testdata/tiny-kubespray")); err != nil {
		t.Fatal(err)
	}
	gittest.Commit(t, origin, nil)
	gittest.Run(t, clone, "clone", origin, ".")
	return clone
}

func TestWhichProfilesRun(t *testing.T) {
	newTasks := map[string]string{"roles/agent/tasks/new.yml": "[]"}
	untracked := func(t *testing.T, dir string) { gittest.Write(t, dir, newTasks) }
	committed := func(t *testing.T, dir string) { gittest.Commit(t, dir, newTasks) }
	for name, row := range map[string]struct {
		change      func(*testing.T, string)
		flags, want string
	}{
		"a clean clone":      {func(*testing.T, string) {}, "", "quick"},
		"an untracked file":  {untracked, "", "quick agent"},
		"a commit":           {committed, "", "quick agent"},
		"a file moved away":  {func(t *testing.T, dir string) { gittest.Run(t, dir, "mv", "roles/gpu", "roles/tpu") }, "", "quick agent"},
		"docs":               {func(t *testing.T, dir string) { gittest.Write(t, dir, map[string]string{"docs/a.md": "a"}) }, "", "quick"},
		"flags for quick":    {untracked, "--steps deploy --nodes 2 -e a=b", "quick agent"},
		"a revision":         {committed, "--rev HEAD", "quick"},
		"a base":             {committed, "--base HEAD^", "quick agent"},
		"both":               {committed, "--rev HEAD --base HEAD^", "quick agent"},
		"work beyond --rev":  {untracked, "--rev HEAD --base HEAD", "quick"},
		"quick by name":      {untracked, "--profile quick", "quick"},
		"others by name":     {untracked, "--profile gpu --profile agent --profile gpu", "agent gpu"},
		"a shard of them":    {untracked, "--profile gpu,agent,quick --shard 1/2", "agent"},
		"a pause in one lab": {untracked, "--pause-after deploy", "quick"},
		"git bisect": {func(t *testing.T, dir string) {
			committed(t, dir)
			gittest.Run(t, dir, "checkout", "--detach")
		}, "", "quick"},
		"no repository": {func(t *testing.T, dir string) {
			untracked(t, dir)
			if err := os.RemoveAll(filepath.Join(dir, ".git")); err != nil {
				t.Fatal(err)
			}
		}, "", "quick"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := tinyClone(t)
			row.change(t, dir)
			var got []string
			for line := range strings.Lines(expectExit(t, exitPass, append(strings.Fields("kubespray --print-profiles "+row.flags), dir))) {
				if entry, isProfile := strings.CutPrefix(line, "  "); isProfile {
					got = append(got, strings.Fields(entry)[0])
				}
			}
			if !slices.Equal(got, strings.Fields(row.want)) {
				t.Errorf("got %v, want %s", got, row.want)
			}
		})
	}
}

func TestMistakesInChoosingProfilesAreRefused(t *testing.T) {
	dir := tinyClone(t)
	for flags, want := range map[string]string{
		"--profile gpus":              `no profile "gpus"`,
		"--profile=":                  "--profile cannot be empty",
		"--matrix --profile gpu":      "matrix",
		"--shard 1/2":                 "--shard needs",
		"--profile gpu --shard 2/2":   "would run nothing",
		"--matrix --print-scenario":   "one scenario",
		"--profile gpu --jobs 0":      "--jobs 0",
		"--base mian":                 `no revision "mian"`,
		"--profile gpu --steps reset": "the profile gpu",
	} {
		expectExit(t, exitUsage, append(strings.Fields("kubespray "+flags), "--out", t.TempDir(), dir), want)
	}
}

func TestNoVerdictOfAProfileOutlivesTheNextCommand(t *testing.T) {
	for flags, want := range map[string][]string{
		"":                     {"mine"},
		"--matrix":             {"mine"},
		"--profile gpu":        {"kubespray-agent", "mine"},
		"--matrix --shard 1/2": {"kubespray-agent", "kubespray-gpu", "mine"},
	} {
		out := t.TempDir()
		for name, command := range map[string]string{"kubespray-agent": "kubespray .", "kubespray-gpu": "kubespray .", "mine": "run mine.yaml"} {
			expectExit(t, exitPass, []string{"check", "--out", out, goodRun})
			gittest.Write(t, out, map[string]string{"cluster/run.json": `{"version": 1, "command": "proxygate ` + command + `"}`})
			if err := os.Rename(filepath.Join(out, "cluster"), filepath.Join(out, name)); err != nil {
				t.Fatal(err)
			}
		}
		expectExit(t, exitUsage, append(strings.Fields("kubespray "+flags), "--out", out, "gone"))
		got, _ := filepath.Glob(filepath.Join(out, "*", "report.json"))
		for i := range got {
			got[i] = filepath.Base(filepath.Dir(got[i]))
		}
		if !slices.Equal(got, want) {
			t.Errorf("after %q the reports of %v are left, want %v", flags, got, want)
		}
	}
}

func TestEarlierOutputIsNoChange(t *testing.T) {
	dir := tinyClone(t)
	gittest.Write(t, dir, map[string]string{"out/kubespray/run.json": "{}", "out/kubespray-gpu/run.json": "{}", "out/notes.txt": "mine"})
	expectExit(t, exitPass, []string{"kubespray", "--print-profiles", "--out", filepath.Join(dir, "out"), dir}, "1 file changed")
}
