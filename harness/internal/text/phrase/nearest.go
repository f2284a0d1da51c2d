package phrase

import "strings"

// Nearest returns the choice that word is probably a misspelling of, or "".
func Nearest(word string, choices []string) string {
	// Comparing two texts takes the product of their lengths.
	const longest = 120
	if len(word) > longest {
		return ""
	}
	fold := strings.NewReplacer("-", "_", " ", "_")
	word = fold.Replace(strings.ToLower(word))
	best, least := "", max(1, min(3, (len(word)+1)/3))+1
	for _, choice := range choices {
		if len(choice) > longest {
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
