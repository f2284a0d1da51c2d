package syntax

import (
	"fmt"
	"iter"
	"os"
	"regexp"
	"strings"
)

// PAMEnvironment parses /etc/environment as pam_env does: a # ends the line
// even inside quotes, a carriage return is text, and nothing is expanded.
// pam_env gives up at the first line of more than longest bytes.
func PAMEnvironment(text string, longest int) []Entry {
	var entries []Entry
	for number, line := range pamLines(text) {
		name, value, assigns := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		if value != "" && (value[0] == '"' || value[0] == '\'') {
			value = value[1:]
			if strings.HasSuffix(value, `"`) || strings.HasSuffix(value, "'") {
				value = value[:len(value)-1]
			}
		}
		entry := Entry{Name: name, Value: value, Line: number, Unset: !assigns}
		if name == "" || !IsName("_"+name) {
			if !assigns {
				continue
			}
			entry.Name, entry.Rejected = misnamed(name)
		}
		entries = append(entries, entry)
	}
	return rejectFromLongLine(entries, text, longest)
}

// rejectFromLongLine marks the entries on and after the first line that overflows pam_env's buffer. Continuation lines share the buffer.
func rejectFromLongLine(entries []Entry, text string, longest int) []Entry {
	first, used := 1, 0
	for number, line := range lines(text) {
		if used+len(line) > longest {
			for i := range entries {
				if entries[i].Line >= first {
					entries[i].Rejected = fmt.Sprintf("line %d is longer than the %d bytes that pam_env reads, so pam_env drops it and the rest of the file", first, longest)
				}
			}
			break
		}
		if rest, continues := strings.CutSuffix(strings.TrimRight(line, " \t"), `\`); continues && !strings.Contains(line, "#") {
			used += len(rest)
		} else {
			first, used = number+1, 0
		}
	}
	return entries
}

var pamOption = regexp.MustCompile(`[ \t](DEFAULT|OVERRIDE)=(?:"([^"]*)"|([^ \t]*))`)

// PAMConf parses pam_env.conf, whose lines are NAME [DEFAULT=value] [OVERRIDE=value].
func PAMConf(text string, longest int) []Entry {
	const buffer = 8192 // pam_env's own buffer
	var entries []Entry
	known := map[string]string{}
	for number, line := range pamLines(text) {
		name, _, _ := strings.Cut(strings.ReplaceAll(line, "\t", " "), " ")
		options := map[string]string{}
		for _, match := range pamOption.FindAllStringSubmatch(line, -1) {
			value := os.Expand(match[2]+match[3], func(name string) string { return known[name] })
			options[match[1]] = strings.ReplaceAll(value[:min(len(value), buffer)], `\@`, "@")
		}
		value := options["OVERRIDE"]
		if value == "" {
			value = options["DEFAULT"]
		}
		known[name] = value
		entries = append(entries, Entry{Name: name, Value: value, Line: number, Unset: len(options) == 0})
	}
	return rejectFromLongLine(entries, text, longest)
}

// pamLines joins continuation lines and drops comments.
func pamLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var joined strings.Builder
		first := 0
		for number, line := range lines(text) {
			if start := strings.TrimLeft(line, " \t"); start == "" || start[0] == '#' {
				continue
			}
			if first == 0 {
				first = number
			}
			line, _, commented := strings.Cut(line, "#")
			if rest, ok := strings.CutSuffix(strings.TrimRight(line, " \t"), `\`); ok && !commented {
				joined.WriteString(rest)
				continue
			}
			joined.WriteString(line)
			if !yield(first, strings.TrimLeft(joined.String(), " \t")) {
				return
			}
			joined.Reset()
			first = 0
		}
	}
}
