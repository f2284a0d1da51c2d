package image

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

const (
	tailBytes = 16 << 10
	tailLines = 15
)

// tail keeps the end of a build's output, which is of interest only if the build fails.
type tail struct{ data []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-tailBytes):]
	return len(p), nil
}

var colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// explain adds the last lines to err, without the password of the user's own proxy.
func (t *tail) explain(err error) error {
	text := redact.New("", "").String(colour.ReplaceAllString(string(t.data), ""))
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return err
	}
	return fmt.Errorf("%w\n  %s", err, strings.Join(lines[max(0, len(lines)-tailLines):], "\n  "))
}
