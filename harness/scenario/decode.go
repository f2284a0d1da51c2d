package scenario

import (
	"encoding/base64"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

var (
	durationType = reflect.TypeFor[time.Duration]()
	varsType     = reflect.TypeFor[Vars]()
	severityType = reflect.TypeFor[Severity]()
)

// authPath is the one mapping whose unknown keys no message quotes: YAML reads {password: a,b} as having a key b, which is part of the password.
const authPath = "proxy.auth"

// field is a key of the format. The json tags of the types are the one list of them.
type field struct {
	key      string
	index    []int
	required bool
}

func fieldsOf(t reflect.Type) []field {
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if key, options, _ := strings.Cut(f.Tag.Get("json"), ","); key != "-" && key != "" {
			fields = append(fields, field{key, f.Index, options == ""})
		}
	}
	return fields
}

// decode fills out from n. The type, not YAML's guess, says how a scalar is
// read: so off, 0123 and 1.10 stay as written wherever text is wanted.
func (c *checker) decode(n *yaml.Node, path string, out reflect.Value) {
	n = resolve(n)
	if isNull(n) {
		return
	}
	if !c.given(path) {
		c.places[path] = positionOf(n)
	}
	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		c.decode(n, path, out.Elem())
	case reflect.Struct:
		if c.is(yaml.MappingNode, n, path, "a mapping") {
			c.decodeStruct(n, path, out)
		}
	case reflect.Map:
		if c.is(yaml.MappingNode, n, path, "a mapping") {
			c.decodeMap(n, path, out)
		}
	case reflect.Slice:
		c.decodeList(n, path, out)
	default:
		c.decodeScalar(n, path, out)
	}
}

func (c *checker) is(kind yaml.Kind, n *yaml.Node, path, wanted string) bool {
	if n.Kind == kind {
		return true
	}
	if kind == yaml.ScalarNode && n.Style&yaml.FlowStyle != 0 {
		c.reject(n, path, "must be %s, but is %s: quote a value that starts with { or [", wanted, kindOf(n))
	} else {
		c.reject(n, path, "must be %s, but is %s", wanted, kindOf(n))
	}
	return false
}

func (c *checker) reject(n *yaml.Node, path, format string, args ...any) {
	c.faultAt(positionOf(n), path, format, args...)
	c.unread[path] = true
}

func (c *checker) decodeStruct(n *yaml.Node, path string, out reflect.Value) {
	fields := fieldsOf(out.Type())
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	entries := c.entries(n, path)
	for _, e := range entries {
		key := e.key.Value
		if path == "" && strings.HasPrefix(key, "x-") && !slices.Contains(keys, key) && !strings.HasPrefix(phrase.Nearest(key, keys), "x-") {
			continue // a place to define anchors, unless it looks like a misspelling of a key that is read
		}
		if !slices.Contains(keys, key) {
			// Going on as if the key were spelt right finds the faults below it, and avoids a second message that the key is missing.
			key = c.unknownKey(e.key, path, keys)
			if key == "" || slices.ContainsFunc(entries, func(e entry) bool { return e.key.Value == key }) {
				continue
			}
		}
		if value := resolve(e.value); value.Kind != yaml.ScalarNode {
			c.places[child(path, key)] = positionOf(e.key)
		}
		c.decode(e.value, child(path, key), out.FieldByIndex(fields[slices.Index(keys, key)].index))
	}
}

// unknownKey reports a key, and returns the one that was probably meant.
func (c *checker) unknownKey(key *yaml.Node, path string, keys []string) string {
	if len(c.faults) == maxFaults {
		c.dropped++
		return ""
	}
	meant := phrase.Nearest(key.Value, keys)
	name, _, glued := strings.Cut(key.Value, ":")
	switch {
	case glued:
		c.faultAt(positionOf(key), path, "unknown key that starts with %q: put a space after the colon", written(name+":"))
		c.unread[child(path, name)] = true
		return ""
	case path == authPath && meant == "":
		c.faultAt(positionOf(key), path, "unknown key: the keys are user and password; quote a password that holds a comma")
	default:
		c.faultAt(positionOf(key), path, "unknown key %q: %s", written(key.Value), advice(key.Value, keys))
	}
	return meant
}

