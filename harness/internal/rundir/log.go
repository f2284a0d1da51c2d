package rundir

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"sync"
)

// maxLog is the size at which a step's log is cut. A whole Kubespray install writes a few MiB.
const maxLog = 256 << 20

const (
	journalSuffix = ".journal.txt"
	// journalHeading tells a saved journal from a file of the user's.
	journalHeading = "-- Saved by proxygate --\n"
)

func journalName(node, unit string) string {
	return path.Join(JournalsDir, fileName(node)+"_"+fileName(unit)+journalSuffix)
}

func hasJournalHeading(start []byte) bool { return bytes.HasPrefix(start, []byte(journalHeading)) }

var unsafeInName = regexp.MustCompile(`[^\pL\pN._@-]+`)

func fileName(name string) string {
	runes := []rune(unsafeInName.ReplaceAllString(name, "_"))
	return string(runes[:min(len(runes), 50)])
}

// Log starts a step's log, and also returns its path relative to the folder.
// The log is safe for concurrent use. A step that runs again gets a new one.
func (w *Writer) Log(step string) (io.WriteCloser, string, error) {
	if err := os.MkdirAll(filepath.Join(w.dir, LogsDir), 0o755); err != nil {
		return nil, "", err
	}
	for {
		w.mu.Lock()
		w.logs++
		rel := path.Join(LogsDir, fmt.Sprintf("%02d-%s.log", w.logs, fileName(w.secrets.Value(step))))
		w.mu.Unlock()
		file, err := os.OpenFile(filepath.Join(w.dir, rel), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return nil, "", err
		}
		// The cut comes after the redactor, so that it cannot leave half a password.
		capped := &cappedFile{file: file, limit: w.logLimit}
		return &stepLog{file: capped, redacted: w.secrets.Writer(capped)}, rel, nil
	}
}

// Journal saves the journal of a unit that a finding blames.
func (w *Writer) Journal(node, unit, text string) error {
	if err := os.MkdirAll(filepath.Join(w.dir, JournalsDir), 0o755); err != nil {
		return err
	}
	journal := file{name: journalName(w.secrets.Name(node), w.secrets.Name(unit)), isOurs: hasJournalHeading}
	if err := journal.checkOurs(w.dir); err != nil {
		return err
	}
	return replaceFile(filepath.Join(w.dir, journal.name), contents(journalHeading+w.secrets.String(text)))
}

type stepLog struct {
	mu       sync.Mutex
	redacted io.WriteCloser
	file     *cappedFile
	closed   bool
}

func (l *stepLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return 0, fs.ErrClosed
	}
	if l.file.full {
		return len(p), nil
	}
	return l.redacted.Write(p)
}

func (l *stepLog) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	return cmp.Or(l.redacted.Close(), l.file.file.Close())
}

// cappedFile drops what is written beyond its limit, and says so once.
type cappedFile struct {
	file        *os.File
	size, limit int64
	full        bool
}

func (c *cappedFile) Write(p []byte) (int, error) {
	if c.full {
		return len(p), nil
	}
	if room := c.limit - c.size; int64(len(p)) > room {
		c.full = true
		_, err := fmt.Fprintf(c.file, "%s\n[proxygate: the log is cut here, at its limit of %d bytes]\n", p[:room], c.limit)
		return len(p), err
	}
	n, err := c.file.Write(p)
	c.size += int64(n)
	return n, err
}
