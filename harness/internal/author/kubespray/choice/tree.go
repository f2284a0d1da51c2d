package choice

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// tree is what Ansible reads of a checkout: its playbooks and roles.
type tree struct {
	// documents has the YAML files that could be parsed.
	documents map[string]*yaml.Node
	// definitions has each variable's values in the files of variables, and the set_fact tasks that give it one.
	definitions map[string][]*yaml.Node
	// users has, by variable, the playbooks, task files and templates that use it, and dependents the variables that do.
	users, dependents map[string][]string
}

// readTree skips what it cannot read or parse. The run reports such a file, if it needs it.
func readTree(files fs.FS) *tree {
	t := &tree{documents: map[string]*yaml.Node{}, definitions: map[string][]*yaml.Node{}, users: map[string][]string{}, dependents: map[string][]string{}}
	_ = fs.WalkDir(files, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || file == ".":
		case entry.IsDir() && (!slices.Contains([]string{"roles", "playbooks"}, strings.Split(file, "/")[0]) || isInert(file+"/")):
			return fs.SkipDir
		case !entry.IsDir() && !isInert(file):
			if text, err := fs.ReadFile(files, file); err == nil {
				t.add(file, text)
			}
		}
		return nil
	})
	return t
}

func (t *tree) add(file string, text []byte) {
	document := parse(file, text)
	used := namesIn(string(text))
	if document != nil {
		t.documents[file], used = document, usesOf(document, false)
	}
	for name, values := range definitionsIn(file, document) {
		t.definitions[name] = append(t.definitions[name], values...)
		for _, value := range values {
			for _, input := range usesOf(value, false) {
				t.dependents[input] = append(t.dependents[input], name)
			}
		}
	}
	if !holdsVariables(file) {
		slices.Sort(used)
		for _, name := range slices.Compact(used) {
			t.users[name] = append(t.users[name], file)
		}
	}
}

// isInert reports whether no deploy reads a file: it is documentation, or a role's own test.
func isInert(file string) bool {
	return path.Ext(file) == ".md" || path.Base(file) == "OWNERS" || strings.Contains(file, "/molecule/")
}

// roleOf splits a file's path into its role's folder and the folder of the role that it is in, such as tasks. Both are empty outside a role.
func roleOf(file string) (role, section string) {
	parts := strings.Split(path.Dir(file), "/")
	at := slices.IndexFunc(parts, func(part string) bool {
		return slices.Contains([]string{"tasks", "handlers", "templates", "files", "meta", "defaults", "vars"}, part)
	})
	if at < 0 {
		return "", ""
	}
	return path.Join(parts[:at]...), parts[at]
}

func holdsVariables(file string) bool {
	_, section := roleOf(file)
	return section == "defaults" || section == "vars"
}

// parse returns nil for a file that is not YAML for Ansible, or is empty or invalid.
func parse(file string, text []byte) *yaml.Node {
	var document yaml.Node
	_, section := roleOf(file)
	isYAML := (path.Ext(file) == ".yml" || path.Ext(file) == ".yaml") && section != "templates" && section != "files"
	if !isYAML || yaml.Unmarshal(text, &document) != nil || len(document.Content) == 0 {
		return nil
	}
	return document.Content[0]
}

// entriesOf returns a mapping's values by key, without Ansible's own collection in front of a module's name. Any other node has none.
func entriesOf(node *yaml.Node) map[string]*yaml.Node {
	entries := map[string]*yaml.Node{}
	if node = resolve(node); node != nil && node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(node.Content, 2) {
			entries[strings.TrimPrefix(pair[0].Value, "ansible.builtin.")] = resolve(pair[1])
		}
	}
	return entries
}

// itemsOf returns the items of a list. Where Ansible takes a list it also takes one value.
func itemsOf(node *yaml.Node) []*yaml.Node {
	switch node = resolve(node); {
	case node == nil:
		return nil
	case node.Kind == yaml.SequenceNode:
		return node.Content
	}
	return []*yaml.Node{node}
}

func resolve(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// eachMapping calls visit for every mapping in a document, which may be nil.
func eachMapping(node *yaml.Node, visit func(whole *yaml.Node, entries map[string]*yaml.Node)) {
	if node == nil {
		return
	}
	if node.Kind == yaml.MappingNode {
		visit(node, entriesOf(node))
	}
	for _, child := range node.Content {
		eachMapping(child, visit)
	}
}

// definitionsIn lists what a file of variables defines, or the facts that another sets. A fact's value is its whole task.
func definitionsIn(file string, document *yaml.Node) map[string][]*yaml.Node {
	found := map[string][]*yaml.Node{}
	if holdsVariables(file) {
		for name, value := range entriesOf(document) {
			found[name] = []*yaml.Node{value}
		}
		return found
	}
	eachMapping(document, func(task *yaml.Node, keywords map[string]*yaml.Node) {
		for name := range entriesOf(keywords["set_fact"]) {
			if name != "cacheable" {
				found[name] = append(found[name], task)
			}
		}
	})
	return found
}

var (
	jinja = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	word  = regexp.MustCompile(`[A-Za-z_]\w*`)
)

// namesIn lists the words in a text's Jinja. They include strings and filters, which at worst selects one profile too many.
func namesIn(text string) []string {
	return word.FindAllString(strings.Join(jinja.FindAllString(text, -1), " "), -1)
}

// usesOf is namesIn for a YAML value. A condition is Jinja without braces.
func usesOf(node *yaml.Node, isCondition bool) (names []string) {
	switch {
	case node.Kind == yaml.ScalarNode && isCondition:
		return word.FindAllString(node.Value, -1)
	case node.Kind == yaml.ScalarNode:
		return namesIn(node.Value)
	}
	for i, child := range node.Content {
		isValue := node.Kind == yaml.MappingNode && i%2 == 1
		names = append(names, usesOf(child, isCondition || isValue && strings.HasSuffix(node.Content[i-1].Value, "when"))...)
	}
	return names
}

// sameMeaning reports whether two values differ at most in comments and layout.
func sameMeaning(a, b *yaml.Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	// Quotes decide whether yes and no are booleans for Ansible, though not for this parser.
	isPlainWord := func(n *yaml.Node) bool {
		return n.Style == 0 && slices.Contains([]string{"yes", "no", "on", "off"}, strings.ToLower(n.Value))
	}
	return a.Kind == b.Kind && a.Tag == b.Tag && a.Value == b.Value && a.Anchor == b.Anchor && isPlainWord(a) == isPlainWord(b) &&
		slices.EqualFunc(a.Content, b.Content, sameMeaning)
}
