package kubespray

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/proxygate/proxygate/harness/scenario"
)

// variables are Ansible's, with their templates unexpanded.
type variables map[string]any

// decodeYAML is as lenient as Ansible, which lets a repeated key win.
func decodeYAML(data []byte, into any) error {
	if err := yaml.UnmarshalWithOptions(data, into, yaml.AllowDuplicateMapKey()); err != nil {
		return errors.New(yaml.FormatError(err, false, false))
	}
	return nil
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

// expand is text for a template. It is given the variables whose values it is already inside.
func (v variables) expand(template string, within ...string) string {
	if strings.Contains(template, "{%") {
		return "*"
	}
	expanded := expression.ReplaceAllStringFunc(template, func(found string) string {
		name := strings.TrimSpace(found[2 : len(found)-2])
		if strings.HasSuffix(name, "version") || strings.HasSuffix(name, "arch") || slices.Contains(within, name) {
			return "*"
		}
		switch value := v[name].(type) {
		case string:
			return v.expand(value, append(within, name)...)
		case nil, []any, map[string]any:
			return "*"
		default:
			return fmt.Sprint(value)
		}
	})
	return stars.ReplaceAllString(strings.TrimSpace(expanded), "*")
}

// plain is a variable's text, if all of it is known.
func (v variables) plain(name string) (string, bool) {
	text := v.text(name)
	return text, text != "" && !strings.Contains(text, "*")
}

func (v variables) on(name string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(v.text(name)))
}

// defines returns the first of the names that is set, if only to nothing.
func (v variables) defines(names ...string) (string, bool) {
	for _, name := range names {
		if _, ok := v[name]; ok {
			return name, true
		}
	}
	return "", false
}

// readGroupVars merges a group_vars folder, "all" first. It does not tell groups apart:
// the gate only asks whether and roughly how the user set a variable.
func readGroupVars(dir string) (variables, error) {
	all, others := variables{}, variables{}
	if dir == "" {
		return all, nil
	}
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("group_vars: %w", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("group_vars: %s is not a folder", dir)
	}
	files := os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		ext := filepath.Ext(name)
		if err != nil || entry.IsDir() || !slices.Contains([]string{"", ".yml", ".yaml", ".json"}, ext) {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		var vars variables
		if err := decodeYAML(data, &vars); err != nil {
			return fmt.Errorf("%s: %w", filepath.Join(dir, name), err)
		}
		if strings.TrimSuffix(name, ext) == "all" || strings.HasPrefix(name, "all/") {
			maps.Copy(all, vars)
		} else {
			maps.Copy(others, vars)
		}
		return nil
	})
	maps.Copy(all, others)
	return all, err
}

// assignment is one NAME=VALUE of several; quotes and {{ }} may hold spaces.
var assignment = regexp.MustCompile(`^([A-Za-z_]\w*)=(?:"([^"]*)"|'([^']*)'|((?:\{\{.*?\}\}|[^\s"'])*))(?:\s+|$)`)

// ParseVars reads the arguments of -e as ansible-playbook does: NAME=VALUE words,
// whose values are strings, a YAML or JSON mapping, or @FILE. Later ones win.
func ParseVars(args []string) (scenario.Vars, error) {
	all := scenario.Vars{}
	for _, arg := range args {
		rest := strings.TrimSpace(arg)
		if strings.HasPrefix(rest, "@") || strings.HasPrefix(rest, "{") {
			var vars variables
			data, err := inlineOrFile(rest)
			if err == nil {
				err = decodeYAML(data, &vars)
			}
			if err != nil {
				return nil, fmt.Errorf("-e %s: %w", arg, err)
			}
			maps.Copy(all, vars)
			continue
		}
		for {
			found := assignment.FindStringSubmatch(rest)
			if found == nil {
				return nil, fmt.Errorf("-e %q: want NAME=VALUE, a YAML mapping or @FILE", arg)
			}
			all[found[1]] = found[2] + found[3] + found[4]
			if rest = rest[len(found[0]):]; rest == "" {
				break
			}
		}
	}
	return all, nil
}

// ParseProxy reads the proxy options of a scenario, given as YAML or as @FILE.
func ParseProxy(arg string) (scenario.Proxy, error) {
	var proxy scenario.Proxy
	data, err := inlineOrFile(arg)
	if err != nil {
		return proxy, fmt.Errorf("--proxy: %w", err)
	}
	if err := yaml.UnmarshalWithOptions(data, &proxy, yaml.Strict()); err != nil {
		// Without the source, which may hold the password.
		return proxy, fmt.Errorf("--proxy takes the proxy options of a scenario, such as '{intercept: true}': %s", yaml.FormatError(err, false, false))
	}
	return proxy, nil
}

func inlineOrFile(arg string) ([]byte, error) {
	if name, ok := strings.CutPrefix(arg, "@"); ok {
		return os.ReadFile(name)
	}
	return []byte(arg), nil
}
