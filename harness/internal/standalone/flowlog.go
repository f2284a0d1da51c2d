package standalone

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rundir/capture"
)

// A flowLog writes flows.jsonl as flows end, and flows.har from it at the close.
type flowLog struct {
	harPath string
	file    *os.File
	out     *bufio.Writer
	encoder *json.Encoder
	err     error
}

func createFlowLog(dir string) (*flowLog, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	l := &flowLog{harPath: filepath.Join(dir, "flows.har")}
	// An earlier run's would pass for this one's if the proxy were killed.
	if err := os.Remove(l.harPath); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var err error
	if l.file, err = os.Create(filepath.Join(dir, "flows.jsonl")); err != nil {
		return nil, err
	}
	l.out = bufio.NewWriterSize(l.file, 256<<10)
	l.encoder = json.NewEncoder(l.out)
	l.encoder.SetEscapeHTML(false)
	return l, nil
}

func (l *flowLog) add(flow evidence.Flow) {
	// Flushing between lines spares a reader half of one.
	if l.out.Available() < l.out.Size()/2 {
		l.err = cmp.Or(l.err, l.out.Flush())
	}
	l.err = cmp.Or(l.err, l.encoder.Encode(flow))
}

func (l *flowLog) flush() error {
	if err := cmp.Or(l.err, l.out.Flush()); err != nil {
		return fmt.Errorf("recording: %w", err)
	}
	return nil
}

func (l *flowLog) close() error {
	return errors.Join(l.writeHAR(), l.file.Close())
}

func (l *flowLog) writeHAR() error {
	if err := l.flush(); err != nil {
		return err
	}
	if _, err := l.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	har, err := os.Create(l.harPath)
	if err != nil {
		return err
	}
	err = capture.WriteHAR(har, func(yield func(evidence.Flow, error) bool) {
		for decoder := json.NewDecoder(bufio.NewReaderSize(l.file, 64<<10)); decoder.More(); {
			var flow evidence.Flow
			if err := decoder.Decode(&flow); !yield(flow, err) || err != nil {
				return
			}
		}
	})
	return errors.Join(err, har.Close())
}
