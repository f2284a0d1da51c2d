package harness_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestBadInputLeavesNothingBehind(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	for want, sc := range map[string]*scenario.Scenario{
		"is nil":   nil,
		"no steps": {Nodes: []scenario.Node{{Name: "n1"}}},
		"nodes":    {Steps: []scenario.Step{{Name: "deploy", Run: "true"}}},
	} {
		if result, err := harness.Run(t.Context(), sc, harness.Options{}); result != nil || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v and %v, want an error with %q", result, err, want)
		}
	}
	if left, err := os.ReadDir(temp); len(left) > 0 || err != nil {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestFlowsThatAreGoneAreAnError(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("cli/testdata/v1/good")); err != nil {
		t.Fatal(err)
	}
	result, err := harness.Check(dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(filepath.Join(dir, "flows.jsonl"), 0); err != nil {
		t.Fatal(err)
	}
	for _, err = range result.Flows() {
	}
	if !strings.Contains(fmt.Sprint(err), "has lost flows") {
		t.Errorf("got %v", err)
	}
}
