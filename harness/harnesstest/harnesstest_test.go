package harnesstest_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/harnesstest"
	"github.com/proxygate/proxygate/harness/scenario"
)

// doomed is a test that may fail without failing this one.
type doomed struct {
	testing.TB
	log      strings.Builder
	failed   bool
	cleanups []func()
}

func (d *doomed) Cleanup(f func())                { d.cleanups = append(d.cleanups, f) }
func (d *doomed) Failed() bool                    { return d.failed }
func (d *doomed) Output() io.Writer               { return io.Discard }
func (d *doomed) Logf(format string, args ...any) { fmt.Fprintf(&d.log, format+"\n", args...) }
func (d *doomed) Fatalf(format string, args ...any) {
	d.Logf(format, args...)
	d.failed = true
	runtime.Goexit()
}

// failureOf runs a test that must fail, and returns its log and the folders that it leaves.
func failureOf(t *testing.T, test func(testing.TB)) (log string, left []string) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(temp, "none.sock"))
	d, done := &doomed{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(d)
	}()
	<-done
	for _, cleanup := range slices.Backward(d.cleanups) {
		cleanup()
	}
	if !d.failed {
		t.Fatal("the test did not fail")
	}
	left, _ = filepath.Glob(filepath.Join(temp, "*"))
	return d.log.String(), left
}

func TestALabThatCannotStartKeepsAndNamesItsFolder(t *testing.T) {
	log, left := failureOf(t, func(t testing.TB) {
		harnesstest.Start(t, &scenario.Scenario{Name: "deploy", Nodes: []scenario.Node{{Name: "n1"}}})
	})
	if len(left) != 1 || !strings.Contains(log, "proxygate evidence: "+filepath.Join(left[0], "deploy")) || !strings.Contains(log, "none.sock") {
		t.Fatalf("left %v, and logged:\n%s", left, log)
	}
	if _, err := os.Stat(filepath.Join(left[0], "deploy", "run.json")); err != nil {
		t.Error(err)
	}
}

func TestBadInputLeavesNoFolder(t *testing.T) {
	for want, test := range map[string]func(testing.TB){
		"no steps":  func(t testing.TB) { harnesstest.Run(t, &scenario.Scenario{}) },
		"none.yaml": func(t testing.TB) { harnesstest.Load(t, "none.yaml") },
	} {
		if log, left := failureOf(t, test); len(left) > 0 || !strings.Contains(log, want) {
			t.Errorf("left %v, and logged no %q:\n%s", left, want, log)
		}
	}
}
