package shell

import (
	"strings"

	sh "mvdan.cc/sh/v3/syntax"

	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
)

// rejectAfterSpace records what a proxy variable loses to an unquoted space, as in "export http_proxy = URL"
// and "export no_proxy=a, b". The shell takes next, the argument after the space, for another variable.
func (s *Shell) rejectAfterSpace(arg, next *sh.Assign) {
	name := arg.Name.Value
	if !isProxyName(name) || !next.Naked {
		return
	}
	value := s.values[name]
	word := s.firstField(next.Value)
	if next.Name != nil {
		word = next.Name.Value
	}
	if syntax.IsName(word) {
		// A host's name can be a variable's name too. Only a comma before it shows that it belongs to the list.
		if _, isSet := s.values[word]; isSet || isProxyName(word) || !strings.HasSuffix(value, ",") {
			return
		}
	} else if namesVariable(word) {
		return
	}
	if arg.Naked {
		// Without an =, this exports a value that was assigned before.
		if value != "" && !strings.HasPrefix(word, "=") {
			return
		}
		value = ""
	}
	if lost, ok := syntax.CutAtSpace(syntax.Entry{Name: name, Value: value, Line: int(arg.Pos().Line())}, word); ok {
		s.Assignments = append(s.Assignments, Assignment{lost, s.file})
	}
}

// firstField returns the first argument that a word expands to, or "" if there is none.
func (s *Shell) firstField(word *sh.Word) string {
	for field := range strings.FieldsSeq(withoutMarks.Replace(strings.Join(s.fields([]*sh.Word{word}), " "))) {
		return field
	}
	return ""
}

// namesVariable reports whether export accepts an argument, or may do so once a command's output is filled in.
func namesVariable(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	name, _, _ = strings.Cut(name, "$")
	return syntax.IsName(strings.TrimSuffix(name, "+"))
}

func isProxyName(name string) bool { return strings.HasSuffix(strings.ToLower(name), "_proxy") }
