package noproxy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Result is what Lint finds.
type Result struct {
	// Problems has the malformed ones first, and is otherwise in the order of the value.
	Problems []Problem
	// Notes are about correct entries that not every client understands, such as ranges. They are no reason to warn.
	Notes []Problem
	// Repaired has no problems. It lacks the entries whose meaning cannot be told, and is the value itself if that has none.
	Repaired string
}

// Malformed reports whether the value is anything but one comma-joined list of hosts.
func (r Result) Malformed() bool { return len(r.Problems) > 0 && r.Problems[0].Malformed }

// WithoutEntryProblems keeps the problems of how the entries are joined. It has no repaired value.
func (r Result) WithoutEntryProblems() Result {
	var kept Result
	for _, p := range r.Problems {
		if slices.ContainsFunc([]cause{pythonList, jsonList, characterList, joinedLetters, badSeparator}, func(c cause) bool { return c.name == p.Cause }) {
			kept.Problems = append(kept.Problems, p)
		}
	}
	return kept
}

// Problem is one fault of a value. Unless it is Malformed, it is a matter of style.
type Problem struct {
	Malformed bool
	// Cause is the kind of fault, such as "python-list". Message is a sentence about it, with no password.
	Cause, Message string
	// Start and End are its place, as byte offsets.
	Start, End int
	// More counts further places with this cause that have no Problem of their own.
	More int
}

type level int

const (
	note level = iota
	style
	malformed
)

// A cause is a kind of fault.
type cause struct {
	name  string
	level level
}

var (
	pythonList     = cause{"python-list", malformed}
	jsonList       = cause{"json-list", malformed}
	characterList  = cause{"character-list", malformed}
	joinedLetters  = cause{"joined-letters", malformed}
	badSeparator   = cause{"separator", malformed}
	quoted         = cause{"quotes", malformed}
	hasScheme      = cause{"scheme", malformed}
	hasPath        = cause{"path", malformed}
	hasCredentials = cause{"credentials", malformed}
	unrendered     = cause{"template", malformed}
	badCIDR        = cause{"bad-cidr", malformed}
	badAddress     = cause{"bad-address", malformed}
	badPort        = cause{"bad-port", malformed}
	badCharacter   = cause{"bad-character", malformed}
	badName        = cause{"bad-name", malformed}

	emptyEntry     = cause{"empty-entry", style}
	repeatedEntry  = cause{"repeated-entry", style}
	spaced         = cause{"space", style}
	wildcard       = cause{"wildcard", style}
	partialAddress = cause{"partial-address", style}
	ignoredEntry   = cause{"ignored-entry", style}
	unicodeName    = cause{"unicode-name", style}

	noteRange       = cause{"range", note}
	notePort        = cause{"port", note}
	noteIPv6        = cause{"ipv6", note}
	noteLeadingDot  = cause{"leading-dot", note}
	noteTrailingDot = cause{"trailing-dot", note}
	noteStar        = cause{"star", note}
	noteLetters     = cause{"single-letters", note}
)

// Lint says what is wrong with a no_proxy value. Its time is linear in the value's length.
func Lint(value string) Result {
	l := lint(hidePasswords(value, func(n int) string { return strings.Repeat("x", n) }), 0)
	result := Result{Repaired: value}
	for _, f := range l.found {
		if f.cause.level == note {
			result.Notes = append(result.Notes, f.Problem)
		} else {
			result.Problems = append(result.Problems, f.Problem)
		}
	}
	slices.SortStableFunc(result.Problems, func(a, b Problem) int {
		if a.Malformed == b.Malformed {
			return cmp.Compare(a.Start, b.Start)
		}
		if a.Malformed {
			return -1
		}
		return 1
	})
	// Dropping an entry can bring single letters together that then spell a name, so a repair is read again.
	for l.faulty {
		result.Repaired = strings.Join(l.kept, ",")
		l = lint(result.Repaired, 0)
	}
	return result
}

// A span is a place in the value.
type span struct{ start, end int }

