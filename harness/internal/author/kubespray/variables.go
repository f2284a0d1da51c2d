package kubespray

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/proxygate/proxygate/fakeproxy/glob"
)

// variables are Ansible variables, with their templates unexpanded.
type variables map[string]any

// decodeYAML is as lenient as Ansible, which lets a repeated key win.
func decodeYAML(data []byte, into any) error {
	if vars, ok := into.(*variables); ok {
		into = (*map[string]any)(vars) // or the mappings inside would be variables too
	}
	loader, err := yaml.NewLoader(bytes.NewReader(data), yaml.WithUniqueKeys(false))
	if err != nil {
		return err
	}
	if err := loader.Load(into); !errors.Is(err, io.EOF) {
		return err
	}
	return nil // a file of comments
}

// texts reads a value that Ansible accepts as one string or as a list of them.
func texts(value any) []string {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		var all []string
		for _, item := range value {
			all = append(all, texts(item)...)
		}
		return all
	}
	return nil
}

var (
	expression = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	stars      = regexp.MustCompile(`\*+`)
)

// text expands a variable as far as plain references go. Anything that takes Ansible
// to work out becomes *, and so do versions and architectures, which differ by step and node.
func (v variables) text(name string) string {
	return v.expand("{{" + name + "}}")
}

// expand does for a template what text does for a variable.
func (v variables) expand(template string) string {
	return v.expandExcept(template, func(name string) bool { return strings.HasSuffix(name, "version") || strings.HasSuffix(name, "arch") })
}

// exactly is like expand, but keeps versions and architectures.
func (v variables) exactly(template string) string {
	return v.expandExcept(template, func(string) bool { return false })
}

// expandExcept makes * of the variables for which varies is true.
func (v variables) expandExcept(template string, varies func(name string) bool) string {
	if strings.Contains(template, "{%") {
		return "*"
	}
	expanded := expression.ReplaceAllStringFunc(template, func(found string) string {
		name := strings.TrimSpace(found[2 : len(found)-2])
		if varies(name) {
			return "*"
		}
		switch value := v.lookUp(name).(type) {
		case string:
			// A variable that refers to itself ends here.
			return v.expandExcept(value, func(inner string) bool { return inner == name || varies(inner) })
		case nil, []any, map[string]any:
			return "*"
		default:
			return fmt.Sprint(value)
		}
	})
	return stars.ReplaceAllString(strings.TrimSpace(expanded), "*")
}

// lookUp follows a name such as downloads.kubeadm.url. It gives nil for what is not defined.
func (v variables) lookUp(name string) any {
	first, rest, nested := strings.Cut(name, ".")
	if !nested {
		return v[first]
	}
	inner, _ := v[first].(map[string]any)
	return variables(inner).lookUp(rest)
}

// fillIn expands templates in place, and reports whether all the variables that they name are defined and not empty.
func (v variables) fillIn(templates ...*string) bool {
	for _, template := range templates {
		for _, found := range expression.FindAllString(*template, -1) {
			if v.lookUp(strings.TrimSpace(found[2:len(found)-2])) == nil || v.expand(found) == "" {
				return false
			}
		}
		*template = v.expand(*template)
	}
	return true
}

// condition maps variables to globs. It holds if the text of each matches one of its globs; that of an undefined variable is empty.
type condition map[string][]string

func (c condition) holds(vars variables) bool {
	for name, patterns := range c {
		var text string
		switch {
		case vars.lookUp(name) == nil:
		case vars.on(name) && slices.Contains(patterns, "true"), vars.off(name) && slices.Contains(patterns, "false"):
			continue
		default:
			text = vars.exactly("{{" + name + "}}")
		}
		if !slices.ContainsFunc(patterns, func(pattern string) bool { return glob.Match(pattern, text) }) {
			return false
		}
	}
	return true
}

// plain is a variable's text, if all of it is known.
func (v variables) plain(name string) (string, bool) {
	text := v.text(name)
	return text, text != "" && !strings.Contains(text, "*")
}

func (v variables) on(name string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(v.text(name)))
}

func (v variables) off(name string) bool {
	return slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(v.text(name)))
}

// overriddenBy returns a copy with the layers' variables added. A later layer wins over an earlier one.
func (v variables) overriddenBy(layers ...map[string]any) variables {
	all := variables{}
	maps.Copy(all, v)
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

// defines returns the first of the names that is set, even to an empty value.
func (v variables) defines(names ...string) (string, bool) {
	for _, name := range names {
		if _, ok := v[name]; ok {
			return name, true
		}
	}
	return "", false
}
