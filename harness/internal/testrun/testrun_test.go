package testrun

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"
)

func TestScenarios(t *testing.T) {
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{"b.yml": {}, "a.YAML": {}, ".lint.yaml": {}, "notes.md": {}, "plays.yaml/site.yml": {}, "none/notes.md": {}})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := Scenarios(dir); err != nil || !slices.Equal(got, []string{filepath.Join(dir, "a.YAML"), filepath.Join(dir, "b.yml")}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range []string{"none", "missing", "b.yml"} {
		if got, err := Scenarios(filepath.Join(dir, bad)); err == nil {
			t.Errorf("%s: got %v and no error", bad, got)
		}
	}
}
