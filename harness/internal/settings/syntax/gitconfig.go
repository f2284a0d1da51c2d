package syntax

import (
	"regexp"
	"strings"
)

var (
	gitHeader = regexp.MustCompile(`^\[([A-Za-z0-9.-]+)(?:[ \t]+"((?:[^"\\\n]|\\.)*)")?\]`)
	gitKey    = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9-]*)[ \t]*(=|\n|$)`)
	gitEscape = regexp.MustCompile(`\\(.)`)
)

// GitConfig parses git-config(1)'s syntax. A section is in lower case, with its subsection after a dot.
func GitConfig(text string) ([]Entry, error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, bom), "\r\n", "\n")
	var entries []Entry
	section, line := "", 1
	for text != "" {
		size := 1
		switch c := text[0]; {
		case isSpace(c):
		case c == '#' || c == ';':
			comment, _, _ := strings.Cut(text, "\n")
			size = len(comment)
		case c == '[':
			header := gitHeader.FindStringSubmatch(text)
			if header == nil {
				return entries, &Error{line, "git refuses the file: a section header is malformed"}
			}
			if section, size = strings.ToLower(header[1]), len(header[0]); header[2] != "" {
				section += "." + gitEscape.ReplaceAllString(header[2], "$1")
			}
		default:
			key := gitKey.FindStringSubmatch(text)
			if key == nil {
				return entries, &Error{line, "git refuses the file: the line is no key = value"}
			}
			if size = len(key[0]); key[2] == "=" {
				value, n, ok := gitValue(text[size:])
				if !ok {
					return entries, &Error{line, "git refuses the file: a value has an open quote or a bad escape"}
				}
				entries, size = append(entries, Entry{Section: section, Name: key[1], Value: value, Line: line}), size+n
			}
		}
		line, text = line+strings.Count(text[:size], "\n"), text[size:]
	}
	return entries, nil
}

func gitValue(text string) (value string, size int, ok bool) {
	var out []byte
	quoted, comment, keep := false, false, 0
	for ; size < len(text) && text[size] != '\n'; size++ {
		switch c := text[size]; {
		case comment:
			continue
		case !quoted && (c == '#' || c == ';'):
			comment = true
			continue
		case !quoted && isSpace(c):
			if len(out) > 0 {
				out = append(out, ' ')
			}
			continue
		case c == '"':
			quoted = !quoted
		case c != '\\':
			out = append(out, c)
		case size+1 < len(text):
			size++
			if at := strings.IndexByte(`ntb\"`, text[size]); at >= 0 {
				out = append(out, "\n\t\b\\\""[at])
			} else if text[size] != '\n' {
				return "", size, false
			}
		}
		keep = len(out)
	}
	return string(out[:keep]), size, !quoted
}
