package syntax

import "strings"

// Sysconfig parses a file of /etc/sysconfig as libzypp does. Unlike a shell it expands nothing, knows no export,
// and takes a # for a comment only in the first column.
func Sysconfig(text string) (entries []Entry) {
	for number, line := range lines(text) {
		if name, value, ok := strings.Cut(line, "="); ok && !strings.HasPrefix(line, "#") {
			entries = append(entries, Entry{Name: strings.TrimSpace(name), Value: unquoted(strings.TrimSpace(value)), Line: number})
		}
	}
	return entries
}
