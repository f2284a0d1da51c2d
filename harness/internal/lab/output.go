package lab

import (
	"bytes"
	"io"
	"strings"
	"sync"
)

const (
	tailBytes = 4 << 10
	tailLines = 15
	// maxLine is where a line with no end is passed on anyway.
	maxLine = 64 << 10
)

// tail remembers the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-tailBytes):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.Split(strings.TrimSpace(strings.ToValidUTF8(string(t.text), "?")), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}

// lineWriter passes on whole lines, each with a prefix, so that nodes that talk at once stay readable.
type lineWriter struct {
	to      io.Writer
	prefix  string
	pending []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.pending = append(w.pending, p...)
	end := bytes.LastIndexByte(w.pending, '\n') + 1
	if len(w.pending)-end > maxLine {
		end = len(w.pending)
	}
	return len(p), w.emit(end)
}

// Close passes on a last line that has no end.
func (w *lineWriter) Close() error { return w.emit(len(w.pending)) }

func (w *lineWriter) emit(end int) error {
	if end == 0 {
		return nil
	}
	var out []byte
	for line := range bytes.Lines(w.pending[:end]) {
		out = append(append(append(out, w.prefix...), bytes.TrimSuffix(line, []byte("\n"))...), '\n')
	}
	w.pending = w.pending[:copy(w.pending, w.pending[end:])]
	_, err := w.to.Write(out)
	return err
}

// stepOutput is where a step's output goes: its log and, if wanted, the user.
type stepOutput struct {
	mu   sync.Mutex
	log  io.Writer
	echo io.Writer
}

func (o *stepOutput) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.echo != nil {
		_, _ = o.echo.Write(p) // a closed terminal loses no evidence
	}
	return o.log.Write(p)
}
