// Package testrun is what the glue for Ginkgo and for plain testing share:
// a test's temporary output folder, and a folder of scenario files.
package testrun

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/proxygate/proxygate/harness"
)

// Folder is the Out of one lab.
type Folder string

// NewFolder makes a temporary folder. Unlike t.TempDir, it can outlive a failed test.
func NewFolder() (Folder, error) {
	dir, err := os.MkdirTemp("", "proxygate-")
	return Folder(dir), err
}

// Dir is the run's own folder. It is empty if the lab wrote nothing.
func (f Folder) Dir() string {
	entries, _ := os.ReadDir(string(f))
	if len(entries) == 0 {
		return ""
	}
	return filepath.Join(string(f), entries[0].Name())
}

// Result judges what the folder holds. It is nil if that is no run.
func (f Folder) Result() *harness.Result {
	dir := f.Dir()
	if dir == "" {
		return nil
	}
	result, _ := harness.Check(dir, nil) // the report has the gaps too
	return result
}

// Release removes the folder, unless it holds the evidence of a failed test.
func (f Folder) Release(failed bool) error {
	if failed && f.Dir() != "" {
		return nil
	}
	return os.RemoveAll(string(f))
}

// Scenarios lists the YAML files of a folder, without its subfolders. Finding none is an error.
func Scenarios(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		if ext := strings.ToLower(filepath.Ext(name)); (ext == ".yaml" || ext == ".yml") && !entry.IsDir() && name[0] != '.' {
			files = append(files, filepath.Join(dir, name))
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no scenario: no file's name ends in .yaml or .yml", dir)
	}
	return files, nil
}
