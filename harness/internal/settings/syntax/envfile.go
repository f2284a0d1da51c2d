package syntax

import (
	"strings"
	"unicode/utf8"
)

// EnvironmentFile parses a file as systemd's EnvironmentFile= does. It looks
// like a shell script, but has no export, no $ and no comment after a value.
func EnvironmentFile(text string) ([]Entry, error) {
	var entries []Entry
	line, counted := 1, 0
	for at := 0; at < len(text); {
		if isSpace(text[at]) {
			at++
			continue
		}
		if text[at] == '#' || text[at] == ';' {
			at = endOfComment(text, at)
			continue
		}
		end := strings.IndexAny(text[at:], "=\r\n")
		if end < 0 {
			break
		}
		if text[at+end] != '=' {
			at += end
			continue
		}
		line, counted = line+strings.Count(text[counted:at], "\n"), at
		entry := Entry{Name: strings.TrimRight(text[at:at+end], " \t"), Line: line}
		entry.Value, at = envFileValue(text, at+end+1)
		if !utf8.ValidString(entry.Name) || !utf8.ValidString(entry.Value) {
			return nil, &Error{line, "it is not UTF-8, so systemd loads nothing from the file"}
		}
		if !IsName(entry.Name) {
			entry.Name, entry.Rejected = misnamed(entry.Name)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// endOfComment lets a backslash continue a comment, as systemd does up to version 253.
func endOfComment(text string, at int) int {
	for ; at < len(text) && text[at] != '\n' && text[at] != '\r'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return at
}

// envFileValue reads quoted parts, then a bare rest in which quotes are plain text.
func envFileValue(text string, at int) (string, int) {
	var out []byte
	var quote byte
	bare, keep := false, 0 // keep is the length without trailing blanks
	for ; at < len(text); at++ {
		c := text[at]
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case c == '\\' && quote != '\'':
			bare = bare || quote == 0
			if at++; at == len(text) {
				break
			}
			next := text[at]
			if next == '\n' || next == '\r' && quote == 0 {
				break
			}
			if quote == '"' && !strings.ContainsRune("\"\\`$", rune(next)) {
				out = append(out, c)
			}
			out = append(out, next)
		case quote != 0:
			out = append(out, c)
		case c == '\n' || c == '\r':
			return string(out[:keep]), at
		case c == ' ' || c == '\t':
			if bare {
				out = append(out, c)
			}
			continue
		case !bare && (c == '"' || c == '\''):
			quote = c
		default:
			bare, out = true, append(out, c)
		}
		keep = len(out)
	}
	return string(out[:keep]), at
}
