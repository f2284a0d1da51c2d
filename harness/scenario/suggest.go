package scenario

import (
	"fmt"
	"strings"
)

// nearest is the choice that word is probably a misspelling of, or "".
func nearest(word string, choices []string) string {
	if len(word) > maxQuotedText {
		return ""
	}
	fold := strings.NewReplacer("-", "_", " ", "_")
	word = fold.Replace(strings.ToLower(word))
	best, least := "", max(1, min(3, (len(word)+1)/3))+1
	for _, choice := range choices {
		if len(choice) > maxQuotedText {
			continue
		}
		folded := fold.Replace(strings.ToLower(choice))
		d := distance(word, folded)
		if len(word) >= 4 && strings.HasPrefix(folded, word) {
			d = min(d, 1) // an abbreviation, such as warn
		}
		if d < least {
			best, least = choice, d
		}
	}
	return best
}

// advice ends a message about a word that is none of the choices.
func advice(word string, choices []string) string {
	if near := nearest(word, choices); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	const most = 20
	if len(choices) > most {
		choices = append(choices[:most:most], "...")
	}
	list := fmt.Sprintf("%+q", strings.Join(choices, ", "))
	return "choose from " + list[1:len(list)-1]
}

// distance counts insertions, deletions, replacements and swaps of neighbours.
func distance(a, b string) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := 1; i <= len(a); i++ {
		row[0] = i
		for j := 1; j <= len(b); j++ {
			replace := last[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			row[j] = min(replace, last[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
		older, last, row = last, row, older
	}
	return last[len(b)]
}
