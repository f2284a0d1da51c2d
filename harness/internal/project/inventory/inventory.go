// Package inventory reads the hosts and groups of a static inventory, for the command that writes a scenario and so has
// no Ansible to ask yet. In a lab, Ansible itself reads the inventory.
package inventory

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Inventory has the hosts in the order in which they are first written.
type Inventory struct {
	Hosts []*Host
	// Groups lists every group, including those with no host.
	Groups []string
	// Vars has the scalar variables of all groups. If several groups set one, the last is kept.
	Vars map[string]string
}

// Host is a host with the groups that list it directly, and its scalar variables.
type Host struct {
	Name   string
	Groups []string
	Vars   map[string]string
}

// Parse reads the files of an inventory, each in Ansible's YAML or INI format.
func Parse(texts ...string) (*Inventory, error) {
	in := &Inventory{Vars: map[string]string{}}
	for _, text := range texts {
		var doc yaml.Node
		if yaml.Unmarshal([]byte(text), &doc) == nil && len(doc.Content) > 0 && doc.Content[0].Kind == yaml.MappingNode {
			in.readGroups(doc.Content[0])
		} else if err := in.readINI(text); err != nil {
			return in, err
		}
	}
	return in, nil
}

// readGroups does not follow aliases, which could form a cycle.
func (in *Inventory) readGroups(groups *yaml.Node) {
	each(groups, func(group string, body *yaml.Node) {
		in.addGroup(group)
		each(body, func(key string, value *yaml.Node) {
			switch key {
			case "children":
				in.readGroups(value)
			case "vars":
				addScalars(in.Vars, value)
			case "hosts":
				each(value, func(name string, vars *yaml.Node) { addScalars(in.addHost(name, group).Vars, vars) })
			}
		})
	})
}

func each(mapping *yaml.Node, visit func(key string, value *yaml.Node)) {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		visit(mapping.Content[i].Value, mapping.Content[i+1])
	}
}

func addScalars(vars map[string]string, mapping *yaml.Node) {
	each(mapping, func(name string, value *yaml.Node) {
		if value.Kind == yaml.ScalarNode {
			vars[name] = value.Value
		}
	})
}

var (
	section    = regexp.MustCompile(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$`)
	hostLine   = regexp.MustCompile(`^(\S+)((?:\s+\w+=(?:"[^"]*"|'[^']*'|\S*))*)\s*(?:#.*)?$`)
	assignment = regexp.MustCompile(`(\w+)=("[^"]*"|'[^']*'|\S*)`)
	// hostRange is as in web[01:20], of which the first host stands for all.
	hostRange = regexp.MustCompile(`\[(\w+):\w+(?::\d+)?\]`)
)

func (in *Inventory) readINI(text string) error {
	group, kind := "ungrouped", ""
	for number, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		switch header, host := section.FindStringSubmatch(line), hostLine.FindStringSubmatch(line); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case header != nil:
			group, kind = header[1], header[2]
			in.addGroup(group)
		case kind == "vars":
			name, value, _ := strings.Cut(line, "=")
			in.Vars[strings.TrimSpace(name)] = strings.Trim(value, ` "'`)
		case host == nil:
			return fmt.Errorf("line %d is not a host, a group or a variable", number+1)
		case kind == "children":
			in.addGroup(host[1])
		default:
			vars := in.addHost(host[1], group).Vars
			for _, pair := range assignment.FindAllStringSubmatch(host[2], -1) {
				vars[pair[1]] = strings.Trim(pair[2], `"'`)
			}
		}
	}
	return nil
}

func (in *Inventory) addGroup(name string) {
	if !slices.Contains(in.Groups, name) {
		in.Groups = append(in.Groups, name)
	}
}

func (in *Inventory) addHost(name, group string) *Host {
	name = hostRange.ReplaceAllString(name, "$1")
	at := slices.IndexFunc(in.Hosts, func(host *Host) bool { return host.Name == name })
	if at < 0 {
		at, in.Hosts = len(in.Hosts), append(in.Hosts, &Host{Name: name, Vars: map[string]string{}})
	}
	host := in.Hosts[at]
	if group != "all" && group != "ungrouped" && !slices.Contains(host.Groups, group) {
		host.Groups = append(host.Groups, group)
	}
	return host
}
