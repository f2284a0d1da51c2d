package gateway

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

// pageSize bounds one answer to the host.
const pageSize = 5000

// eventLog is on disk, so a long run costs no memory and any number of readers can follow it.
type eventLog struct {
	mu     sync.Mutex
	file   *os.File
	buffer *bufio.Writer
}

func newEventLog() (*eventLog, error) {
	file, err := os.Create("/events.jsonl")
	return &eventLog{file: file, buffer: bufio.NewWriterSize(file, 1<<16)}, err
}

// add appends an event. The buffer remembers a failure, and read reports it.
func (l *eventLog) add(event wire.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = json.NewEncoder(l.buffer).Encode(event)
}

func (l *eventLog) read(offset int64) (wire.Page, error) {
	l.mu.Lock()
	err := l.buffer.Flush()
	size, _ := l.file.Seek(0, io.SeekCurrent)
	l.mu.Unlock()
	if err != nil {
		return wire.Page{}, fmt.Errorf("the gateway cannot write its log: %w", err)
	}
	if offset < 0 {
		offset = size
	}
	page := wire.Page{Next: offset}
	lines := bufio.NewReader(io.NewSectionReader(l.file, offset, size-offset))
	for page.Next < size && len(page.Events) < pageSize {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return page, err
		}
		var event wire.Event
		if err := json.Unmarshal(line, &event); err != nil {
			return page, err
		}
		page.Events = append(page.Events, event)
		page.Next += int64(len(line))
	}
	page.More = page.Next < size
	return page, nil
}
