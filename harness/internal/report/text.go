package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/proxygate/proxygate/harness/internal/text/plain"
)

const ellipsis = "…"

// head keeps about the first n bytes of s.
func head(s string, n int) string {
	if len(s) <= n+len(ellipsis) {
		return s
	}
	return s[:runeStart(s, n)] + ellipsis
}

// tail keeps about the last n bytes of s.
func tail(s string, n int) string {
	if len(s) <= n+len(ellipsis) {
		return s
	}
	return ellipsis + s[runeStart(s, len(s)-n):]
}

// runeStart moves an offset into s, and back to the start of its character.
func runeStart(s string, i int) int {
	i = max(0, min(i, len(s)))
	for i > 0 && i < len(s) && !utf8.RuneStart(s[i]) {
		i--
	}
	return i
}

// lines splits text and shortens it. It keeps more of the end, where a failed command says why.
func lines(text string, most, width int) []string {
	text = strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	if text == "" {
		return nil
	}
	all := strings.Split(text, "\n")
	if len(all) > most {
		first, last := most/4, most-most/4-1
		note := fmt.Sprintf("%s %d more lines", ellipsis, len(all)-first-last)
		all = append(append(all[:first:first], note), all[len(all)-last:]...)
	}
	for i, line := range all {
		all[i] = plain.Visible(head(line, width))
	}
	return all
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return thousands(n) + " " + noun + "s"
}

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

// labelled is "" if the value is.
func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}
