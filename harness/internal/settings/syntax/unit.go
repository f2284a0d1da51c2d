package syntax

import (
	"errors"
	"fmt"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Directive is a Key=Value of a systemd unit or of system.conf, with its continuation lines joined.
type Directive struct {
	Section, Key, Value string
	Line                int
	// joints are the places in Value at which further lines begin.
	joints []joint
}

type joint struct{ offset, line int }

// Word is one word of a directive's value.
type Word struct {
	Text string
	Line int
	// Rejected is set on the word at which systemd gives up, and on those after it.
	Rejected string
}

// Unit parses the syntax of systemd.syntax(7).
func Unit(text string) ([]Directive, error) {
	var (
		directives []Directive
		section    string
		joined     strings.Builder
		joints     []joint
	)
	finish := func() error {
		line, starts := joined.String(), joints
		joined.Reset()
		joints = nil
		trimmed := strings.Trim(line, " \t")
		if trimmed == "" {
			return nil
		}
		if trimmed[0] == '[' {
			if !strings.HasSuffix(trimmed, "]") {
				return &Error{starts[0].line, "a section header does not end with ]"}
			}
			section = trimmed[1 : len(trimmed)-1]
			return nil
		}
		key, value, ok := strings.Cut(line, "=")
		if !ok {
			return nil
		}
		value = strings.TrimLeft(value, " \t")
		for i := range starts {
			starts[i].offset -= len(line) - len(value)
		}
		directives = append(directives, Directive{section, strings.Trim(key, " \t"), strings.TrimRight(value, " \t"), starts[0].line, starts[1:]})
		return nil
	}
	for number, physical := range lines(strings.TrimPrefix(text, bom)) {
		// A carriage return alone ends a line too.
		for line := range strings.SplitSeq(strings.TrimSuffix(physical, "\r"), "\r") {
			if start := strings.TrimLeft(line, " \t"); start != "" && (start[0] == '#' || start[0] == ';') {
				continue
			}
			joints = append(joints, joint{joined.Len(), number})
			if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
				joined.WriteString(line[:len(line)-1] + " ")
				continue
			}
			joined.WriteString(line)
			if err := finish(); err != nil {
				return directives, err
			}
		}
	}
	err := finish()
	return directives, err
}

// Words splits the value as Environment= does: quotes may open anywhere, and C escapes apply inside both kinds.
func (d Directive) Words() []Word {
	var words []Word
	rejected := ""
	for at := 0; at < len(d.Value); {
		if isSpace(d.Value[at]) {
			at++
			continue
		}
		text, size, err := word(d.Value[at:], "")
		if err != nil && rejected == "" {
			rejected = err.Error()
		}
		line := d.Line
		if n := sort.Search(len(d.joints), func(i int) bool { return d.joints[i].offset > at }); n > 0 {
			line = d.joints[n-1].line
		}
		words = append(words, Word{text, line, rejected})
		at += size
	}
	return words
}

// ShownWords splits a list as "systemctl show" prints it.
func ShownWords(value string) []string {
	var words []string
	for value = strings.TrimLeft(value, " "); value != ""; value = strings.TrimLeft(value, " ") {
		if strings.HasPrefix(value, "$'") {
			value = value[1:]
		}
		text, size, _ := word(value, "$`")
		words, value = append(words, text), value[max(size, 1):]
	}
	return words
}

// word reads the word that s begins with. After a fault it reads on, to show what was meant.
func word(s, alsoEscaped string) (text string, size int, err error) {
	var out []byte
	var quote byte
	for ; size < len(s); size++ {
		switch c := s[size]; {
		case c == '\\' && size+1 < len(s) && strings.IndexByte(alsoEscaped, s[size+1]) >= 0:
			size++
			out = append(out, s[size])
		case c == '\\':
			unescaped, n := unescape(s[size:])
			if n == 0 {
				unescaped, n = `\`, 1
				err = errors.New("a backslash in the line starts no valid escape")
			}
			out = append(out, unescaped...)
			size += n - 1
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && isSpace(c):
			return string(out), size, err
		default:
			out = append(out, c)
		}
	}
	if quote != 0 {
		err = errors.New("a quote in the line is never closed")
	}
	return string(out), size, err
}

// unescape decodes the C escape that s begins with. Its size is 0 if there is none.
func unescape(s string) (string, int) {
	if len(s) < 2 {
		return "", 0
	}
	switch s[1] {
	case 's':
		return " ", 2
	case '"', '\'':
		return s[1:2], 2
	}
	r, multibyte, tail, err := strconv.UnquoteChar(s, 0)
	switch {
	case err != nil || r == 0:
		return "", 0
	case multibyte:
		return string(r), len(s) - len(tail)
	}
	return string([]byte{byte(r)}), len(s) - len(tail)
}

// Specifiers replaces each %x by what lookup gives for it. An unknown letter
// or digit is an error, which is how systemd loses a percent-encoded password.
func Specifiers(text string, lookup func(byte) (string, bool)) (string, error) {
	if !strings.Contains(text, "%") {
		return text, nil
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] != '%' || i+1 == len(text) {
			out.WriteByte(text[i])
			continue
		}
		i++
		c := text[i]
		if c == '%' {
			out.WriteByte('%')
		} else if value, ok := lookup(c); ok {
			out.WriteString(value)
		} else if isLetter(c) || isDigit(c) {
			// The character is not named, as it is probably a part of a password.
			return text, fmt.Errorf("systemd takes a %% in it for a specifier that does not exist; write %%%% for a percent sign")
		} else {
			out.WriteString(text[i-1 : i+1])
		}
	}
	return out.String(), nil
}

// Assignments reads the value of Environment= or DefaultEnvironment=.
func (d Directive) Assignments(specifier func(byte) (string, bool)) []Entry {
	var entries []Entry
	for _, word := range d.Words() {
		text, err := Specifiers(word.Text, specifier)
		name, value, ok := strings.Cut(text, "=")
		if !ok {
			continue
		}
		entry := Entry{Name: name, Value: value, Line: word.Line, Rejected: word.Rejected}
		switch {
		case entry.Rejected != "":
		case err != nil:
			entry.Rejected = err.Error()
		case !IsName(name):
			entry.Name, entry.Rejected = misnamed(name)
		case !utf8.ValidString(value):
			entry.Rejected = "its value is not UTF-8"
		}
		entries = append(entries, entry)
	}
	return entries
}
