package standalone

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/proxygate/proxygate/fakeproxy"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

// maxBacklog bounds the lines that wait for a reader who has stopped reading.
const maxBacklog = 1 << 20

// A screen prints a line for each exchange. If nobody reads them, it drops lines, so that
// requests are still served and recorded.
type screen struct {
	backlog []byte
	skipped int
	batches chan []byte
	done    chan struct{}
}

func newScreen(w io.Writer) *screen {
	s := &screen{batches: make(chan []byte, 1), done: make(chan struct{})}
	go func() {
		defer close(s.done)
		for batch := range s.batches {
			_, _ = w.Write(batch)
		}
	}()
	return s
}

func (s *screen) add(x fakeproxy.Exchange) {
	if len(s.backlog) > maxBacklog {
		s.skipped++
		return
	}
	s.backlog = appendLine(s.backlog, x)
}

func (s *screen) flush() {
	if len(s.backlog) > 0 && len(s.batches) == 0 {
		s.batches <- s.take()
	}
}

func (s *screen) take() []byte {
	batch := s.backlog
	if s.skipped > 0 {
		batch = fmt.Appendf(batch, "(%d lines skipped: the output was not being read)\n", s.skipped)
	}
	s.backlog, s.skipped = make([]byte, 0, len(batch)), 0
	return batch
}

func (s *screen) close() {
	go func() {
		s.batches <- s.take()
		close(s.batches)
	}()
	select {
	case <-s.done:
	case <-time.After(2 * time.Second):
	}
}

func appendLine(line []byte, x fakeproxy.Exchange) []byte {
	status := "---"
	if x.Status != 0 {
		status = strconv.Itoa(x.Status)
	}
	line = x.Time.AppendFormat(line, time.TimeOnly)
	for _, word := range [...]string{status, cmp.Or(x.Method, "-"), cmp.Or(x.URL, x.Target, "-")} {
		line = append(append(line, ' '), plain.Line(word)...)
	}
	if x.Open {
		return append(line, " (in progress)\n"...)
	}
	line = append(append(line, ' '), size(x.Received)...)
	line = append(append(line, ' '), x.Duration.Round(time.Millisecond/10).String()...)
	if x.Unfinished {
		line = append(line, " (still open)"...)
	}
	if x.Problem != "" {
		line = fmt.Appendf(line, " %s:", x.Problem)
	}
	if x.Detail != "" {
		line = append(append(line, ' '), plain.Line(x.Detail)...)
	}
	return append(line, '\n')
}

func size(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10) + " B"
	}
	value, units := float64(n)/1000, []string{" kB", " MB", " GB", " TB"}
	for ; value >= 999.95 && len(units) > 1; units = units[1:] {
		value /= 1000
	}
	return strconv.FormatFloat(value, 'f', 1, 64) + units[0]
}
