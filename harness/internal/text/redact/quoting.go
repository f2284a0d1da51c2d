package redact

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// quotes are the ways in which a value is quoted. The first is a quote inside a JSON string.
var quotes = [...]string{`\"`, `"`, `'`}

func quoteAt(text string) string {
	for _, quote := range quotes {
		if strings.HasPrefix(text, quote) {
			return quote
		}
	}
	return ""
}

func quoteBefore(text string) string {
	for _, quote := range quotes {
		if strings.HasSuffix(text, quote) {
			return quote
		}
	}
	return ""
}

// closing returns the offset of the quote that ends a quoted text, or -1.
func closing(text, quote string) int {
	for i := 0; i < len(text); i++ {
		if strings.HasPrefix(text[i:], quote) {
			return i
		}
		if text[i] == '\\' && quote != `'` {
			i++
		}
	}
	return -1
}

var nextAssignment = regexp.MustCompile(`\s+[A-Za-z_]\w*=`)

// valueAt finds the end of the value that starts at from. It reads a word as a shell would, but leniently, since the
// line may be a part of a log. enclosing is the quote that stands before the value's name, as in "NAME=a b".
func valueAt(line string, from int, enclosing string) place {
	rest := line[from:]
	if end := closing(rest, enclosing); enclosing != "" && end >= 0 && quoteAt(rest) == "" {
		// A shell writes a quote inside single quotes by closing them and opening them again.
		if enclosing == `'` && !endsValue(rest[end+1:]) {
			end += 1 + wordLength(rest[end+1:])
			end -= len(quoteBefore(rest[:end]))
		}
		if next := nextAssignment.FindStringIndex(rest[:end]); next != nil {
			end = next[0]
		}
		return place{kind: assignedValue, start: from, end: from + end}
	}
	word := rest[:wordLength(rest)]
	quote := quoteAt(word)
	if quote == "" || len(word) < 2*len(quote) || !strings.HasSuffix(word, quote) {
		quote = ""
	}
	return place{kind: assignedValue, start: from + len(quote), end: from + len(word) - len(quote), quoted: len(quote)}
}

// endsValue reports whether a value can end before this text.
func endsValue(after string) bool {
	return after == "" || strings.IndexByte(" \t,;)]}|&>", after[0]) >= 0 || strings.HasPrefix(after, `\n`)
}

// wordLength returns the length of the word at the start of text. A word may be made of several quoted parts.
func wordLength(text string) int {
	i, afterQuote := 0, 0
	for i < len(text) && text[i] != ' ' && text[i] != '\t' {
		quote := quoteAt(text[i:])
		rest := text[i+len(quote):]
		switch end := closing(rest, quote); {
		case quote != "" && end >= 0 && (i == afterQuote || !endsValue(rest)):
			i += end + 2*len(quote)
			if afterQuote = i; endsValue(text[i:]) {
				return i
			}
		case quote != "" && endsValue(rest), strings.HasPrefix(text[i:], `\n`):
			return i // the end of the string that the word stands in, or of a line in it
		case text[i] == '\\' && i+1 < len(text):
			i += 2
			afterQuote = i
		default:
			i++
		}
	}
	return afterQuote + len(strings.TrimRight(text[afterQuote:i], ",;)}"))
}

// unquote returns what a shell makes of a word, or "" if that takes more than removing quotes.
func unquote(word string) string {
	for parsed, err := range syntax.NewParser().WordsSeq(strings.NewReader(word)) {
		if err != nil {
			break
		}
		if fields, err := expand.Fields(&expand.Config{NoUnset: true}, parsed); err == nil && len(fields) == 1 {
			return fields[0]
		}
		break
	}
	return ""
}
