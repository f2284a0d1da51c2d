package rundir

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

func policyScenario() *scenario.Scenario {
	return &scenario.Scenario{
		Version: 1, Name: "s", Nodes: []scenario.Node{{Name: "n"}}, Steps: []scenario.Step{{Name: "a", Run: "true"}, {Name: "b", Run: "true"}},
		Components: []scenario.Component{{Name: "api", Match: scenario.Match{Unit: "api"}, Proxy: scenario.Forbidden}},
		Rules:      map[string]scenario.Severity{"no-proxy-style": scenario.Error, "mirror-miss": scenario.Error},
	}
}

// saveCompleteRun writes a finished run, with a report.json, into dir.
func saveCompleteRun(t *testing.T, dir string) string {
	t.Helper()
	w, err := Create(dir, policyScenario())
	if err != nil {
		t.Fatal(err)
	}
	const judged = `{"version": 1, "scenario": "s", "verdict": "fail", "findings": [
		{"rule": "proxy-leak", "severity": "error", "component": "api"}, {"rule": "no-proxy-style", "severity": "error"},
		{"rule": "mirror-miss", "severity": "error"}]}`
	steps := []evidence.Step{{Name: "a", Outcome: evidence.Succeeded}, {Name: "b", Outcome: evidence.Failed}}
	if err := errors.Join(w.Flow(evidence.Flow{Target: "a.test:443"}), w.Snapshot(evidence.Snapshot{Node: "n"}),
		w.Save(evidence.Run{Complete: true, Steps: steps}), w.Close(), os.WriteFile(filepath.Join(dir, ReportFile), []byte(judged), 0o644)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func rewrite(t *testing.T, dir, name string, change func(string) string) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, name), []byte(change(string(data))), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func damageOf(dir string) error {
	saved, err := Open(dir)
	if err != nil {
		return err
	}
	return saved.Damage()
}

func TestEveryFileThatIsLostOrChangedIsNoticed(t *testing.T) {
	saved, err := Open(saveCompleteRun(t, t.TempDir()))
	if err != nil || saved.Damage() != nil || len(saved.Run.Digests) < 5 {
		t.Fatalf("the untouched run: %+v, %v", saved, err)
	}
	for name := range saved.Run.Digests {
		dir := saveCompleteRun(t, t.TempDir())
		rewrite(t, dir, name, func(text string) string { return string(bom) + strings.ReplaceAll(text, "\n", "\r\n") })
		if err := damageOf(dir); err != nil {
			t.Errorf("%s with a BOM and CRLF: %v", name, err)
		}
		rewrite(t, dir, name, func(text string) string {
			if name == RunFile {
				return strings.Replace(text, `"failed"`, `"succeeded"`, 1)
			}
			return text + "# more\n"
		})
		if err := damageOf(dir); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s was changed: %v", name, err)
		}
		if err := errors.Join(os.Remove(filepath.Join(dir, name)), damageOf(dir)); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s was removed: %v", name, err)
		}
	}
}

func TestAScenarioThatIsCutAtAnyLineIsNoticed(t *testing.T) {
	for _, digests := range []bool{true, false} {
		dir := saveCompleteRun(t, t.TempDir())
		if !digests {
			rewrite(t, dir, RunFile, func(text string) string { return strings.Replace(text, `"digests"`, `"unknown"`, 1) })
		}
		if err := damageOf(dir); err != nil {
			t.Fatalf("digests %v, untouched: %v", digests, err)
		}
		for left := "all"; left != ""; {
			rewrite(t, dir, ScenarioFile, func(text string) string {
				left = text[:strings.LastIndex(text[:len(text)-1], "\n")+1]
				return left
			})
			if err := damageOf(dir); !errors.Is(err, ErrDamaged) {
				t.Fatalf("digests %v: got %v for:\n%s", digests, err, left)
			}
		}
	}
}

func TestAnOldRunThatLostARaisedSeverityIsNoticed(t *testing.T) {
	dir := saveCompleteRun(t, t.TempDir())
	rewrite(t, dir, RunFile, func(text string) string { return strings.Replace(text, `"digests"`, `"unknown"`, 1) })
	rewrite(t, dir, ScenarioFile, func(text string) string { return strings.Replace(text, "mirror-miss", "bypass", 1) })
	if err := damageOf(dir); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "mirror-miss") {
		t.Errorf("got %v", err)
	}
}

func TestContinuingARunKeepsItsDamageVisible(t *testing.T) {
	for target, want := range map[string]error{"a.test": nil, "b.test": ErrDamaged} {
		dir := saveCompleteRun(t, t.TempDir())
		rewrite(t, dir, Flows.Name, func(text string) string { return strings.Replace(text, "a.test", target, 1) })
		edited := policyScenario()
		edited.Rules = nil
		w, err := Append(dir, edited)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(w.SaveScenario(policyScenario()), damageOf(dir), w.Close()); !errors.Is(err, want) {
			t.Errorf("with a flow to %s: got %v, want %v", target, err, want)
		}
	}
}

func TestFindListsRunsAtAnyDepthWhateverIsLeftOfThem(t *testing.T) {
	top := t.TempDir()
	want := []string{saveCompleteRun(t, top), saveCompleteRun(t, filepath.Join(top, "a", "b", "c"))}
	leaveOnly := func(dir, name string) string {
		whole := saveCompleteRun(t, t.TempDir())
		if err := errors.Join(os.MkdirAll(filepath.Join(top, dir), 0o755), os.Rename(filepath.Join(whole, name), filepath.Join(top, dir, name))); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(top, dir)
	}
	for _, name := range []string{RunFile, ScenarioFile, Snapshots.Name, Lookups.Name, ReportFile} {
		want = append(want, leaveOnly("only-"+name, name))
	}
	leaveOnly("recording", Flows.Name)
	leaveOnly("checked-again/s", ReportFile)
	want = append(want, filepath.Join(top, "link"))
	if err := errors.Join(os.Symlink(saveCompleteRun(t, t.TempDir()), filepath.Join(top, "link")), os.Symlink(top, filepath.Join(top, "a", "loop")),
		os.WriteFile(filepath.Join(top, "a", ScenarioFile), []byte("version: 1\n"), 0o644), os.WriteFile(filepath.Join(top, "a", RunFile), []byte("{}"), 0o644)); err != nil {
		t.Fatal(err)
	}
	slices.Sort(want)
	if got, err := Find(top); !slices.Equal(got, want) {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}
