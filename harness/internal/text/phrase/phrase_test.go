package phrase

import (
	"strings"
	"testing"
)

func TestPhrases(t *testing.T) {
	parts := []string{"", "a", "", "b"}
	for _, c := range []struct{ got, want string }{
		{Count(0, "flow"), "0 flows"},
		{Count(1, "flow"), "1 flow"},
		{List(nil), ""},
		{List(strings.Fields("a")), "a"},
		{List(strings.Fields("a b c d e f")), "a, b, c, d, e and f"},
		{List(strings.Fields("a b c d e f g")), "a, b, c, d, e and 2 more"},
		{Join(": ", parts...), "a: b"},
		{strings.Join(parts, ","), ",a,,b"}, // Join has left its argument alone.
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