// A field is what should be an entry, and where it came from.
type field struct {
	text string
	span
}

type finding struct {
	Problem
	cause cause
}

// A linter reads one value.
type linter struct {
	value  string
	depth  int // of lists within lists
	found  []finding
	faulty bool
	kept   []string // the repaired entries
	seen   map[string]bool
	// written has the entries as they stand in the value, in lower case.
	written map[string]bool
}

func lint(value string, depth int) *linter {
	l := &linter{value: value, depth: depth, seen: map[string]bool{}, written: map[string]bool{}}
	fields := l.joinLetters(l.scan())
	for _, f := range fields {
		l.written[strings.ToLower(f.text)] = true
	}
	for _, f := range fields {
		if f.text == "" {
			l.report(emptyEntry, f.span, "an empty entry, which is often left by a variable that was not set")
			continue
		}
		entries, ok := l.harmless(f)
		if !ok {
			entries = l.entry(f)
		}
		for _, entry := range entries {
			if key := strings.ToLower(entry); l.seen[key] {
				l.report(repeatedEntry, f.span, show(entry)+" is repeated")
			} else {
				l.seen[key] = true
				l.kept = append(l.kept, entry)
			}
		}
	}
	return l
}

// problemsPerCause keeps the result short whatever the value's length.
const problemsPerCause = 5

func (l *linter) report(c cause, at span, message string) {
	l.faulty = l.faulty || c.level != note
	count := 0
	for i := range l.found {
		f := &l.found[i]
		if f.cause != c {
			continue
		}
		if count++; f.Message == message || count == problemsPerCause || c.level == note {
			f.More++
			return
		}
	}
	l.found = append(l.found, finding{Problem{Malformed: c.level == malformed, Cause: c.name, Message: message, Start: at.start, End: at.end}, c})
}

// adopt takes over the result of linting text that was recovered from a place, and returns its repaired entries.
// What is still malformed in that text is reported at the place, except for the cause that was already reported.
func (l *linter) adopt(inner *linter, at span, known cause) []field {
	for _, f := range inner.found {
		if f.Malformed && f.cause != known {
			l.report(f.cause, at, f.Message)
		}
	}
	fields := make([]field, len(inner.kept))
	for i, entry := range inner.kept {
		fields[i] = field{entry, at}
	}
	return fields
}

// show quotes text for a message.
func show(text string) string {
	const limit = 60
	if len(text) > limit {
		return fmt.Sprintf("%q...", strings.ToValidUTF8(text[:limit], ""))
	}
	return fmt.Sprintf("%q", text)
}

// schemeEnd is ://, also in a URL that was taken apart into characters.
var schemeEnd = regexp.MustCompile(`:[,'" ]*/[,'" ]*/`)

// hidePasswords masks whatever may be a password in a no_proxy value. A proxy's URL ends up there when two variables are
// mixed up. When in doubt it hides more: a password may hold any character, and a value with an @ is malformed anyway.
func hidePasswords(value string, mask func(length int) string) string {
	var out strings.Builder
	for {
		at := strings.Index(value, "@")
		if at < 0 {
			return out.String() + value
		}
		// Later @s are the password's too, unless another URL has begun.
		tail, _, _ := strings.Cut(value[at:], "://")
		at += strings.LastIndex(tail, "@")
		first := strings.Index(value, "@")
		start := strings.LastIndex(value[:first], ",") + 1
		schemes := schemeEnd.FindAllStringIndex(value[:first], -1)
		if len(schemes) > 0 {
			start = schemes[len(schemes)-1][1]
		}
		colon := strings.Index(value[start:at], ":")
		if colon >= 0 {
			colon += start
		} else if len(schemes) == 0 {
			colon = strings.LastIndex(value[:at], ":")
		}
		if colon < 0 {
			out.WriteString(value[:at+1])
		} else {
			out.WriteString(value[:colon+1] + mask(at-colon-1) + "@")
		}
		value = value[at+1:]
	}
}
