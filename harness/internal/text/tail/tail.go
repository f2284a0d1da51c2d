// Package tail keeps the end of a command's output, to show if the command fails.
package tail

import (
	"strings"
	"sync"
)

const (
	maxBytes = 4 << 10
	maxLines = 15
)

// Buffer remembers the end of what is written to it. The zero value is ready, and it is safe for concurrent use.
type Buffer struct {
	mu   sync.Mutex
	text []byte
	// cut is set once the start of the text has been dropped.
	cut bool
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, p...)
	if extra := len(b.text) - maxBytes; extra > 0 {
		b.text, b.cut = b.text[extra:], true
	}
	return len(p), nil
}

// String returns the last lines as valid UTF-8. It never starts inside a word,
// because the second half of a URL or a password could no longer be redacted.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	text := strings.ToValidUTF8(string(b.text), "?")
	if b.cut {
		text = strings.TrimLeftFunc(text, func(r rune) bool { return r > ' ' })
	}
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-maxLines):], "\n")
}
