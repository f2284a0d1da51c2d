package plain

import "testing"

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"héllo 内部 C:\\x":       "héllo 内部 C:\\x",
		"a\x1b[2J\r\n\tb":      `a\x1b[2J\r\n b`,
		"\u202e\u009b\xff":     `\u202e\u009b\xff`,
		"  ::add-mask::secret": `  \::add-mask::secret`,
		"a ##[error]b":         `a ##\[error]b`,
		"::1,fd77::11":         "::1,fd77::11",
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}
