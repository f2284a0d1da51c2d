// Package playbook lists a playbook's plays, for the commands that write a scenario and so have no Ansible to ask yet.
// Whatever a lab needs to know about a project comes from Ansible itself: see the package ansible.
package playbook

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"
)

const maxBytes = 64 << 20

// Play is a play as it is written, with its templates unexpanded.
type Play struct {
	// Hosts is the play's pattern. A list is joined by commas.
	Hosts string
	// RoleTags maps each role that the play lists to the tags that it is given there.
	RoleTags map[string][]string
	// Vars has the play's variables whose values are scalars.
	Vars map[string]string
	// Import and Err are set instead for an import_playbook whose file cannot be read.
	Import string
	Err    error
}

// Plays lists the plays of a playbook, with those that it imports in their place. Each file is read once.
func Plays(path string) ([]Play, error) { return plays(path, map[string]bool{}) }

// ErrCycle is the error of an import that leads back to the playbook that holds it.
var ErrCycle = errors.New("a playbook imports itself")

// plays is given the files that were met so far, with true for those that are still being read.
func plays(path string, open map[string]bool) (all []Play, err error) {
	path = filepath.Clean(path)
	if reading, met := open[path]; reading {
		return nil, fmt.Errorf("%w: %s", ErrCycle, path)
	} else if met {
		return nil, nil
	}
	open[path] = true
	defer func() { open[path] = false }()
	items, err := read(path)
	if err != nil {
		return nil, err
	}
	isPlaybook := false
	for _, item := range items {
		keys := mapping(item)
		name := strings.Join(scalars(keys["import_playbook"]), "")
		isPlaybook = isPlaybook || name != "" || keys["hosts"] != nil
		switch {
		case keys["hosts"] != nil:
			all = append(all, playOf(keys))
		case name != "":
			imported, err := plays(filepath.Join(filepath.Dir(path), name), open)
			if err != nil {
				imported = []Play{{Import: name, Err: err}}
			}
			all = append(all, imported...)
		}
	}
	if !isPlaybook {
		return nil, fmt.Errorf("%s is not a playbook: it lists no play with hosts or import_playbook", path)
	}
	return all, nil
}

// read gives the items of a file's list as nodes, since Ansible allows YAML tags and repeated keys that decoding would refuse.
func read(path string) ([]*yaml.Node, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxBytes) {
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", path, maxBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var doc yaml.Node
	if err := yaml.Unmarshal(data, &doc); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(doc.Content) == 0 {
		return nil, nil
	}
	return sequence(doc.Content[0]), nil
}

func playOf(keys map[string]*yaml.Node) Play {
	play := Play{Hosts: strings.Join(scalars(keys["hosts"]), ","), RoleTags: map[string][]string{}, Vars: map[string]string{}}
	for _, item := range sequence(keys["roles"]) {
		if role := mapping(item); role["role"] != nil {
			name := role["role"].Value
			play.RoleTags[name] = append(play.RoleTags[name], scalars(role["tags"])...)
		}
	}
	for name, value := range mapping(keys["vars"]) {
		if value.Kind == yaml.ScalarNode {
			play.Vars[name] = value.Value
		}
	}
	return play
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Alias != nil {
		return n.Alias
	}
	return n
}

func sequence(n *yaml.Node) (items []*yaml.Node) {
	for i := 0; n != nil && n.Kind == yaml.SequenceNode && i < len(n.Content); i++ {
		items = append(items, resolve(n.Content[i]))
	}
	return items
}

func mapping(n *yaml.Node) map[string]*yaml.Node {
	keys := map[string]*yaml.Node{}
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		keys[strings.TrimPrefix(n.Content[i].Value, "ansible.builtin.")] = resolve(n.Content[i+1])
	}
	return keys
}

// scalars reads a value that Ansible accepts as one string or as a list of them.
func scalars(n *yaml.Node) (values []string) {
	if n != nil && n.Kind == yaml.ScalarNode {
		return []string{n.Value}
	}
	for _, item := range sequence(n) {
		values = append(values, item.Value)
	}
	return values
}
