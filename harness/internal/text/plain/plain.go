// Package plain escapes text that a client or a node wrote, so that a terminal or a CI log shows it and does not obey it.
package plain

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// GitHub's runner obeys a log line that starts with ::name::, or holds ##[name] anywhere.
var workflowCommand = regexp.MustCompile(`^(\s*)(::[A-Za-z].*::)`)

// Line makes text safe to print as one line of a terminal or a
// CI log. What would move the cursor, break the line, reorder the text or
// command the CI's runner is written as an escape, such as \x1b.
func Line(s string) string {
	s = strings.ReplaceAll(Visible(s), "##[", `##\[`)
	// Most lines skip the regular expression, since the standalone proxy prints a line for each request.
	if !strings.Contains(s, "::") {
		return s
	}
	return workflowCommand.ReplaceAllString(s, `$1\$2`)
}

// Visible writes control characters, invisible ones and broken UTF-8 as escapes.
func Visible(s string) string {
	if isPrintableASCII(s) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '\t':
			out.WriteByte(' ')
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
		s = s[size:]
	}
	return out.String()
}
func isPrintableASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}
