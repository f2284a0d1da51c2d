package syntax

import (
	"iter"
	"os"
	"regexp"
	"strings"
)

// PAMEnvironment parses /etc/environment as pam_env does: a # ends the line
// even inside quotes, a carriage return is text, and nothing is expanded.
func PAMEnvironment(text string) []Entry {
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
		if name == "" || !isName("_"+name) {
			if !assigns {
				continue
			}
			entry.Name, entry.Rejected = misnamed(name)
		}
		entries = append(entries, entry)
	}
	return entries
}

var pamOption = regexp.MustCompile(`[ \t](DEFAULT|OVERRIDE)=(?:"([^"]*)"|([^ \t]*))`)

// PAMConf parses pam_env.conf, whose lines are NAME [DEFAULT=value] [OVERRIDE=value].
func PAMConf(text string) []Entry {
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
	return entries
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
