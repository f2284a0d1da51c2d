package syntax

import (
	"regexp"
	"strings"
)

// Dialect is a reader of INI files.
type Dialect int

const (
	// ConfigParser is Python's, which pip, yum and subscription-manager use. A colon assigns too.
	ConfigParser Dialect = iota
	// Libdnf skips a byte order mark and drops the quotes round a value.
	Libdnf
)

// INI parses sections of keys. An indented line continues the value before it.
func INI(text string, dialect Dialect) ([]Entry, error) {
	separators := "=:"
	if dialect == Libdnf {
		text, separators = strings.TrimPrefix(text, bom), "="
	} else if strings.HasPrefix(text, bom) {
		return nil, &Error{1, "it begins with a byte order mark, which Python's configparser refuses"}
	} else if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n") // Python's universal newlines
	}
	var (
		entries []Entry
		values  [][]string
		section string
		err     error
	)
	keyIndent := -1 // no value is open
	for number, line := range lines(text) {
		trimmed := strings.TrimSpace(line)
		if trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';' {
			continue
		}
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		if keyIndent >= 0 && indent > keyIndent {
			values[len(values)-1] = append(values[len(values)-1], trimmed)
			continue
		}
		if end := strings.LastIndexByte(trimmed, ']'); trimmed[0] == '[' && end > 1 {
			if rest := strings.TrimSpace(trimmed[end+1:]); dialect == Libdnf && rest != "" && rest[0] != '#' && rest[0] != ';' {
				err = &Error{number, "there is text after the [section]"}
				break
			}
			section, keyIndent = trimmed[1:end], -1
			continue
		}
		at := strings.IndexAny(trimmed, separators)
		if at <= 0 {
			err = &Error{number, "the line is neither a [section] nor a key=value"}
			break
		}
		if section == "" {
			err = &Error{number, "a key stands before the first [section]"}
			break
		}
		entries = append(entries, Entry{Section: section, Name: strings.TrimSpace(trimmed[:at]), Line: number})
		values, keyIndent = append(values, []string{strings.TrimSpace(trimmed[at+1:])}), indent
	}
	for i := range entries {
		entries[i].Value = strings.Join(values[i], "\n")
		if dialect == Libdnf {
			entries[i].Value = unquoted(entries[i].Value)
		}
	}
	return entries, err
}

func unquoted(value string) string {
	if n := len(value); n > 1 && value[0] == value[n-1] && (value[0] == '"' || value[0] == '\'') {
		return value[1 : n-1]
	}
	return value
}

var (
	optionLine     = regexp.MustCompile(`^([\w.-]+)\s*[=:]\s*("[^"]*"|'[^']*'|.*)`)
	quotedVariable = regexp.MustCompile(`"(\w+)=([^"]*)"`)
)

// Options leniently picks from INI or TOML whose reader is unknown: each
// key = value, and each "NAME=value" in a list. It is no real reader's syntax.
func Options(text string) []Entry {
	var entries []Entry
	section := ""
	for number, line := range lines(strings.TrimPrefix(text, bom)) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#' || line[0] == ';':
			continue
		case line[0] == '[':
			section = strings.Trim(line, "[]")
		}
		if match := optionLine.FindStringSubmatch(line); match != nil && !strings.HasPrefix(match[2], "[") {
			entries = append(entries, Entry{Section: section, Name: match[1], Value: unquoted(match[2]), Line: number})
			continue
		}
		for _, match := range quotedVariable.FindAllStringSubmatch(line, -1) {
			entries = append(entries, Entry{Section: section, Name: match[1], Value: match[2], Line: number})
		}
	}
	return entries
}
