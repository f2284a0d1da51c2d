package syntax

import (
	"regexp"
	"strings"
)

// droppedText stands for the words that a reader drops. They are not kept, as they may be a piece of a password or no part of the setting.
const droppedText = "..."

// valueStart matches the start of a host, a list or a URL, and not that of a comment or an option.
var valueStart = regexp.MustCompile(`^[\w.,:*\[=]`)

// CutAtSpace takes an assignment and the word after it, which the reader does not take for a variable.
// If that word was meant as the value, or as the rest of a no_proxy, it returns a rejected entry that stands for the lost text.
func CutAtSpace(assigned Entry, next string) (Entry, bool) {
	lost := Entry{Name: assigned.Name, Value: droppedText, Line: assigned.Line}
	switch {
	case !valueStart.MatchString(next):
	case assigned.Value == "":
		lost.Rejected = "a space stands between its name and its value; write NAME=value with no space around the ="
	// A list in Python's notation is malformed with or without its spaces, and is reported as that.
	case strings.HasSuffix(strings.ToLower(assigned.Name), "no_proxy") && !pythonList.MatchString(assigned.Value):
		lost.Rejected = "from the first unquoted space on, the rest of the list is dropped; separate the entries with commas alone"
	}
	return lost, lost.Rejected != ""
}

// pythonList matches the start of a list in brackets, and not an IPv6 address in them.
var pythonList = regexp.MustCompile(`^\[[^\]]*$`)

// CutAtSpaces returns a rejected entry for each assignment of Environment= that loses text to an unquoted space.
func (d Directive) CutAtSpaces() []Entry {
	var entries []Entry
	words := d.Words()
	for i := 1; i < len(words); i++ {
		name, value, assigns := strings.Cut(words[i-1].Text, "=")
		if !assigns || words[i-1].Rejected != "" || strings.Contains(words[i].Text, "=") {
			continue
		}
		if lost, ok := CutAtSpace(Entry{Name: name, Value: value, Line: words[i-1].Line}, words[i].Text); ok {
			entries = append(entries, lost)
		}
	}
	return entries
}
