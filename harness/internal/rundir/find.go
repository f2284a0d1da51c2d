package rundir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Find lists the folders of all runs in dir and below it, at any depth, in the order of their paths.
// It includes runs that have lost files, so that Open reports them and no caller passes over them.
func Find(dir string) ([]string, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoRun, err)
	}
	s := search{visited: map[string]bool{}}
	if err := s.visit(dir); err != nil {
		return nil, fmt.Errorf("%w: a folder that may hold a run cannot be read: %w", ErrDamaged, err)
	}
	if len(s.runs) == 0 {
		return nil, fmt.Errorf("%w in %s or its subfolders: give the folder that proxygate run wrote", ErrNoRun, dir)
	}
	// proxygate check --out writes reports with no evidence beside them. Reports about any other run are all that is left of it.
	var names []string
	for _, run := range s.runs {
		if len(s.reportsOnly) == 0 {
			break
		}
		if sc, err := readScenario(run); err == nil {
			names = append(names, sc.Name)
		}
	}
	lost := slices.DeleteFunc(s.reportsOnly, func(dir string) bool { return slices.Contains(names, filepath.Base(dir)) })
	return slices.Sorted(slices.Values(append(s.runs, lost...))), nil
}

// OpenAll opens every run that Find lists.
func OpenAll(dir string) ([]*Saved, error) {
	dirs, err := Find(dir)
	if err != nil {
		return nil, err
	}
	runs := make([]*Saved, len(dirs))
	for i, dir := range dirs {
		if runs[i], err = Open(dir); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

type search struct {
	// visited holds real paths, because symbolic links are followed and may form a loop.
	visited           map[string]bool
	runs, reportsOnly []string
}

func (s *search) visit(dir string) error {
	resolved, err := filepath.EvalSymlinks(dir)
	if err == nil {
		resolved, err = filepath.Abs(resolved)
	}
	if err != nil || s.visited[resolved] {
		return err
	}
	s.visited[resolved] = true
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	switch {
	case holdsRun(dir):
		s.runs = append(s.runs, dir)
	case holdsVerdict(dir):
		s.reportsOnly = append(s.reportsOnly, dir)
	}
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			continue
		}
		sub := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(sub); err == nil && info.IsDir() {
			if err := s.visit(sub); err != nil {
				return err
			}
		}
	}
	return nil
}

// holdsRun reports whether dir has any file that only a run writes. The standalone proxy also writes flows.
func holdsRun(dir string) bool {
	if slices.ContainsFunc(filesOf(document, lines), func(f file) bool { return f.name != Flows.Name && f.isIn(dir) }) {
		return true
	}
	_, err := os.Stat(filepath.Join(dir, LogsDir))
	return holdsVerdict(dir) && (err == nil || filesNamed(Flows.Name)[0].isIn(dir))
}

func holdsVerdict(dir string) bool {
	return slices.ContainsFunc(filesOf(report), func(f file) bool { return f.name != HARFile && f.isIn(dir) })
}

// isIn reports whether dir has the file, and it may be proxygate's: one that is empty or cannot be read counts.
func (f file) isIn(dir string) bool {
	path := filepath.Join(dir, f.name)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return errors.Is(err, fs.ErrPermission)
	}
	opened, err := os.Open(path)
	if err != nil {
		return true
	}
	defer opened.Close()
	start, err := io.ReadAll(io.LimitReader(opened, startBytes))
	return err != nil || len(start) == 0 || f.isOurs(withoutBOM(start))
}
