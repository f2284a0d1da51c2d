package gate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/project/git/gittest"
	"github.com/proxygate/proxygate/harness/scenario"
)

type files = map[string]string

func scenarioWith(steps string) string {
	return "{version: 1, name: s, nodes: [{name: n}], steps: [" + steps + "]}"
}

// before gives the base's version of a scenario file, and the folder of the base's files.
func before(t *testing.T, file string) (_ *scenario.Scenario, copyDir string, _ error) {
	t.Helper()
	jobs, err := LoadJobs([]string{file}, func(string) string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	change, err := ChangeOfFile(t.Context(), jobs[0], "main")
	if err != nil {
		t.Fatal(err)
	}
	past, err := change.repository.Past(t.Context(), change.commit)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = past.Remove() })
	sc, _, err := change.before(t.Context(), past)
	return sc, past.Dir, err
}

func TestTheBaseNeverRunsTodaysFiles(t *testing.T) {
	around := t.TempDir()
	top := filepath.Join(around, "top")
	playbook := func(path string) string { return scenarioWith("{name: a, playbook: '" + path + "'}") }
	gittest.Commit(t, top, files{
		"site.yml": "old", ".gitignore": "ignored\n", "gate/relative.yaml": playbook("../site.yml"), "absolute.yaml": playbook(top + "/site.yml"),
		"inline.yaml": scenarioWith("{name: a, run: old}"), "copy.yaml": scenarioWith("{name: a, copy: [{from: site.yml, to: /x}]}"),
	})
	gittest.Write(t, around, files{
		"top/site.yml": "new", "top/new.yml": "new", "top/inline.yaml": scenarioWith("{name: a, run: new}"),
		"top/untracked.yaml": scenarioWith("{name: a, playbook: site.yml}, {name: b, playbook: new.yml}"),
		"top/all-new.yaml":   playbook("new.yml"), "top/new-inline.yaml": scenarioWith("{name: a, run: new}"),
		"top/ignored/site.yml": "new", "top/ignored/gate.yaml": playbook("site.yml"),
		"outside.yaml": playbook("top/site.yml"), "link": "-> top", "linked.yaml": playbook("link/site.yml"),
	})
	for file, want := range (files{
		"top/gate/relative.yaml": "old", "top/absolute.yaml": "old", "top/inline.yaml": "old", "top/copy.yaml": "old", "top/untracked.yaml": "old",
		"outside.yaml": "old", "linked.yaml": "old", "link/inline.yaml": "old",
		"top/all-new.yaml": "no base", "top/new-inline.yaml": "no base", "top/ignored/gate.yaml": "no base",
	}) {
		sc, copyDir, err := before(t, filepath.Join(around, file))
		got := "no base"
		if err == nil {
			got = ""
			for _, step := range sc.Steps {
				got += step.Run
				for _, path := range resolved(sc, sourcesOf(&step)) {
					text, _ := os.ReadFile(path)
					if got += string(text); !within(copyDir, path) {
						t.Errorf("%s: %s is not a path of the base", file, path)
					}
				}
			}
		}
		if got != want {
			t.Errorf("%s: got %q (%v), want %q", file, got, err, want)
		}
	}
}

func TestTheCacheKeyFollowsTheInputs(t *testing.T) {
	top := t.TempDir()
	text := scenarioWith("{name: a, playbook: site.yml}")
	gittest.Commit(t, top, files{"gate.yaml": text, "site.yml": "old", ".gitignore": "out\nroles\n"})
	gittest.Write(t, top, files{"out/s/run.json": "", "out/s/flows.jsonl": ""})
	key := func() string {
		sc, copyDir, err := before(t, filepath.Join(top, "gate.yaml"))
		if err != nil {
			t.Fatal(err)
		}
		cache, err := newBaseCache(copyDir, sc, "", resolved(sc, sourcesOf(&sc.Steps[0])))
		if err != nil {
			t.Fatal(err)
		}
		return cache.key
	}
	last := key()
	for _, c := range []struct {
		name    string
		change  func()
		differs bool
	}{
		{"an uncommitted edit", func() { gittest.Write(t, top, files{"site.yml": "new"}) }, false},
		{"the output of a run", func() { gittest.Write(t, top, files{"out/s/flows.jsonl": "{}"}) }, false},
		{"a commit", func() { gittest.Commit(t, top, nil) }, true},
		{"an installed role", func() { gittest.Write(t, top, files{"roles/r/main.yml": "1"}) }, true},
		{"its next version", func() { gittest.Write(t, top, files{"roles/r/main.yml": "2"}) }, true},
		{"another scenario", func() { gittest.Commit(t, top, files{"gate.yaml": strings.Replace(text, "name: n", "name: m", 1)}) }, true},
	} {
		c.change()
		next := key()
		if (next != last) != c.differs {
			t.Errorf("after %s the key should differ: %v", c.name, c.differs)
		}
		last = next
	}
}

func TestABaseServesOnlyRunsOfTheSameImages(t *testing.T) {
	base := baseRun{Images: map[string]string{"debian": "1"}}
	for node, want := range map[[2]string]bool{{"debian", "1"}: true, {"debian", "2"}: false, {"a new image", "3"}: true} {
		if got := base.usedImagesOf([]evidence.Node{{Image: node[0], ImageID: node[1]}}); got != want {
			t.Errorf("%v: got %v", node, got)
		}
	}
}