func (c *checker) decodeMap(n *yaml.Node, path string, out reflect.Value) {
	if len(n.Content) == 0 {
		return
	}
	if out.Type() == varsType {
		out.Set(reflect.ValueOf(Vars(c.varsMapping(n, path))))
		return
	}
	out.Set(reflect.MakeMap(out.Type()))
	for _, e := range c.entries(n, path) {
		c.places[child(path, e.key.Value)] = positionOf(e.key)
		value := reflect.New(out.Type().Elem()).Elem()
		c.decode(e.value, child(path, e.key.Value), value)
		out.SetMapIndex(reflect.ValueOf(e.key.Value), value)
	}
}

func (c *checker) decodeList(n *yaml.Node, path string, out reflect.Value) {
	items := n.Content
	if n.Kind == yaml.ScalarNode && out.Type().Elem().Kind() != reflect.Struct {
		items = shorthandItems(n, path)
	} else if !c.is(yaml.SequenceNode, n, path, "a list") {
		return
	}
	for i, inner := range items {
		out.Set(reflect.Append(out, reflect.Zero(out.Type().Elem())))
		if isNull(resolve(inner)) {
			c.reject(inner, item(path, i), "is empty")
		}
		c.decode(inner, item(path, i), out.Index(i))
	}
}

// shorthandItems reads a single value as a list of one. Tags are split at commas, as ansible-playbook does.
func shorthandItems(n *yaml.Node, path string) []*yaml.Node {
	if !strings.HasSuffix(path, "tags") {
		return []*yaml.Node{n}
	}
	var items []*yaml.Node
	for tag := range strings.SplitSeq(n.Value, ",") {
		if tag = strings.TrimSpace(tag); tag != "" {
			one := *n
			one.Value = tag
			items = append(items, &one)
		}
	}
	return items
}

func (c *checker) decodeScalar(n *yaml.Node, path string, out reflect.Value) {
	switch {
	case out.Type() == durationType:
		const wanted = "a duration such as 90s or 1h30m, or a number of seconds"
		if d, ok := parseDuration(n.Value); ok {
			out.SetInt(int64(d))
		} else if c.is(yaml.ScalarNode, n, path, wanted) {
			c.reject(n, path, "%q is not %s", written(n.Value), wanted)
		}
	case out.Kind() == reflect.Bool:
		if value, ok := yamlBools[strings.ToLower(n.Value)]; ok {
			out.SetBool(value)
		} else if c.is(yaml.ScalarNode, n, path, "true or false") {
			c.reject(n, path, "%q is neither true nor false", written(n.Value))
		}
	case out.CanInt():
		if value, err := strconv.ParseInt(strings.ReplaceAll(n.Value, "_", ""), 10, 64); err == nil {
			out.SetInt(value)
		} else if c.is(yaml.ScalarNode, n, path, "a whole number") {
			c.reject(n, path, "%q is not a whole number", written(n.Value))
		}
	case out.Type() == severityType && (n.Value == "false" || strings.EqualFold(n.Value, "off")):
		// A YAML 1.1 tool that saves the file again turns an unquoted off into false.
		out.SetString(string(Off))
	case c.is(yaml.ScalarNode, n, path, "text"):
		out.SetString(c.text(n, path))
	}
}

func (c *checker) text(n *yaml.Node, path string) string {
	if n.Tag == "!!binary" {
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(n.Value), ""))
		if err != nil {
			c.reject(n, path, "!!binary is not followed by base64")
		}
		return string(data)
	}
	if n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str" {
		// The "tag" may be an unquoted password, so it is not repeated.
		c.reject(n, path, "has a YAML tag: quote a value that starts with !")
	}
	return n.Value
}

func parseDuration(text string) (time.Duration, bool) {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil {
		nanos := math.Round(seconds * float64(time.Second))
		return time.Duration(nanos), math.Abs(nanos) < math.MaxInt64
	}
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	return d, err == nil
}
