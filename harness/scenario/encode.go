package scenario

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

const maxFlowWidth = 80

// YAML writes the scenario as a file that Parse reads back. It holds the
// proxy's password. Paths are written as they stand, and Dir is left out.
func (s *Scenario) YAML() ([]byte, error) {
	versioned := *s
	if versioned.Version == 0 {
		versioned.Version = Version
	}
	root, err := encode(reflect.ValueOf(versioned))
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return nil, err
	}
	if err := encoder.Close(); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

func encode(v reflect.Value) (*yaml.Node, error) {
	switch {
	case v.Type() == varsType:
		return encodeVars(v.Interface().(Vars))
	case v.Type() == durationType:
		return textNode(formatDuration(time.Duration(v.Int()))), nil
	case v.CanInt():
		return plainNode(strconv.FormatInt(v.Int(), 10)), nil
	}
	var content []*yaml.Node
	var err error
	add := func(inner reflect.Value) {
		if err == nil {
			var n *yaml.Node
			n, err = encode(inner)
			content = append(content, n)
		}
	}
	kind := yaml.MappingNode
	switch v.Kind() {
	case reflect.Pointer:
		return encode(v.Elem())
	case reflect.Bool:
		return plainNode(strconv.FormatBool(v.Bool())), nil
	case reflect.String:
		return textNode(v.String()), nil
	case reflect.Slice:
		kind = yaml.SequenceNode
		for i := range v.Len() {
			add(v.Index(i))
		}
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			add(key)
			add(v.MapIndex(key))
		}
	default:
		for _, f := range fieldsOf(v.Type()) {
			if inner := v.FieldByIndex(f.index); f.required || !isEmpty(inner) {
				add(reflect.ValueOf(f.key))
				add(inner)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return collection(kind, content), nil
}

func isEmpty(v reflect.Value) bool {
	if v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		return v.Len() == 0
	}
	return v.IsZero()
}

// encodeVars goes through JSON, as the variables do on their way to Ansible.
func encodeVars(vars Vars) (*yaml.Node, error) {
	data, err := json.Marshal(vars)
	if err != nil {
		return nil, fmt.Errorf("vars: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, fmt.Errorf("vars: %w", err)
	}
	return variableNode(value), nil
}

func variableNode(value any) *yaml.Node {
	var content []*yaml.Node
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			content = append(content, textNode(key), variableNode(value[key]))
		}
		return collection(yaml.MappingNode, content)
	case []any:
		for _, inner := range value {
			content = append(content, variableNode(inner))
		}
		return collection(yaml.SequenceNode, content)
	case string:
		return textNode(value)
	case bool:
		return plainNode(strconv.FormatBool(value))
	case json.Number:
		if strings.ContainsAny(string(value), ".eE") {
			return plainNode(withPoint(string(value)))
		}
		return plainNode(string(value))
	}
	return plainNode("null")
}

// collection puts a few short values on one line.
func collection(kind yaml.Kind, content []*yaml.Node) *yaml.Node {
	n := &yaml.Node{Kind: kind, Content: content}
	width := 0
	for _, inner := range content {
		if inner.Kind != yaml.ScalarNode || strings.Contains(inner.Value, "\n") {
			return n
		}
		width += len(inner.Value) + 2
	}
	if width <= maxFlowWidth {
		n.Style = yaml.FlowStyle
	}
	return n
}

func plainNode(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

func textNode(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	switch {
	case !utf8.ValidString(text):
		n.Tag, n.Value = "!!binary", base64.StdEncoding.EncodeToString([]byte(text))
	case text == "<<" || text == "=" || yamlBool.MatchString(text) || yamlInt.MatchString(text) || yamlFloat.MatchString(text):
		n.Style = yaml.DoubleQuotedStyle
	case strings.TrimLeftFunc(text, unicode.IsSpace) != text,
		strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }):
		// The library's block style loses leading white space and unusual line breaks.
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// formatDuration writes 1h, not 1h0m0s.
func formatDuration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
