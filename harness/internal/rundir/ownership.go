package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
)

// startBytes is how much of a file is read to tell who wrote it. It has room for a first line of many settings.
const startBytes = 4 << 20

// checkOurs returns an error that names the file, unless it is missing, empty or was written by proxygate.
func (f file) checkOurs(dir string) error {
	path := filepath.Join(dir, f.name)
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		opened, err := os.Open(path)
		if err != nil {
			return err
		}
		defer opened.Close()
		start := make([]byte, min(info.Size(), startBytes))
		if _, err := io.ReadFull(opened, start); err != nil {
			return err
		}
		if len(start) == 0 || f.isOurs(withoutBOM(start)) {
			return nil
		}
	}
	return fmt.Errorf("%w %s: it was not written by proxygate; move it, or choose another output folder", ErrRefused, path)
}

func filesOf(kinds ...kind) []file {
	return slices.DeleteFunc(slices.Clone(files), func(f file) bool { return !slices.Contains(kinds, f.kind) })
}

func filesNamed(names ...string) []file {
	return slices.DeleteFunc(slices.Clone(files), func(f file) bool { return !slices.Contains(names, f.name) })
}

// checkOurs names every one of the files that proxygate must not replace.
func checkOurs(dir string, list []file) error {
	var errs []error
	for _, f := range list {
		errs = append(errs, f.checkOurs(dir))
	}
	return errors.Join(errs...)
}

// removeOurs removes those of the files that proxygate wrote, and leaves the others.
func removeOurs(dir string, list []file) error {
	for _, f := range list {
		err := f.checkOurs(dir)
		if err == nil {
			err = os.Remove(filepath.Join(dir, f.name))
		}
		if err != nil && !errors.Is(err, ErrRefused) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// removeRun removes an earlier run. If a new run would replace a file of the user's, it removes only the earlier
// run's reports, which would otherwise pass for the verdict of the run that was refused.
func removeRun(dir string) error {
	if err := errors.Join(checkOurs(dir, filesOf(document, lines, report)), checkScenarioIsOfARun(dir)); err != nil {
		return errors.Join(err, removeOurs(dir, filesOf(report)))
	}
	return removeOurs(dir, slices.Concat(journalsOf(dir), filesOf(report), logsOf(dir), filesOf(document, lines)))
}

// checkScenarioIsOfARun protects a saved scenario that a user has copied, heading and all, to a folder of their own.
func checkScenarioIsOfARun(dir string) error {
	saved := filesNamed(ScenarioFile)[0]
	hasEvidence := slices.ContainsFunc(filesOf(document, lines), func(f file) bool { return f.name != ScenarioFile && f.isIn(dir) })
	if hasEvidence || !saved.isIn(dir) {
		return nil
	}
	saved.isOurs = func([]byte) bool { return false }
	return saved.checkOurs(dir)
}

// logsOf lists the logs that the folder's run.json names.
func logsOf(dir string) (logs []file) {
	run, _ := readRun(dir) // without it, nothing shows that a log is ours
	for _, step := range run.Steps {
		if path.Dir(step.Log) == LogsDir {
			logs = append(logs, file{name: step.Log, isOurs: anyContents})
		}
	}
	return logs
}

// journalsOf lists the folder's journals. The first release gave them no heading, but its report names their units.
func journalsOf(dir string) (journals []file) {
	names, _ := fs.Glob(os.DirFS(dir), JournalsDir+"/*"+journalSuffix)
	if len(names) == 0 {
		return nil
	}
	var judged evidence.Report
	if data, err := os.ReadFile(filepath.Join(dir, ReportFile)); err == nil {
		_ = json.Unmarshal(withoutBOM(data), &judged)
	}
	for _, name := range names {
		journal := file{name: name, isOurs: hasJournalHeading}
		if slices.ContainsFunc(judged.Findings, func(f evidence.Finding) bool { return journalName(f.Node, f.Unit) == name }) {
			journal.isOurs = anyContents
		}
		journals = append(journals, journal)
	}
	return journals
}

func anyContents([]byte) bool { return true }
