package starter

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/proxygate/proxygate/harness/scenario"
)

const (
	maxSourceBytes = 64 << 20
	// With more groups than this, they are seldom each a kind of machine.
	maxOwnNodes = 4
)

// play is the little of a play that says where it runs.
type play struct {
	hosts   string
	imports string
}

func read(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxSourceBytes) {
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", path, maxSourceBytes>>20)
	}
	return os.ReadFile(path)
}

// readPlays walks the nodes, since Ansible allows tags and repeated keys that decoding would refuse.
func readPlays(path string) ([]play, error) {
	data, err := read(path)
	if err != nil {
		return nil, err
	}
	var doc yaml.Node
	if err := yaml.Unmarshal(data, &doc); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var plays []play
	if len(doc.Content) > 0 && doc.Content[0].Kind == yaml.SequenceNode {
		for _, item := range doc.Content[0].Content {
			if p := playOf(item); p.hosts != "" || p.imports != "" {
				plays = append(plays, p)
			}
		}
	}
	if len(plays) == 0 {
		return nil, fmt.Errorf("%s is not a playbook: it lists no play with hosts or import_playbook", path)
	}
	return plays, nil
}

func playOf(n *yaml.Node) play {
	var p play
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		value := n.Content[i+1]
		if value.Alias != nil {
			value = value.Alias
		}
		switch strings.TrimPrefix(n.Content[i].Value, "ansible.builtin.") {
		case "import_playbook":
			p.imports = value.Value
		case "hosts":
			p.hosts = value.Value
			for _, item := range value.Content {
				p.hosts += "," + item.Value
			}
		}
	}
	return p
}

// hostsPatterns follows imports as far as they are local files.
func hostsPatterns(path string, seen map[string]bool) ([]string, error) {
	seen[filepath.Clean(path)] = true
	plays, err := readPlays(path)
	if err != nil {
		return nil, err
	}
	var patterns []string
	for _, p := range plays {
		patterns = append(patterns, p.hosts)
		if imported := filepath.Join(filepath.Dir(path), p.imports); p.imports != "" && !seen[imported] {
			more, err := hostsPatterns(imported, seen)
			if err != nil {
				more = []string{"import_playbook " + p.imports}
			}
			patterns = append(patterns, more...)
		}
	}
	return patterns, nil
}

var (
	withDefault = regexp.MustCompile(`\{\{[^}]*\b(?:default|d)\(\s*['"]([^'"]*)['"][^}]*\}\}`)
	subscript   = regexp.MustCompile(`\[[-\d:]*\]`)
	groupName   = regexp.MustCompile(`^\w[\w.-]*$`)
	noGroup     = []string{"", "all", "*", "ungrouped", "localhost", "127.0.0.1"}
)

// inventory proposes nodes on which each play has a host.
func inventory(patterns []string) (nodes []scenario.Node, empty, unread []string) {
	var groups, excluded []string
	also := map[string][]string{}
	add := func(list []string, name string) []string {
		if slices.Contains(list, name) {
			return list
		}
		return append(list, name)
	}
	for _, pattern := range patterns {
		plain := subscript.ReplaceAllString(withDefault.ReplaceAllString(pattern, "$1"), "")
		if strings.Contains(plain, "{{") {
			unread = add(unread, pattern)
			continue
		}
		first := ""
		for term := range strings.SplitSeq(strings.ReplaceAll(plain, ":", ","), ",") {
			term = strings.TrimSpace(term)
			switch name := strings.TrimLeft(term, "!&"); {
			case slices.Contains(noGroup, name):
			case !groupName.MatchString(name):
				unread = add(unread, pattern)
			case term[0] == '!':
				excluded = add(excluded, name)
			case term[0] == '&' && first != "":
				also[first] = add(also[first], name)
			default:
				groups, first = add(groups, name), name
			}
		}
	}
	var members []string
	for i, group := range groups {
		own := []string{group}
		for _, name := range also[group] {
			own = add(own, name)
		}
		for _, name := range own {
			members = add(members, name)
		}
		nodes = append(nodes, scenario.Node{Name: "node" + strconv.Itoa(i+1), Groups: own})
	}
	if len(nodes) == 0 || len(nodes) > maxOwnNodes {
		nodes = []scenario.Node{{Name: "node1", Groups: members}}
	}
	return nodes, slices.DeleteFunc(excluded, func(name string) bool { return slices.Contains(members, name) }), unread
}
