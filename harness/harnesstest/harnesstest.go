// Package harnesstest runs labs in plain Go tests. A lab is removed when its
// test ends. So is its output folder, unless the test failed: then the log names it.
package harnesstest

import (
	"path/filepath"
	"testing"

	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/testrun"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Load reads a scenario file. A bad one ends the test.
func Load(t testing.TB, path string) *scenario.Scenario {
	t.Helper()
	sc, err := scenario.Load(path)
	must(t, err)
	return sc
}

// Run runs a whole scenario. Bad input or missing evidence ends the test; findings are for the test to judge.
func Run(t testing.TB, sc *scenario.Scenario) *harness.Result {
	t.Helper()
	result, err := harness.Run(t.Context(), sc, options(t))
	must(t, err)
	return result
}

// Start boots a scenario's nodes and runs none of its steps. The lab lasts until the test and its subtests end.
func Start(t testing.TB, sc *scenario.Scenario) *harness.Lab {
	t.Helper()
	lab, err := harness.Start(t.Context(), sc, options(t))
	must(t, err)
	t.Cleanup(func() {
		if err := lab.Close(); err != nil {
			t.Errorf("proxygate: %v", err)
		}
	})
	return lab
}

// RunFolder runs each .yaml and .yml file of dir as a subtest, which fails unless
// the scenario passes. A folder with none fails the test.
func RunFolder(t *testing.T, dir string) {
	t.Helper()
	files, err := testrun.Scenarios(dir)
	must(t, err)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			if result := Run(t, Load(t, file)); result.Report.Verdict != evidence.Pass {
				t.Errorf("%s does not pass", file)
			}
		})
	}
}

func options(t testing.TB) harness.Options {
	t.Helper()
	folder, err := testrun.NewFolder()
	must(t, err)
	t.Cleanup(func() {
		if dir := folder.Dir(); t.Failed() && dir != "" {
			if result := folder.Result(); result != nil {
				t.Logf("proxygate report:\n%s", result)
			}
			t.Logf("proxygate evidence: %s", dir)
		}
		if err := folder.Release(t.Failed()); err != nil {
			t.Errorf("proxygate: %v", err)
		}
	})
	return harness.Options{Out: string(folder), Log: t.Output()}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("proxygate: %v", err)
	}
}
