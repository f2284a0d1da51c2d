package syntax

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	// blockComment matches XML's comments and C's. The /* of a shell pattern follows a name or precedes a bracket.
	blockComment = regexp.MustCompile(`(?s)<!--.*?-->|(?:^|\s)/\*[^)|/].*?\*/`)
	// proxyKey matches a word with "proxy" in it, and then whatever might separate it from a value.
	proxyKey = regexp.MustCompile(`(?i)(\$\{?|<)?((?:[\w.-]|::)*proxy(?:[\w.-]|::)*|\B-x)(?:\\?["'”’]\]?)?([ \t]*(?:[:?+]?=>?|:|>)[ \t]*|[ \t]+)`)
	// beforeURL matches longer ways from a name to its URL: ("NAME", "URL"), name="NAME" value="URL", and proxies = {"https": "URL"}.
	beforeURL = regexp.MustCompile(`(?i)(prox)(?:(y)["'](?:,\s*|\s+value=)|ies\W*\{\s*["']https?["']:\s*)(["']\w+://)`)
	// nextAssignment ends a value in a list such as supervisor's A=b,C=d.
	nextAssignment = regexp.MustCompile(`,[A-Za-z_]\w*=`)
	closingQuotes  = map[string]string{`\"`: `\"`, `"`: `"`, "'": "'", "“": "”", "‘": "’"}
)

// Uncommented blanks what most formats take for a comment. Every line keeps its number.
func Uncommented(text string) string {
	text = blockComment.ReplaceAllStringFunc(strings.TrimPrefix(text, bom), func(comment string) string {
		return " " + strings.Repeat("\n", strings.Count(comment, "\n"))
	})
	var out strings.Builder
	for _, line := range lines(text) {
		if !strings.HasPrefix(strings.TrimSpace(line), ";") {
			out.WriteString(strings.TrimRight(line[:commentStart(line)], "\r"))
		}
		out.WriteByte('\n')
	}
	return out.String()
}

func commentStart(line string) int {
	var quote byte
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && quote != '\'':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case (c == '"' || c == '\'') && strings.IndexByte(line[i+1:], c) >= 0:
			quote = c
		case (c == '#' || strings.HasPrefix(line[i:], "//")) && (i == 0 || isSpace(line[i-1]) || line[i-1] == ';'):
			return i
		}
	}
	return len(line)
}

// ProxyPairs picks from one line of any format each name that contains "proxy", with the value after it.
// It reads as a person would, not as any program does: NAME=value, name: value, --name value, <name>value</name>.
// After a name that is no flag, a space alone introduces a value only if that is a URL.
func ProxyPairs(line string) []Entry {
	var entries []Entry
	line = beforeURL.ReplaceAllStringFunc(line, func(found string) string {
		match := beforeURL.FindStringSubmatch(found)
		return match[1] + cmp.Or(match[2], "y") + "=" + match[3]
	})
	for at := 0; ; {
		match := proxyKey.FindStringSubmatchIndex(line[at:])
		if match == nil {
			return entries
		}
		name, separator, sign := line[at+match[4]:at+match[5]], line[at+match[6]:at+match[7]], ""
		if match[2] >= 0 {
			sign = line[at+match[2] : at+match[3]]
		}
		at += match[1]
		value := valueAt(line[at:])
		operator := strings.TrimSpace(separator)
		// In a shell, "NAME= command" gives the command an empty variable.
		spaceOnly := operator == "" && name[0] != '-' || separator[0] == '=' && len(separator) > len(operator)
		isReference := strings.HasPrefix(sign, "$") && (sign != "${" || !strings.HasSuffix(operator, "="))
		if !isReference && (operator != ">" || sign == "<") && (!spaceOnly || strings.Contains(value, "://")) {
			entries = append(entries, Entry{Name: name, Value: value})
		}
	}
}

// valueAt returns the value that text begins with.
func valueAt(text string) string {
	// The bound keeps a long line with many names from taking quadratic time.
	text = text[:min(len(text), 1<<16)]
	for opening, closing := range closingQuotes {
		if rest, ok := strings.CutPrefix(text, opening); ok {
			value, _, _ := strings.Cut(rest, closing)
			return value
		}
	}
	depth, end := 0, len(text)
	for i, c := range text {
		switch {
		case strings.ContainsRune("([{", c):
			depth++
		case depth > 0 && strings.ContainsRune(")]}", c):
			depth--
		case depth == 0 && strings.ContainsRune(" \t;&|<>`\\\"'”’)]}", c):
			end = i
		}
		if end == i {
			break
		}
	}
	if next := nextAssignment.FindStringIndex(text[:end]); next != nil {
		end = next[0]
	}
	return strings.TrimSuffix(text[:end], ",")
}

// variableReference matches the ways in which programs let a value name a variable or a command.
var variableReference = regexp.MustCompile("\\$[{(\\w]|%\\(\\w+\\)s|`")

// RefersToVariable reports whether a value names a variable or a command. A password is not searched, since it may hold a $.
func RefersToVariable(value string) bool {
	return variableReference.MatchString(value[strings.LastIndexByte(value, '@')+1:])
}
