package noproxy

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// This file finds a value's entries, however they were meant to be told apart.

const (
	separators = ",;|" + cSpace
	quotes     = "\"'`‘’“”"
	// maxDepth bounds the reading of lists that were printed into lists.
	maxDepth = 3
)

var (
	// An open template runs to the end of the value, so no text is searched twice.
	templatePattern = regexp.MustCompile(`(?s)\{\{.*?(\}\}|$)|\{%.*?(%\}|$)|<%.*?(%>|$)|\$\{.*?(\}+|$)|\$\(.*?(\)|$)|\$\w+|` +
		`__omit_place_holder__\w*|AnsibleUndefined|<+[^<>,]+>+`)
	bracketedAddress = regexp.MustCompile(`^\[[0-9A-Fa-f.]*:[^\s,;|'"\[\]]*\]`)
	// listStart also takes Python's tuples, sets and dict_keys([...]), and a list in quotes.
	listStart = regexp.MustCompile(`^["']?(\[|[a-z_]{0,12}\([\['"]|\{['"])`)
)

func hasTemplate(s string) bool {
	return (strings.ContainsAny(s, "{<$") || strings.Contains(s, "__omit") || strings.Contains(s, "AnsibleUndefined")) &&
		templatePattern.MatchString(s)
}

// scan splits the value. An empty entry is a field with no text.
func (l *linter) scan() []field {
	var templates [][]int
	if hasTemplate(l.value) {
		templates = templatePattern.FindAllStringIndex(l.value, -1)
	}
	var fields []field
	for i := 0; ; {
		start := i
		i = len(l.value) - len(strings.TrimLeft(l.value[i:], separators))
		fields = append(fields, l.checkSeparator(span{start, i})...)
		if i == len(l.value) {
			return fields
		}
		if l.depth < maxDepth && startsList(l.value[i:]) {
			items, length := listItems(l.value[i:])
			fields = append(fields, l.list(items, span{i, i + length})...)
			i += length
			continue
		}
		start = i
		for i < len(l.value) && strings.IndexByte(separators, l.value[i]) < 0 {
			for len(templates) > 0 && templates[0][0] < i {
				templates = templates[1:]
			}
			if len(templates) > 0 && templates[0][0] == i {
				i = templates[0][1]
			} else {
				i++
			}
		}
		fields = append(fields, field{l.value[start:i], span{start, i}})
	}
}

// checkSeparator judges what stands between two entries, or between an entry and an end of the value.
func (l *linter) checkSeparator(at span) (empty []field) {
	text := l.value[at.start:at.end]
	atStart, atEnd := at.start == 0, at.end == len(l.value)
	commas := strings.Count(text, ",")
	place := func(chars string) span {
		i := at.start + strings.IndexAny(text, chars)
		return span{i, i + 1}
	}
	switch {
	case strings.Contains(text, ";"):
		l.report(badSeparator, place(";"), "a semicolon does not separate entries; only a comma does")
	case strings.Contains(text, "|"):
		l.report(badSeparator, place("|"), "a pipe (|) does not separate entries; only a comma does")
	case strings.ContainsAny(text, "\n\r\v\f"):
		l.report(badSeparator, place("\n\r\v\f"), "a newline does not separate entries, and curl and apt take it for part of an entry")
	case !strings.ContainsAny(text, " \t"):
	case commas == 0 && !atStart && !atEnd:
		l.report(badSeparator, at, "a space does not separate entries: most clients lose both entries, and curl 8.14 all that follow")
	default:
		l.report(spaced, place(" \t"), "a space next to an entry: apt takes it for part of the entry, which then never matches")
	}
	if commas > 1 || commas == 1 && (atStart || atEnd) {
		return []field{{"", at}}
	}
	return nil
}

func startsList(s string) bool {
	if !strings.ContainsAny(upTo(s[:min(len(s), 16)], separators), "[({") {
		return false
	}
	// No address is longer, and the bound keeps the scan linear.
	s = s[:min(len(s), 100)]
	return listStart.MatchString(s) && !bracketedAddress.MatchString(strings.TrimLeft(s, `"'`)) &&
		!strings.HasPrefix(s, "[,")
}

