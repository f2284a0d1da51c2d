package noproxy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

// Describe lints a value and formats the result for a terminal, under the name of the value's source.
func Describe(source, value string) (text string, malformed bool) {
	// Masking comes first, so that the places are those of the text that is shown.
	value = hidePasswords(value, func(int) string { return redact.Mask })
	result := Lint(value)

	var out strings.Builder
	switch {
	case result.Malformed():
		fmt.Fprintf(&out, "%s: malformed\n", source)
	case len(result.Problems) > 0:
		fmt.Fprintf(&out, "%s: well formed, with warnings\n", source)
	case value == "":
		fmt.Fprintf(&out, "%s: ok, and empty\n", source)
	default:
		fmt.Fprintf(&out, "%s: ok\n", source)
	}
	for _, p := range result.Problems {
		severity := "warning"
		if p.Malformed {
			severity = "error"
		}
		column := utf8.RuneCountInString(value[:p.Start]) + 1
		fmt.Fprintf(&out, "%s: %s [%s, at character %d%s]\n", severity, p.Message, p.Cause, column, more(p, " and %d more"))
		out.WriteString(excerpt(value, p))
	}
	for _, p := range result.Notes {
		fmt.Fprintf(&out, "note: %s%s\n", p.Message, more(p, " (and %d more like it)"))
	}
	switch {
	case len(result.Problems) == 0:
	case result.Repaired == "":
		out.WriteString("no entry can be recovered\n")
	case slices.ContainsFunc(result.Problems, func(p Problem) bool { return p.Cause == unrendered.name }):
		fmt.Fprintf(&out, "repaired: %s\nadd what the template should have given\n", result.Repaired)
	default:
		fmt.Fprintf(&out, "repaired: %s\n", result.Repaired)
	}
	return out.String(), result.Malformed()
}

func more(p Problem, format string) string {
	if p.More == 0 {
		return ""
	}
	return fmt.Sprintf(format, p.More)
}

// excerpt shows a problem's place and its surroundings on one line, and marks it on the next.
func excerpt(value string, p Problem) string {
	const margin, longest = 24, 48
	before := visible(value[:p.Start])
	if len(before) > margin+3 {
		before = append([]rune("..."), before[len(before)-margin:]...)
	}
	place, after := visible(value[p.Start:p.End]), visible(value[p.End:])
	if len(place) > longest+3 {
		place = slices.Concat(place[:longest*2/3], []rune("..."), place[len(place)-longest/3:])
	}
	if len(after) > margin+3 {
		after = append(after[:margin], []rune("...")...)
	}
	return fmt.Sprintf("    %s\n    %s%s\n", string(slices.Concat(before, place, after)),
		strings.Repeat(" ", len(before)), strings.Repeat("^", max(1, len(place))))
}

// visible escapes what a terminal would hide or obey.
func visible(s string) []rune {
	var out []rune
	for _, r := range s {
		if strconv.IsPrint(r) {
			out = append(out, r)
		} else {
			out = append(out, []rune(strings.Trim(strconv.QuoteRune(r), "'"))...)
		}
	}
	return out
}
