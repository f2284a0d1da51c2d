package tail

import (
	"fmt"
	"strings"
	"testing"
)

func TestBufferKeepsTheEnd(t *testing.T) {
	for name, c := range map[string]struct{ written, want string }{
		"short":         {"one\ntwo\n", "one\ntwo"},
		"invalid UTF-8": {"a\xffb", "a?b"},
		"many lines":    {"first\n" + strings.Repeat("x\n", maxLines), strings.Repeat("x\n", maxLines-1) + "x"},
		"a cut word":    {"http://u:" + strings.Repeat("p", maxBytes) + "@host failed", "failed"},
	} {
		var b Buffer
		_, _ = fmt.Fprint(&b, c.written)
		if got := b.String(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
