// Package mutation makes small changes to a Kubespray checkout, to measure which of them the gate catches.
// It only works out the edits and reads reports. The specs one folder up run the gate.
package mutation

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Kind is a way of changing a checkout.
type Kind string

// The kinds. All but Harmless break something.
const (
	DropEnvironment  Kind = "drop-environment"
	AddEnvironment   Kind = "add-environment"
	DropEntry        Kind = "drop-entry"
	MisspellSetting  Kind = "misspell-setting"
	MisspellVariable Kind = "misspell-variable"
	DropNotify       Kind = "drop-notify"
	BareDownload     Kind = "bare-download"
	Harmless         Kind = "harmless"
)

// Mutation is one change to one file.
type Mutation struct {
	Kind Kind
	// What says in a few words what was changed.
	What string
	File string
	// Remove lines from Line on, which counts from 1, make way for Insert.
	Line, Remove int
	Insert       []string

	// Scope is the file, or the role's folder with a slash, in which a finding's source points at this change.
	Scope string
	// Host, if set, is a host that only this change dials. A finding points at the change by that alone.
	Host string
	// Leaks marks a change that hands the proxy to a program which must not have it. One finding covers all leaks to a program.
	Leaks bool
	// Stops marks one that may fail a step, and Everywhere one that changes a variable for all roles.
	Stops, Everywhere bool
}

// String is unique among the mutations of a checkout.
func (m Mutation) String() string { return fmt.Sprintf("%s %s:%d %s", m.Kind, m.File, m.Line, m.What) }

// Apply returns the new text of each file that the mutations change. They must not overlap.
func Apply(checkout fs.FS, mutations []Mutation) map[string]string {
	texts := map[string]string{}
	// From the bottom up the line numbers stay true. Where one inserts at a line that another removes, the removal comes first.
	for _, m := range slices.SortedStableFunc(slices.Values(mutations), func(a, b Mutation) int { return cmp.Or(b.Line-a.Line, b.Remove-a.Remove) }) {
		if _, seen := texts[m.File]; !seen {
			text, _ := fs.ReadFile(checkout, m.File) // a mutation may make a new file
			texts[m.File] = string(text)
		}
		lines := strings.Split(texts[m.File], "\n")
		texts[m.File] = strings.Join(slices.Replace(lines, m.Line-1, m.Line-1+m.Remove, m.Insert...), "\n")
	}
	return texts
}

// file is a file of the checkout. root is nil unless it is YAML.
type file struct {
	name  string
	lines []string
	root  *yaml.Node
}

func readFile(checkout fs.FS, name string) file {
	text, _ := fs.ReadFile(checkout, name) // a file that cannot be read has nothing to change
	f := file{name: name, lines: strings.Split(string(text), "\n")}
	var document yaml.Node
	if !strings.HasSuffix(name, ".j2") && yaml.Unmarshal(text, &document) == nil && len(document.Content) > 0 {
		f.root = document.Content[0]
	}
	return f
}

// role is the folder of the file's role, with a slash. Outside a role it is the file itself.
func (f file) role() string {
	for _, section := range []string{"/tasks/", "/handlers/", "/templates/", "/meta/", "/defaults/"} {
		if role, _, found := strings.Cut(f.name, section); found {
			return role + "/"
		}
	}
	return f.name
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// length counts the lines of the key or list item that starts on a line.
func (f file) length(line int) int {
	first, length := f.lines[line-1], 1
	isItem := strings.HasPrefix(strings.TrimSpace(first), "- ")
	for i, next := range f.lines[line:] {
		text := strings.TrimSpace(next)
		if text == "" || text[0] == '#' {
			continue
		}
		// The items of a key's list may be as far left as the key.
		if indentOf(next) < indentOf(first) || indentOf(next) == indentOf(first) && (isItem || text[0] != '-') {
			break
		}
		length = i + 2
	}
	return length
}

// drop removes the key or list item that starts on a line.
func (f file) drop(kind Kind, line int, what string) Mutation {
	return Mutation{Kind: kind, What: what, File: f.name, Scope: f.name, Line: line, Remove: f.length(line)}
}

// replace gives a line another text.
func (f file) replace(kind Kind, line int, what string, texts ...string) Mutation {
	return Mutation{Kind: kind, What: what, File: f.name, Scope: f.name, Line: line, Remove: 1, Insert: texts}
}

// insert puts lines, indented by so many spaces, in front of a line.
func (f file) insert(kind Kind, line int, what string, indent int, texts ...string) Mutation {
	m := Mutation{Kind: kind, What: what, File: f.name, Scope: f.name, Line: line}
	for _, text := range texts {
		m.Insert = append(m.Insert, strings.Repeat(" ", indent)+text)
	}
	return m
}

// entry is a mapping in a file, such as a play or a task.
type entry struct {
	file
	node *yaml.Node
}

// get returns a key and its value, or nil twice.
func (e entry) get(name string) (key, value *yaml.Node) {
	for pair := range slices.Chunk(e.node.Content, 2) {
		if strings.TrimPrefix(pair[0].Value, "ansible.builtin.") == name {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}

func (e entry) has(name string) bool {
	key, _ := e.get(name)
	return key != nil
}

func (e entry) text() string {
	return strings.Join(e.lines[e.node.Line-1:e.node.Line-1+e.length(e.node.Line)], "\n")
}

// entries lists the mappings of a file, outermost first.
func (f file) entries() (all []entry) {
	var visit func(*yaml.Node)
	visit = func(node *yaml.Node) {
		if node.Kind == yaml.MappingNode {
			all = append(all, entry{f, node})
		}
		for _, child := range node.Content {
			visit(child)
		}
	}
	if f.root != nil {
		visit(f.root)
	}
	return all
}
