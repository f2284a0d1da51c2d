package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// The limits of a file. docs/scenario.md states them.
const (
	maxFileBytes     = 4 << 20
	maxDepth         = 64
	maxValues        = 500_000
	maxExpandedBytes = 32 << 20
)

// document parses the file's one YAML document, a mapping; shape says what it should hold. The
// parser descends from libyaml, as Ansible's does, so the two agree on syntax and on encodings.
func (c *checker) document(data []byte, shape string) *yaml.Node {
	if len(data) > maxFileBytes {
		c.faultAt(position{}, "", "the file is larger than %d MiB: serve large content with path instead of text", maxFileBytes>>20)
		return nil
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			c.syntax(err)
			return nil
		}
		if len(doc.Content) == 0 || isNull(doc.Content[0]) {
			continue
		}
		if root != nil {
			c.faultAt(positionOf(&doc), "", "a second YAML document starts here: put each scenario in a file of its own")
			return nil
		}
		root = doc.Content[0]
	}
	switch {
	case root == nil:
		c.faultAt(position{1, 1}, "", "the file is empty: %s", shape)
	case root.Kind == yaml.ScalarNode && strings.HasPrefix(root.Value, "$ANSIBLE_VAULT;"):
		c.faultAt(position{}, "", "the file is encrypted with ansible-vault, and proxygate has no vault password: give a file in plain text, with made-up secrets")
	case root.Kind != yaml.MappingNode:
		c.faultAt(positionOf(root), "", "this is %s, but %s", kindOf(root), shape)
	case c.withinLimits(root, 0, &expansion{}):
		return root
	}
	return nil
}

func (c *checker) syntax(err error) {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		c.faultAt(position{}, "", "not valid YAML: %v", err)
		return
	}
	message := cause.Message
	switch {
	case strings.Contains(message, "cannot start any token"):
		message += ": indent with spaces, not tabs, and quote a value that starts with @, % or `"
	case strings.Contains(message, "mapping values are not allowed"):
		message += `: quote a value that holds ": ", and check the indentation and the space after each colon above`
	case strings.HasPrefix(message, "unknown anchor"):
		// The "anchor" may be an unquoted password.
		message = "an alias names no anchor: quote a value that starts with *"
	}
	if start := cause.ContextMark.Line; cause.ContextMsg != "" && start > 0 && start != cause.Mark.Line {
		message += fmt.Sprintf(" (%s from line %d)", cause.ContextMsg, start)
	}
	c.faultAt(position{cause.Mark.Line, cause.Mark.Column}, "", "not valid YAML: %s", message)
}

// expansion is the size of a document with its aliases written out.
type expansion struct{ values, bytes int }

func (c *checker) withinLimits(n *yaml.Node, depth int, size *expansion) bool {
	target := resolve(n)
	size.values++
	size.bytes += len(target.Value)
	switch {
	case depth > maxDepth:
		c.faultAt(positionOf(n), "", "values are nested more than %d deep, or an alias refers to itself", maxDepth)
		return false
	case size.values > maxValues || size.bytes > maxExpandedBytes:
		c.faultAt(positionOf(n), "", "with its aliases expanded, the file has more than %d values or %d MiB of text", maxValues, maxExpandedBytes>>20)
		return false
	}
	for _, inner := range target.Content {
		if !c.withinLimits(inner, depth+1, size) {
			return false
		}
	}
	return true
}

// knownVersion stops at a newer format, whose keys would each be a misleading fault.
func (c *checker) knownVersion(root *yaml.Node) bool {
	for i := 0; i < len(root.Content); i += 2 {
		if root.Content[i].Value != "version" {
			continue
		}
		value := resolve(root.Content[i+1])
		if n, err := strconv.Atoi(value.Value); err == nil && n > Version {
			c.faultAt(positionOf(value), "version", "%d is newer than this release reads (%d): upgrade proxygate", n, Version)
			return false
		}
	}
	return true
}

type entry struct{ key, value *yaml.Node }

// entries lists a mapping with its merge keys applied: its own keys win, then earlier merges.
func (c *checker) entries(mapping *yaml.Node, path string) []entry {
	var own []entry
	var merged []*yaml.Node
	seen := map[string]*yaml.Node{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key, value := resolve(mapping.Content[i]), mapping.Content[i+1]
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			c.faultAt(positionOf(mapping), path, "a key is %s: quote a value that starts with {{", kindOf(key))
		case key.Tag == "!!merge" && resolve(value).Kind == yaml.SequenceNode:
			merged = append(merged, resolve(value).Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case first != nil && path == authPath:
			c.faultAt(positionOf(key), path, "this key is given twice, first on line %d", first.Line)
		case first != nil:
			c.faultAt(positionOf(key), path, "key %q is given twice, first on line %d", written(key.Value), first.Line)
		default:
			seen[key.Value] = key
			own = append(own, entry{key, value})
		}
	}
	for _, source := range merged {
		if resolve(source).Kind != yaml.MappingNode {
			c.faultAt(positionOf(source), path, "<< merges mappings, but this is %s", kindOf(resolve(source)))
			continue
		}
		for _, e := range c.entries(resolve(source), path) {
			if seen[e.key.Value] == nil {
				seen[e.key.Value] = e.key
				own = append(own, e)
			}
		}
	}
	return own
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func kindOf(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "a mapping"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case isNull(n):
		return "empty"
	}
	return "a single value"
}
