package syntax

import (
	"regexp"
	"strings"
)

var wgetName = regexp.MustCompile(`^\x{feff}?[\w-]+$`)

// Wgetrc parses lines of "name = value". Quotes and a # after the value are a part of it.
// wget does not start if a line is anything else.
func Wgetrc(text string) (entries []Entry, err error) {
	for number, line := range lines(text) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, ok := strings.Cut(line, "=")
		if name = strings.TrimSpace(name); ok && wgetName.MatchString(name) {
			entries = append(entries, withoutBOM(Entry{Name: name, Value: strings.TrimSpace(value), Line: number}))
		} else if err == nil {
			err = &Error{number, "the line is not name = value, so wget refuses to start"}
		}
	}
	return entries, err
}

// curlSwitches are the short options that take no value, and so may stand before another in one word.
const curlSwitches = "012346#:BGIJLNORSZafgijklnpqsv"

// Curlrc parses those of curl's options that have a value, one a line. A long option's name is given without its dashes.
func Curlrc(text string) []Entry {
	var entries []Entry
	for number, line := range lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || strings.ContainsRune("#/*", rune(line[0])) {
			continue
		}
		// After a dashed name, = and : are no separators.
		separators := " \t\r=:"
		if line[0] == '-' {
			separators = " \t\r"
		}
		name, value, given := line, "", false
		if at := strings.IndexAny(line, separators); at >= 0 {
			rest := strings.TrimLeft(line[at:], separators)
			name, value, given = line[:at], curlValue(rest), rest != ""
		}
		if len(name) > 2 && name[0] == '-' && name[1] != '-' {
			if name = "-" + strings.TrimLeft(name[1:], curlSwitches); len(name) > 2 {
				name, value, given = name[:2], name[2:], true
			}
		}
		if given {
			entries = append(entries, withoutBOM(Entry{Name: strings.TrimPrefix(name, "--"), Value: value, Line: number}))
		}
	}
	return entries
}

func curlValue(text string) string {
	if !strings.HasPrefix(text, `"`) {
		if end := strings.IndexAny(text, " \t\r"); end >= 0 {
			return text[:end]
		}
		return text
	}
	var out strings.Builder
	for i := 1; i < len(text) && text[i] != '"'; i++ {
		c := text[i]
		if c == '\\' && i+1 < len(text) {
			i++
			c = text[i]
			if at := strings.IndexByte("tnrv", c); at >= 0 {
				c = "\t\n\r\v"[at]
			}
		}
		out.WriteByte(c)
	}
	return out.String()
}

func withoutBOM(entry Entry) Entry {
	if strings.HasPrefix(entry.Name, bom) {
		entry.Name, entry.Rejected = misnamed(entry.Name)
	}
	return entry
}
