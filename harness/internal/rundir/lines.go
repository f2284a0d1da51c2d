package rundir

import (
	"iter"
	"os"
	"path/filepath"
)

// Lines is a file of evidence that has one T on each line. The table in files.go lists them.
type Lines[T any] struct{ Name string }

// Add redacts a value and appends it to the file. If T has a JSON field "step", Writer.Forget drops it with its step.
func (l Lines[T]) Add(w *Writer, value T) error { return w.add(l.Name, scrubbed(w.secrets, value)) }

// Read yields the lines in the order written. A line that cannot be read yields an error, and the rest follow.
func (l Lines[T]) Read(s *Saved) iter.Seq2[T, error] {
	return readLines[T](filepath.Join(s.Dir, l.Name))
}

// In reports whether a run has the file. A run of an earlier release lacks the files that were added since.
func (l Lines[T]) In(s *Saved) bool {
	_, err := os.Stat(filepath.Join(s.Dir, l.Name))
	return err == nil
}
