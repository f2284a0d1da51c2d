package syntax

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	// Not v4, which reads scenarios: a manifest must parse as in a kubelet, whose parser is of the older line.
	"go.yaml.in/yaml/v3"
)

const maxNesting = 200

// Node is a value of a YAML or JSON document. Aliases and merge keys are
// followed on demand, so a document that repeats itself is never expanded.
// Every method works on the zero Node, which is a value that is not there.
type Node struct{ node *yaml.Node }

// Field is a key of a mapping, with its value.
type Field struct {
	Key   string
	Line  int
	Value Node
}

var yamlFault = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// Documents parses a stream of YAML or JSON documents with the parsers that Kubernetes uses.
func Documents(text string) ([]Node, error) {
	if strings.HasPrefix(strings.TrimLeft(text, bom+" \t\r\n"), "{") {
		if documents, err := JSON(text); err == nil {
			return documents, nil
		}
	}
	var documents []Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			fault := LibraryError(0, "YAML", yamlFault.ReplaceAllString(err.Error(), ""))
			if match := yamlFault.FindStringSubmatch(err.Error()); match != nil {
				fault.Line, _ = strconv.Atoi(match[1])
			}
			return documents, fault
		}
		for _, top := range document.Content {
			documents = append(documents, wrap(top))
		}
	}
}

func wrap(node *yaml.Node) Node {
	if node.Kind == yaml.AliasNode {
		return Node{node.Alias}
	}
	return Node{node}
}

func (n Node) is(kind yaml.Kind) bool { return n.node != nil && n.node.Kind == kind }

// Exists reports whether the value is there.
func (n Node) Exists() bool { return n.node != nil }

// IsScalar reports whether the value is neither a list nor a mapping.
func (n Node) IsScalar() bool { return n.is(yaml.ScalarNode) }

// Line is where the value begins.
func (n Node) Line() int {
	if n.node == nil {
		return 0
	}
	return n.node.Line
}

// Text is a scalar's value. It is empty for null.
func (n Node) Text() string {
	if !n.IsScalar() || n.node.Tag == "!!null" {
		return ""
	}
	return n.node.Value
}

// Written is Text, except that a list or a mapping, where a string belongs, is shown as one.
func (n Node) Written() string {
	if n.is(yaml.MappingNode) {
		return "{...}"
	}
	if !n.is(yaml.SequenceNode) {
		return n.Text()
	}
	var items []string
	size := 0
	for _, item := range n.Items() {
		if size += len(item.Text()); size > maxValue {
			break
		}
		items = append(items, strconv.Quote(item.Text()))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// Items are a list's values.
func (n Node) Items() []Node {
	if !n.is(yaml.SequenceNode) {
		return nil
	}
	items := make([]Node, len(n.node.Content))
	for i, item := range n.node.Content {
		items[i] = wrap(item)
	}
	return items
}

// Fields are a mapping's fields, merged ones first, so that the last of a name is the one that counts.
func (n Node) Fields() []Field { return n.appendFields(nil, nil) }

func (n Node) appendFields(fields []Field, merged map[Node]bool) []Field {
	if !n.is(yaml.MappingNode) {
		return fields
	}
	var own []Field
	for i := 0; i+1 < len(n.node.Content); i += 2 {
		key, value := n.node.Content[i], wrap(n.node.Content[i+1])
		if key.Tag != "!!merge" {
			own = append(own, Field{wrap(key).Text(), key.Line, value})
			continue
		}
		if merged == nil {
			merged = map[Node]bool{n: true}
		}
		sources := append(value.Items(), value)
		for j := len(sources) - 1; j >= 0; j-- {
			if !merged[sources[j]] && len(merged) < maxNesting {
				merged[sources[j]] = true
				fields = sources[j].appendFields(fields, merged)
			}
		}
	}
	return append(fields, own...)
}

// Get follows a path of keys.
func (n Node) Get(keys ...string) Node {
	for _, key := range keys {
		fields := n.Fields()
		n = Node{}
		for _, field := range fields {
			if field.Key == key {
				n = field.Value
			}
		}
	}
	return n
}