// listItems reads a printed list, flattening those within it. One that is never closed runs to the end.
func listItems(s string) (items []string, length int) {
	depth := 0
	for i := strings.IndexAny(s, "[({"); i < len(s); {
		rest := s[i:]
		switch c := s[i]; {
		case c == '[' && depth > 0 && bracketedAddress.MatchString(rest[:min(len(rest), 100)]):
			item := upTo(rest, "]"+separators)
			items, i = append(items, item+"]"), i+len(item)+1
		case strings.IndexByte("[({", c) >= 0:
			depth, i = depth+1, i+1
		case strings.IndexByte("])}", c) >= 0:
			if depth, i = depth-1, i+1; depth == 0 {
				if i < len(s) && s[i] == s[0] && (s[0] == '"' || s[0] == '\'') {
					i++
				}
				return items, i
			}
		case c == '\'' || c == '"':
			item, _, _ := strings.Cut(rest[1:], rest[:1])
			items, i = append(items, strings.TrimSuffix(item, `\`)), i+len(item)+2
		case c == '\\' || strings.IndexByte(separators, c) >= 0 || strings.HasPrefix(rest, "u'"):
			i++
		default:
			item := upTo(rest, `])}'"`+separators)
			items, i = append(items, item), i+len(item)
		}
	}
	return items, len(s)
}

func (l *linter) list(items []string, at span) []field {
	text := strings.Join(items, ",")
	single := !slices.ContainsFunc(items, func(item string) bool { return utf8.RuneCountInString(item) != 1 })
	if joined := strings.Join(items, ""); single && len(items) > 3 && !ascending(joined) {
		text = joined
	} else {
		single = false
	}
	inner := lint(text, l.depth+1)
	switch printed := l.value[at.start:at.end]; {
	case single || slices.ContainsFunc(inner.found, func(f finding) bool { return f.cause == joinedLetters }):
		l.report(characterList, at, "a list of characters: a string was taken apart by a list filter, and the list was printed")
	case strings.Contains(printed, "'"):
		l.report(pythonList, at, "a Python list: it was printed instead of being joined with commas, and no client matches its entries")
	default:
		l.report(jsonList, at, "a JSON or YAML list: it was printed instead of being joined with commas")
	}
	return l.adopt(inner, at, joinedLetters)
}

// joinLetters puts together each run of single characters that once was a string.
func (l *linter) joinLetters(fields []field) []field {
	var out []field
	for i := 0; i < len(fields); {
		// A comma of the string has become an empty entry.
		var text strings.Builder
		end := i
		for j := i; j < len(fields) && utf8.RuneCountInString(fields[j].text) <= 1 && fields[i].text != ""; j++ {
			if fields[j].text != "" {
				if j > end {
					text.WriteByte(',')
				}
				text.WriteString(fields[j].text)
				end = j + 1
			}
		}
		end = max(end, i+1)
		at := span{fields[i].start, fields[end-1].end}
		letters := strings.ReplaceAll(text.String(), ",", "")
		if l.depth <= maxDepth && spelled(letters) {
			l.report(joinedLetters, at, "single characters joined by commas: a string was joined as if it were a list; "+
				"its hosts are lost, and requests and apt go direct to any name that ends in one of the letters")
			out = append(out, l.adopt(lint(text.String(), l.depth+1), at, joinedLetters)...)
		} else {
			if len(letters) >= wordLength && !ascending(letters) {
				l.report(noteLetters, at, "these one-letter hosts may be the name "+show(letters)+", taken apart")
			}
			out = append(out, fields[i:end]...)
		}
		i = end
	}
	return out
}

// wordLength is the number of one-letter hosts from which their order is evidence.
const wordLength = 5

// spelled tells l,o,c,a,l,h,o,s,t and 1,0,.,1 from hosts that are called a, b and c.
func spelled(letters string) bool {
	if utf8.RuneCountInString(letters) < 3 {
		return false
	}
	if strings.ContainsAny(letters, ".:/-") {
		return true
	}
	if len(letters) < wordLength || ascending(letters) {
		return false
	}
	mixed := strings.ContainsAny(letters, digits) && !isDigits(letters)
	return mixed || len(distinct(letters)) < utf8.RuneCountInString(letters)
}

// ascending reports whether the letters first appear in the order of the alphabet, as a list of hosts would have them.
// Letters and digits may take turns if each just counts up: a,b,c,1,2.
func ascending(letters string) bool {
	order := distinct(letters)
	if slices.IsSorted(order) {
		return true
	}
	last := map[bool]rune{}
	for _, r := range order {
		isDigit := isDigits(string(r))
		if previous, ok := last[isDigit]; ok && r != previous+1 {
			return false
		}
		last[isDigit] = r
	}
	return true
}

func distinct(letters string) []rune {
	var order []rune
	seen := map[rune]bool{}
	for _, r := range letters {
		if !seen[r] {
			seen[r] = true
			order = append(order, r)
		}
	}
	return order
}
