package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/scenario"
)

const gateFile = "{version: 1, name: cluster, nodes: [{name: n}], steps: [{name: s, run: 'true'}]}"

// afterPassingRuns moves to a new folder in which gate.yaml, a Kubespray and another scenario have each passed.
func afterPassingRuns(t *testing.T, scenarioText string) {
	t.Helper()
	passed := editedRun(t, goodRun, "run.json", `"nodes":`, `"command": "proxygate run gate.yaml", "nodes":`)
	expectExit(t, exitPass, []string{"check", "--out", filepath.Dir(passed), passed})
	other := os.DirFS(goodRun)
	dir := t.TempDir()
	for name, evidence := range map[string]string{"cluster": passed, "kubespray": "", "other": ""} {
		to, from := filepath.Join(dir, "out", name), other
		if evidence != "" {
			from = os.DirFS(evidence)
		}
		for _, err := range []error{os.CopyFS(to, from), os.CopyFS(to, os.DirFS(filepath.Join(filepath.Dir(passed), "cluster")))} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	t.Chdir(dir)
	t.Setenv("DOCKER_HOST", "unix:///no/engine.sock")
	if scenarioText != "" {
		if err := os.WriteFile("gate.yaml", []byte(scenarioText), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// expectWithdrawn checks that the named run alone has lost its reports, and that it has kept its evidence.
func expectWithdrawn(t *testing.T, withdrawn string) {
	t.Helper()
	for _, name := range []string{"cluster", "kubespray", "other"} {
		for _, file := range []string{"report.json", "junit.xml", "report.html", "flows.jsonl"} {
			_, err := os.Stat(filepath.Join("out", name, file))
			if want := name != withdrawn || file == "flows.jsonl"; want != (err == nil) {
				t.Errorf("out/%s/%s should exist: %v; got %v", name, file, want, err)
			}
		}
	}
}

func TestARefusedRunLeavesNoEarlierVerdict(t *testing.T) {
	edited := func(old, replacement string) string { return strings.Replace(gateFile, old, replacement, 1) }
	for name, c := range map[string]struct{ file, args, withdrawn string }{
		"an unknown key":           {edited("steps", "stesp"), "run --out out gate.yaml", "cluster"},
		"a misspelt name key":      {edited("name: cluster", "namme: cluster"), "run --out out ./gate.yaml", "cluster"},
		"a name that is a path":    {edited("cluster", "../out/other"), "run --out out gate.yaml", "cluster"},
		"no YAML":                  {"{{{", "run --out=out gate.yaml", "cluster"},
		"no file":                  {"", "run --out out gate.yaml", "cluster"},
		"a missing playbook":       {edited("run: 'true'", "playbook: gone.yml"), "run --out out gate.yaml", "cluster"},
		"another file is missing":  {gateFile, "run --out out gone.yaml gate.yaml", "cluster"},
		"an unknown flag":          {gateFile, "run --kep gate.yaml --out out", "cluster"},
		"an unknown short flag":    {gateFile, "run -vx gate.yaml --out out", "cluster"},
		"a value of a wrong type":  {gateFile, "run -j many --out out gate.yaml", "cluster"},
		"a flag with no value":     {gateFile, "run --out out gate.yaml --only", "cluster"},
		"an unknown rule":          {gateFile, "run --out out --only other gate.yaml", "cluster"},
		"a missing baseline":       {gateFile, "run --out out --baseline other.yaml gate.yaml", "cluster"},
		"a bad shard":              {gateFile, "run --out out --shard 3/2 gate.yaml", "cluster"},
		"an unknown step":          {gateFile, "run --out out --pause-after t gate.yaml", "cluster"},
		"no Kubespray":             {"", "kubespray --out out gone", "kubespray"},
		"a bad flag for Kubespray": {"", "kubespray --nodes few --out out .", "kubespray"},
		"a command that only asks": {"", "kubespray --out out --print-scenario gone", ""},
	} {
		t.Run(name, func(t *testing.T) {
			afterPassingRuns(t, c.file)
			expectExit(t, exitUsage, strings.Fields(c.args))
			expectWithdrawn(t, c.withdrawn)
		})
	}
}

func TestAJobWhoseTurnNeverComesLeavesNoEarlierVerdict(t *testing.T) {
	afterPassingRuns(t, gateFile)
	sc, err := scenario.Load("gate.yaml")
	if err != nil {
		t.Fatal(err)
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	batch := gate.Batch{Out: "out", Parallel: 1, Console: gate.NewConsole(io.Discard, io.Discard, false)}
	if results, err := batch.Run(interrupted, []gate.Job{{Scenario: sc}}); err != nil || results[0].Report.Verdict != "" {
		t.Errorf("got %+v, %v", results, err)
	}
	expectWithdrawn(t, "cluster")
}

func TestCheckJudgesEveryRunBelowItsFolder(t *testing.T) {
	tree := func(deep string, lost ...string) string {
		top := t.TempDir()
		for to, from := range map[string]string{"good": goodRun, "good/shards/2/deep": deep} {
			if err := os.CopyFS(filepath.Join(top, to), os.DirFS(from)); err != nil {
				t.Fatal(err)
			}
		}
		for _, name := range lost {
			if err := os.Remove(filepath.Join(top, "good/shards/2/deep", name)); err != nil {
				t.Fatal(err)
			}
		}
		return top
	}
	expectExit(t, exitPass, []string{"check", tree(goodRun)})
	expectExit(t, exitFindings, []string{"check", tree(badRun)}, "PASS cluster", "FAIL cluster")
	for _, lost := range [][]string{{"run.json"}, {"scenario.yaml"}, {"flows.jsonl"}, {"settings.jsonl"}, {"run.json", "settings.jsonl"}} {
		top := tree(goodRun, lost...)
		expectExit(t, exitNoVerdict, []string{"check", top}, "PASS cluster", lost[0])
		expectExit(t, exitNoVerdict, []string{"learn", top}, lost[0])
		expectExit(t, exitNoVerdict, []string{"diff", top, top}, lost[0])
	}

	out := t.TempDir()
	expectExit(t, exitPass, []string{"check", "--out", out, goodRun})
	expectExit(t, exitUsage, []string{"check", "--out", out, "--baseline", "gone.yaml", goodRun})
	if _, err := os.Stat(filepath.Join(out, "cluster", "report.json")); err == nil {
		t.Error("a refused check left the earlier verdict")
	}
}
