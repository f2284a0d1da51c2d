package rundir

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// CheckReports returns an error that names each file in dir that has a report's name and that proxygate did not write.
func CheckReports(dir string) error { return checkOurs(dir, filesOf(report)) }

// WriteReport writes one of the reports in the table of files. The caller must hold the folder's lock.
// If writing fails the earlier report is removed too, so that an old verdict cannot pass for the new one.
func WriteReport(dir, name string, write func(io.Writer) error) error {
	row := filesNamed(name)
	if len(row) == 0 {
		return fmt.Errorf("writing %s: the table of the output folder's files has no such report", name)
	}
	err := checkOurs(dir, row)
	if err == nil {
		err = replaceFile(filepath.Join(dir, name), write)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("writing %s: %w", name, err), removeOurs(dir, row))
	}
	return nil
}

// RemoveReports removes the reports that proxygate wrote in dir, for a run that will not get as far as writing its own.
// It creates no folder, and refuses one that another command is writing to.
func RemoveReports(dir string) error {
	if info, _ := os.Stat(dir); info == nil || !info.IsDir() {
		return nil
	}
	unlock, err := Lock(dir)
	if err != nil {
		return err
	}
	defer unlock()
	return removeReports(dir)
}

// removeReports also removes the journals, since the findings decide which are saved.
func removeReports(dir string) error {
	return removeOurs(dir, append(journalsOf(dir), filesOf(report)...))
}
