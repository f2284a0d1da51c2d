// Package phrase formats counts and lists for messages.
package phrase

import (
	"fmt"
	"slices"
	"strings"
)

// Count formats a number with its noun, as in "2 flows". The noun must form its plural with an s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List joins items for a sentence, as in "a, b and c". A long list ends in "and N more".
func List(items []string) string {
	const most = 6
	switch n := len(items); {
	case n <= 1:
		return strings.Join(items, "")
	case n > most:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most-1], ", "), n-most+1)
	default:
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	}
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}
