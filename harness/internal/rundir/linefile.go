package rundir

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
)

// flushBytes is how much of a JSON Lines file is held before it is written.
const flushBytes = 64 << 10

// lineFile is a JSON Lines file that grows. It writes whole lines only, so that tail -f never shows half of one.
type lineFile struct {
	path    string
	file    *os.File
	pending bytes.Buffer
	encoder *json.Encoder
	count   int
}

func openLineFile(path string) (*lineFile, error) {
	l := &lineFile{path: path}
	l.encoder = json.NewEncoder(&l.pending)
	l.encoder.SetEscapeHTML(false)
	return l, l.open()
}

func (l *lineFile) open() (err error) {
	l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	return err
}

func (l *lineFile) add(value any) error {
	l.count++
	if err := l.encoder.Encode(value); err != nil {
		return err
	}
	if l.pending.Len() >= flushBytes {
		return l.flush()
	}
	return nil
}

func (l *lineFile) flush() error {
	_, err := l.pending.WriteTo(l.file)
	l.pending.Reset()
	return err
}

// resume counts the lines that the file has. If it has fewer than run.json says, the higher count is kept, so that the rules notice the loss.
func (l *lineFile) resume(saved int) error {
	err := l.scan(func([]byte) error {
		l.count++
		return nil
	})
	l.count = max(l.count, saved)
	return err
}

// forget rewrites the file without a step's lines.
func (l *lineFile) forget(step string) error {
	if err := l.flush(); err != nil {
		return err
	}
	dropped := 0
	err := replaceFile(l.path, func(w io.Writer) error {
		return l.scan(func(line []byte) error {
			var head struct {
				Step string `json:"step"`
			}
			if json.Unmarshal(line, &head) == nil && head.Step == step {
				dropped++
				return nil
			}
			_, err := w.Write(line)
			return err
		})
	})
	if err != nil {
		return err
	}
	l.count -= dropped
	return errors.Join(l.file.Close(), l.open())
}

func (l *lineFile) scan(visit func(line []byte) error) error {
	file, err := os.Open(l.path)
	if err != nil {
		return err
	}
	defer file.Close()
	batches := scanBatches(file)
	for batches.Scan() {
		for line := range bytes.Lines(batches.Bytes()) {
			if err := visit(line); err != nil {
				return err
			}
		}
	}
	return batches.Err()
}
