package lab

import (
	"bytes"
	"io"
	"sync"
)

// maxLine is the length at which a line with no end is passed on anyway.
const maxLine = 64 << 10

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
