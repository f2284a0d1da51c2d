package starter

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/project/inventory"
	"github.com/proxygate/proxygate/harness/scenario"
)

var (
	configuredInventory = regexp.MustCompile(`(?m)^inventory\s*=\s*([^\s,;#]+)`)
	inventoryName       = regexp.MustCompile(`(?i)^((sample|example)[._-])?(inventory|hosts)([._-](sample|example|dist|ini|ya?ml))*$`)
	sampleName          = regexp.MustCompile(`(?i)sample|example`)
	userName            = regexp.MustCompile(`^[a-z][a-z\d_-]{0,31}$`)
)

// findInventory prefers a sample, then the inventory that ansible.cfg names, then any other with a usual name. It may be a folder.
func findInventory(root string) (string, *inventory.Inventory) {
	var samples, configured, others []string
	if match := configuredInventory.FindStringSubmatch(readText(filepath.Join(root, "ansible.cfg"))); match != nil {
		configured = append(configured, match[1])
	}
	for _, pattern := range []string{"*", "inventor*/*", "inventor*/*/*", "example*/*"} {
		names, _ := fs.Glob(os.DirFS(root), pattern)
		for _, name := range names {
			if !inventoryName.MatchString(filepath.Base(name)) {
				continue
			}
			if sampleName.MatchString(name) {
				samples = append(samples, name)
			} else {
				others = append(others, name)
			}
		}
	}
	// A folder that ansible.cfg does not name may hold an inventory for each site, so a file in it comes first.
	files := slices.DeleteFunc(slices.Concat(samples, configured, others), func(name string) bool {
		return isDir(filepath.Join(root, name)) && !slices.Contains(configured, name)
	})
	sites, _ := fs.Glob(os.DirFS(root), "inventor*/*")
	sites = slices.DeleteFunc(sites, func(name string) bool { return strings.HasSuffix(name, "_vars") })
	slices.SortStableFunc(sites, func(a, b string) int { return len(sampleName.FindString(b)) - len(sampleName.FindString(a)) })
	for _, name := range slices.Concat(files, samples, others, sites) {
		file := filepath.Join(root, name)
		if found, err := inventory.Parse(inventoryTexts(file)...); err == nil && slices.ContainsFunc(found.Hosts, isRemote) {
			return file, found
		}
	}
	return "", nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// inventoryTexts reads an inventory's file, or the static files of its folder.
func inventoryTexts(path string) (texts []string) {
	if !isDir(path) {
		return []string{readText(path)}
	}
	entries, _ := os.ReadDir(path) // a run reports an inventory that it cannot read
	for _, entry := range entries {
		text := readText(filepath.Join(path, entry.Name()))
		// Before 2.19, Ansible passes over a folder's .ini files.
		if slices.Contains([]string{"", ".yml", ".yaml", ".json"}, filepath.Ext(entry.Name())) && !strings.HasPrefix(text, "#!") {
			texts = append(texts, text)
		}
	}
	return texts
}

func isRemote(host *inventory.Host) bool {
	return host.Name != "localhost" && host.Name != "127.0.0.1" && host.Vars["ansible_connection"] != "local"
}

// nodesOf proposes a node for each kind of host in an inventory. The first node also joins those groups of
// the nodes that the plays ask for which the inventory does not have.
func nodesOf(sample *inventory.Inventory, asked []scenario.Node) (nodes []scenario.Node) {
	for _, host := range sample.Hosts {
		if !isRemote(host) || slices.ContainsFunc(nodes, func(node scenario.Node) bool { return slices.Equal(node.Groups, host.Groups) }) {
			continue
		}
		if len(nodes) == maxOwnNodes {
			last := &nodes[len(nodes)-1]
			last.Groups = slices.Compact(slices.Sorted(slices.Values(append(last.Groups, host.Groups...))))
			continue
		}
		nodes = append(nodes, nodeFor(sample, host, len(nodes)+1))
	}
	for _, node := range asked {
		for _, group := range node.Groups {
			isNode := slices.ContainsFunc(nodes, func(node scenario.Node) bool { return node.Name == group })
			if !isNode && !slices.Contains(sample.Groups, group) && !slices.Contains(nodes[0].Groups, group) {
				nodes[0].Groups = append(nodes[0].Groups, group)
			}
		}
	}
	return nodes
}

func nodeFor(sample *inventory.Inventory, host *inventory.Host, number int) scenario.Node {
	node := scenario.Node{Name: host.Name, Groups: slices.Clone(host.Groups)}
	for _, user := range []string{sample.Vars["ansible_user"], host.Vars["ansible_user"]} {
		if userName.MatchString(user) && user != "root" {
			node.User = user
		}
	}
	alone := scenario.Scenario{Nodes: []scenario.Node{{Name: host.Name}}}
	if alone.Validate() == nil {
		return node
	}
	// Under another name, the node does not get the host's variables from the inventory.
	node.Name, node.Vars = "node"+strconv.Itoa(number), scenario.Vars{}
	for slices.ContainsFunc(sample.Hosts, func(other *inventory.Host) bool { return other.Name == node.Name }) {
		node.Name += "a"
	}
	for name, value := range host.Vars {
		if !strings.HasPrefix(name, "ansible_") {
			node.Vars[name] = value
		}
	}
	return node
}
