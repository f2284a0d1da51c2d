package syntax

import "strings"

// Wgetrc parses lines of "name = value". Quotes and a # after the value are a part of it.
func Wgetrc(text string) []Entry {
	var entries []Entry
	for number, line := range lines(text) {
		name, value, ok := strings.Cut(line, "=")
		if name = strings.TrimSpace(name); ok && name != "" && name[0] != '#' {
			entries = append(entries, withoutBOM(Entry{Name: name, Value: strings.TrimSpace(value), Line: number}))
		}
	}
	return entries
}

// Curlrc parses curl's options, one a line. A long option's name is given without its dashes.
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
		name, value := line, ""
		if at := strings.IndexAny(line, separators); at >= 0 {
			name, value = line[:at], curlValue(strings.TrimLeft(line[at:], separators))
		}
		if len(name) > 2 && name[0] == '-' && name[1] != '-' {
			name, value = name[:2], name[2:]
		}
		entries = append(entries, withoutBOM(Entry{Name: strings.TrimPrefix(name, "--"), Value: value, Line: number}))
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
