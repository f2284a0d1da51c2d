// Package syntax parses configuration files the way their real readers do,
// quirks included. It is pure: text in, entries with line numbers out.
package syntax

import (
	"fmt"
	"iter"
	"regexp"
	"strings"
)

const (
	bom = "\ufeff"
	// maxValue bounds a value that is built from other values.
	maxValue = 1 << 20
)

// Entry is one assignment.
type Entry struct {
	// Section is the heading or the scope that the entry stands under.
	Section     string
	Name, Value string
	Line        int
	// Unset marks the removal of Name rather than an assignment.
	Unset bool
	// Rejected is why the real reader ignores the entry.
	Rejected string
	// RunTime marks a value that is only known when its program starts.
	RunTime bool
}

// Error is a fault that makes the real reader give up on a file.
// A parser returns it together with what it had read before.
type Error struct {
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

var (
	quotation = regexp.MustCompile("\"[^\"]*\"|'[^']*'|`[^`]*`")
	// harmless matches the quotations that cannot be a secret: one character, punctuation, or a keyword of the shell.
	harmless = regexp.MustCompile(`^.(.|\W{0,3}|if|then|elif|else|fi|for|while|until|do|done|case|in|esac).$`)
)

// LibraryError turns a library's message into an Error. It drops the words that the message quotes, as they come from the file.
func LibraryError(line int, format, message string) *Error {
	return &Error{line, "bad " + format + ": " + quotation.ReplaceAllStringFunc(message, func(quoted string) string {
		if harmless.MatchString(quoted) {
			return quoted
		}
		return `"..."`
	})}
}

// lines yields each line's number and its text without the line feed.
func lines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(text) {
			if number++; !yield(number, strings.TrimSuffix(line, "\n")) {
				return
			}
		}
	}
}

// IsName reports whether name can be a variable's name.
func IsName(name string) bool {
	for i := range len(name) {
		if c := name[i]; c != '_' && !isLetter(c) && (i == 0 || !isDigit(c)) {
			return false
		}
	}
	return name != ""
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isSpace(c byte) bool  { return c == ' ' || c >= '\t' && c <= '\r' }

// misnamed finds the variable that a name was meant to be, and says why the reader does not see it.
func misnamed(name string) (meant, why string) {
	if rest, ok := strings.CutPrefix(name, bom); ok {
		meant, _ = misnamed(strings.TrimLeft(rest, bom))
		return meant, "a byte order mark stands before its name"
	}
	if words := strings.Fields(name); len(words) == 2 && words[0] == "export" {
		return words[1], `"export" is taken for a part of its name`
	}
	if rest := strings.TrimLeft(name, "“”„‘’"); rest != name {
		return rest, "a curly quote stands before its name; use a straight one"
	}
	if trimmed := strings.TrimSpace(name); trimmed != name {
		return trimmed, "a space stands before the ="
	}
	return name, "it is not a valid name for a variable"
}
