package syntax

import (
	"regexp"
	"strings"
)

// Dialect is a reader of INI files.
type Dialect int

const (
	// ConfigParser is Python's, which yum and subscription-manager use. A colon assigns too.
	ConfigParser Dialect = iota
	// StrictConfigParser is pip's. It refuses a section or a key that is repeated.
	StrictConfigParser
	// Libdnf skips a byte order mark, drops the quotes round a value, and allows no other indentation than a continuation.
	Libdnf
)

// INI parses sections of keys. An indented line continues the value before it.
func INI(text string, dialect Dialect) ([]Entry, error) {
	p := iniParser{dialect: dialect, keyIndent: -1, seen: map[[2]string]bool{}}
	readLine := p.pythonLine
	if dialect == Libdnf {
		text, readLine = strings.TrimPrefix(text, bom), p.libdnfLine
	} else if strings.HasPrefix(text, bom) {
		return nil, &Error{1, "it begins with a byte order mark, which Python's configparser refuses"}
	} else {
		text = universalNewlines.Replace(text)
	}
	var err error
	for number, line := range lines(text) {
		trimmed := strings.TrimSpace(line)
		if cause := readLine(number, line, trimmed, len(line)-len(strings.TrimLeft(line, " \t"))); cause != "" {
			err = &Error{number, cause}
			break
		}
	}
	for i := range p.entries {
		p.entries[i].Value = strings.TrimRight(strings.Join(p.values[i], "\n"), "\n")
		if dialect == Libdnf {
			p.entries[i].Value = unquoted(p.entries[i].Value)
		}
	}
	return p.entries, err
}

var universalNewlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// iniParser's methods return why the real reader gives up at a line, or nothing.
type iniParser struct {
	dialect Dialect
	entries []Entry
	values  [][]string
	section string
	// keyIndent is that of the key whose value is open, or -1.
	keyIndent int
	seen      map[[2]string]bool
}

func (p *iniParser) pythonLine(number int, _, trimmed string, indent int) string {
	switch end := strings.LastIndexByte(trimmed, ']'); {
	case trimmed != "" && (trimmed[0] == '#' || trimmed[0] == ';'):
	case trimmed == "", p.keyIndent >= 0 && indent > p.keyIndent:
		p.extend(trimmed)
	case trimmed[0] == '[' && end > 1:
		p.section, p.keyIndent = trimmed[1:end], -1
		return p.once("", "the section")
	default:
		return p.assign(number, trimmed, "=:", indent)
	}
	return ""
}

func (p *iniParser) libdnfLine(number int, line, trimmed string, indent int) string {
	switch {
	case line == "" || line[0] == '#' || line[0] == ';':
		p.keyIndent = -1
	case trimmed == "":
		p.extend("")
	case trimmed[0] == '[':
		name, rest, closed := strings.Cut(trimmed[1:], "]")
		if !closed || name == "" {
			return "the [section] has no name or no closing bracket"
		}
		if rest = strings.TrimSpace(rest); rest != "" && rest[0] != '#' && rest[0] != ';' {
			return "there is text after the [section]"
		}
		p.section, p.keyIndent = name, -1
	case indent == 0:
		return p.assign(number, trimmed, "=", 0)
	case p.keyIndent < 0:
		return "the line is indented, but continues no value"
	default:
		p.extend(trimmed)
	}
	return ""
}

func (p *iniParser) extend(text string) {
	if last := len(p.values) - 1; p.keyIndent >= 0 {
		p.values[last] = append(p.values[last], text)
	}
}

func (p *iniParser) assign(number int, line, separators string, indent int) string {
	at := strings.IndexAny(line, separators)
	if at <= 0 {
		return "the line is neither a [section] nor a key=value"
	}
	if p.section == "" {
		return "a key stands before the first [section]"
	}
	name := strings.TrimSpace(line[:at])
	p.entries = append(p.entries, Entry{Section: p.section, Name: name, Line: number})
	p.values, p.keyIndent = append(p.values, []string{strings.TrimSpace(line[at+1:])}), indent
	return p.once(strings.ToLower(name), "the key")
}

func (p *iniParser) once(key, noun string) string {
	id := [2]string{p.section, key}
	if p.dialect == StrictConfigParser && p.seen[id] && id != [2]string{"DEFAULT"} {
		return noun + " is repeated, which pip refuses"
	}
	p.seen[id] = true
	return ""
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
