package rundir

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// removeRun deletes the files that a run writes. It refuses a folder in which
// those names are someone else's, as when --out points at the scenario's own folder.
func removeRun(dir string) error {
	for name, mark := range map[string]string{ScenarioFile: scenarioHeader, RunFile: `"proxygate":`} {
		path := filepath.Join(dir, name)
		if data, err := os.ReadFile(path); err == nil && len(data) > 0 && !bytes.Contains(data, []byte(mark)) {
			return fmt.Errorf("%s was not written by proxygate and would be replaced: choose another output folder", path)
		}
	}
	doomed := []string{RunFile, ScenarioFile, FlowsFile, LookupsFile, SettingsFile}
	if holdsRun(dir) {
		for _, pattern := range []string{logPattern, journalPattern} {
			matches, _ := fs.Glob(os.DirFS(dir), pattern)
			doomed = append(doomed, matches...)
		}
	}
	if err := removeReports(dir); err != nil {
		return err
	}
	return removeFiles(dir, doomed...)
}

// removeReports comes before any change to the evidence, so that an old verdict never stands beside new evidence.
func removeReports(dir string) error {
	return removeFiles(dir, ReportFile, JUnitFile, HTMLFile, HARFile)
}

func removeFiles(dir string, names ...string) error {
	for _, name := range names {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
