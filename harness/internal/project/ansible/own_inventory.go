package ansible

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
	"github.com/proxygate/proxygate/harness/scenario"
)

//go:embed inventory_plugin.py
var inventoryPlugin []byte

const (
	// ownInventoryDir gets a user's inventory that lies outside the project.
	ownInventoryDir = home + "/own-inventory"
	nodesOnlyFile   = home + "/nodes-only/nodes.yml"
)

// ownInventory gives the inventory sources that Ansible must read before the lab's, and the files that they need.
// The first source is the user's inventory, and the second removes those of its hosts that are not nodes.
func (j Job) ownInventory(playbookDir string) (sources []string, files []tarball.Entry, err error) {
	if j.Scenario.Ansible.Inventory == "" {
		return nil, nil, nil
	}
	local := Resolve(j.Scenario.Dir, j.Scenario.Ansible.Inventory)
	remote := path.Join(ownInventoryDir, filepath.Base(local))
	if rel, err := filepath.Rel(j.Project.Local, local); err == nil && filepath.IsLocal(rel) {
		remote = path.Join(j.Project.Remote(), filepath.ToSlash(rel))
	} else {
		for _, name := range []string{filepath.Base(local), "group_vars", "host_vars"} {
			from := filepath.Join(filepath.Dir(local), name)
			if _, err := os.Stat(from); err == nil {
				files = append(files, tarball.Entry{To: path.Join(ownInventoryDir, name), From: from})
			}
		}
	}
	keep := []string{"localhost"}
	for _, host := range j.Hosts {
		keep = append(keep, host.Name)
		// Only a host_vars folder outranks the user's own, which says how to reach the real machine.
		login, err := json.Marshal(loginOf(host))
		if err != nil {
			return nil, nil, err
		}
		files = append(files, tarball.Entry{To: path.Join(inventoryDir, "host_vars", host.Name+".json"), Data: login})
	}
	config, err := json.Marshal(scenario.Vars{"plugin": "proxygate_nodes", "keep": keep})
	return []string{remote, nodesOnlyFile}, append(files,
		tarball.Entry{To: nodesOnlyFile, Data: config},
		tarball.Entry{To: path.Join(playbookDir, "inventory_plugins", "proxygate_nodes.py"), Data: inventoryPlugin},
	), err
}

// ownInventoryEnv lets Ansible read both sources, whatever ansible.cfg enables, and a sample with a name such as hosts.yml.example.
func ownInventoryEnv(inventory string) map[string]string {
	if inventory == "" {
		return nil
	}
	env := map[string]string{"ANSIBLE_INVENTORY_ENABLED": "script,auto,yaml,ini,toml", "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true"}
	if ext := path.Ext(inventory); strings.HasSuffix(inventory, ".yml"+ext) || strings.HasSuffix(inventory, ".yaml"+ext) {
		env["ANSIBLE_YAML_FILENAME_EXT"] = ".yml,.yaml,.json," + ext
	}
	return env
}

// loginOf gives the variables that make Ansible log in to the node, whatever the user's inventory says, and then the node's own.
func loginOf(host Host) scenario.Vars {
	user := cmp.Or(host.User, "root")
	return varsOf(nil, scenario.Vars{
		"ansible_connection": "ssh", "ansible_host": host.Address, "ansible_ssh_host": host.Address, "ansible_port": 22, "ansible_ssh_port": 22,
		"ansible_user": user, "ansible_ssh_user": user, "ansible_ssh_private_key_file": "/root/.ssh/id_ed25519",
		"ansible_ssh_common_args": "", "ansible_ssh_extra_args": "", "ansible_password": "", "ansible_ssh_pass": "",
	}, host.Vars)
}

// aliasLinks makes the project available as an installed role and, if its alias has the form NAMESPACE.NAME, as a collection.
// Links, unlike copies, let findings name the project's own files.
func (j Job) aliasLinks() (links []tarball.Entry) {
	alias := j.Scenario.Ansible.Alias
	if alias == "" {
		return nil
	}
	links = append(links, tarball.Entry{To: path.Join(RolesDir, alias), Link: j.Project.Remote()})
	if namespace, name, ok := strings.Cut(alias, "."); ok {
		links = append(links, tarball.Entry{To: path.Join("/root/.ansible/collections/ansible_collections", namespace, name), Link: j.Project.Remote()})
	}
	return links
}

// RolesDir is where Ansible looks for installed roles on the controller.
const RolesDir = "/root/.ansible/roles"
