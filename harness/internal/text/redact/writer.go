package redact

import (
	"bytes"
	"io"
)

// maxLine is the length at which a line that has not ended is passed on anyway.
const maxLine = 1 << 20

// Writer masks as String does, wherever the writes are cut. It holds back the line that has not ended.
// Close writes that out, and leaves w open. The result is not safe for concurrent use.
func (r *Redactor) Writer(w io.Writer) io.WriteCloser {
	return &writer{redactor: r, to: w, byLine: true}
}

// Interactive is a Writer for a program that a person is talking to. It holds back only what may be the start
// of a secret, so that a prompt shows at once. In return it masks only the secrets that r has been told of.
func (r *Redactor) Interactive(w io.Writer) io.WriteCloser { return &writer{redactor: r, to: w} }

type writer struct {
	redactor *Redactor
	to       io.Writer
	byLine   bool
	// held may be the start of a secret. line has had the known secrets masked, and waits for its end.
	held, line []byte
}

func (w *writer) Write(p []byte) (int, error) {
	w.held = append(w.held, p...)
	if err := w.pass(false); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *writer) Close() error { return w.pass(true) }

func (w *writer) pass(final bool) error {
	out := w.take(final)
	if len(out) == 0 {
		return nil
	}
	_, err := io.WriteString(w.to, out)
	return err
}

// take returns, masked, all that can be judged without what follows.
func (w *writer) take(final bool) string {
	r, lock := w.redactor.read()
	defer lock.RUnlock()
	masked, rest := r.inText.maskStart(w.held, final)
	waiting := len(w.line)
	w.line = append(w.line, masked...)
	w.held = append(w.held[:0], rest...)

	end := 0
	if newline := bytes.LastIndexAny(w.line[waiting:], "\r\n"); newline >= 0 {
		end = waiting + newline + 1
	}
	switch {
	case final || !w.byLine:
		end = len(w.line)
	case len(w.line)-end > maxLine:
		// A comma is the likeliest place to be outside a credential.
		if end = bytes.LastIndex(w.line, []byte(", ")); end < maxLine/2 {
			end = len(w.line)
		}
	}
	out := string(w.line[:end])
	w.line = append(w.line[:0], w.line[end:]...)
	if !w.byLine {
		return out
	}
	return r.maskLines(out)
}
