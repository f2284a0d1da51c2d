package starter

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/proxygate/proxygate/harness/internal/project/ansible"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

func isRole(dir string) bool { return firstMatch(dir, "tasks/main.y*ml") != "" }

// rootOf gives the folder of the project that a playbook belongs to.
func rootOf(playbook string) string {
	dir := filepath.Dir(playbook)
	switch full, _ := filepath.Abs(dir); {
	case filepath.Base(full) == "playbooks":
		return filepath.Join(dir, "..")
	case filepath.Base(filepath.Dir(full)) == "molecule":
		return filepath.Join(dir, "..", "..")
	}
	return dir
}

// metadata has the keys that matter here from a role's meta/main.yml and a collection's galaxy.yml and meta/runtime.yml.
type metadata struct {
	Namespace       string `yaml:"namespace"`
	Name            string `yaml:"name"`
	RequiresAnsible string `yaml:"requires_ansible"`
	Role            struct {
		Name       string `yaml:"role_name"`
		MinAnsible string `yaml:"min_ansible_version"`
	} `yaml:"galaxy_info"`
}

func metadataOf(root string) (meta metadata) {
	for _, pattern := range []string{"galaxy.y*ml", "meta/runtime.y*ml", "meta/main.y*ml"} {
		_ = yaml.Unmarshal([]byte(readText(firstMatch(root, pattern))), &meta) // Ansible reports the faults that matter to it
	}
	return meta
}

// roleName gives the name by which a playbook with this text calls the role at root.
func roleName(root string, meta metadata, playbook string) string {
	full, _ := filepath.Abs(root)
	folder := filepath.Base(full)
	short := cmp.Or(meta.Role.Name, strings.TrimPrefix(strings.TrimPrefix(folder, "ansible-"), "role-"))
	named := regexp.MustCompile(`(?m)(?:role:|name:|-|\[)\s*["']?((?:[\w-]+\.)?(?:ansible[-_](?:role[-_])?)?` + regexp.QuoteMeta(short) + `)["']?\s*(?:[],}#]|$)`)
	if match := named.FindStringSubmatch(playbook); match != nil {
		return match[1]
	}
	return cmp.Or(strings.Trim(regexp.MustCompile(`[^\w-]+`).ReplaceAllString(folder, "-"), "-"), "role")
}

func (d *Draft) playFile() string {
	return filepath.Join(filepath.Dir(d.File), stem(d.File)+"-play.yml")
}

// readRole uses the role's Molecule playbook, or else makes a play that only applies the role.
func (d *Draft) readRole(root string, cores map[string]string) error {
	meta := metadataOf(root)
	name := roleName(root, meta, "")
	d.Name = nameFor(cmp.Or(meta.Role.Name, name))
	if converge := firstMatch(root, "molecule/default/converge.y*ml", "molecule/default/playbook.y*ml", "molecule/*/converge.y*ml"); converge != "" {
		d.Source = converge
		return d.readPlaybook(root, converge, cores)
	}
	d.Source, d.Playbook = "the role in "+root, d.local(d.playFile())
	if rel, err := relative(root, d.File); err != nil || !filepath.IsLocal(rel) {
		return fmt.Errorf("the role in %s has no playbook, so init has to write one inside it: give --out a file in that folder", root)
	}
	d.play = fmt.Appendf(nil, "# Applies the role, for %s.\n- hosts: all\n  become: true\n  roles: [%s]\n", text(filepath.Base(d.File)), text(name))
	d.readProject(root, string(d.play), cores)
	return nil
}

func (d *Draft) readPlaybook(root, playbook string, cores map[string]string) error {
	patterns, err := hostsPatterns(playbook)
	if err != nil {
		return err
	}
	d.Playbook = d.local(playbook)
	var empty []string
	d.Nodes, empty, d.Unread = nodesFor(patterns)
	if file, sample := findInventory(root); sample != nil {
		d.Nodes = nodesOf(sample, d.Nodes)
		d.Ansible = append(d.Ansible, "inventory: "+text(d.local(file))+"   # for its groups and variables; the nodes take the place of its hosts")
	}
	if len(empty) > 0 {
		d.Ansible = append(d.Ansible, "groups: "+list(empty)+"   # the plays only exclude these")
	}
	d.readProject(root, readText(playbook), cores)
	return nil
}

// readProject adds what the project at root needs of the controller, and how it is told of the proxy.
func (d *Draft) readProject(root, playbook string, cores map[string]string) {
	// By default the project is the scenario's folder if that holds the playbook, and otherwise the playbook's.
	project := filepath.Dir(d.Playbook)
	if filepath.IsLocal(d.Playbook) {
		project = "."
	}
	meta := metadataOf(root)
	isCollection := meta.Namespace != "" && meta.Name != ""
	if d.local(root) != project && (project != "." || isCollection || isRole(root) || firstMatch(root, "ansible.cfg") != "") {
		d.Project = d.local(root)
	}
	var env []string
	switch {
	case isRole(root):
		name := roleName(root, meta, playbook)
		d.Ansible = append(d.Ansible, "alias: "+text(name)+"   # the name by which the playbook calls this role")
		if strings.Contains(playbook, "MOLECULE_PROJECT_DIRECTORY") {
			env = append(env, "MOLECULE_PROJECT_DIRECTORY: "+text(ansible.RolesDir+"/"+name))
		}
	case isCollection:
		d.Ansible = append(d.Ansible, "alias: "+text(meta.Namespace+"."+meta.Name)+"   # the name of this collection")
	}
	wanted := meta.RequiresAnsible
	if wanted == "" && meta.Role.MinAnsible != "" {
		wanted = ">=" + meta.Role.MinAnsible
	}
	// What a project declares is often older than the modules that it has come to use.
	found := readVariables(root)
	for _, recent := range [][2]string{{"deb822_repository", ">=2.15"}, {"dnf5", ">=2.15"}, {"mount_facts", ">=2.18"}} {
		if (found.mentioned[recent[0]] || found.mentioned["ansible.builtin."+recent[0]]) && controllerFor(wanted, cores) == "" {
			wanted = recent[1]
		}
	}
	if line := controllerFor(wanted, cores); line != "" {
		d.Ansible = append(d.Ansible, line)
	}
	// By itself, Ansible looks only beside the playbook and in its own folders.
	hasOwn := d.readRequirements(root, found)
	config := readText(filepath.Join(root, "ansible.cfg"))
	if own := rolesPath.FindStringSubmatch(config); own != nil && (d.Galaxy != nil || hasOwn) {
		env = append(env, "ANSIBLE_ROLES_PATH: "+text(own[1]+":roles:"+ansible.RolesDir))
	} else if own == nil && (hasOwn || isCollection) {
		env = append(env, "ANSIBLE_ROLES_PATH: "+text("roles:"+ansible.RolesDir))
	}
	if hasOwn && !strings.Contains(config, "collections_path") {
		env = append(env, "ANSIBLE_COLLECTIONS_PATH: "+text("collections:/root/.ansible/collections"))
	}
	d.Vars, d.Environment = proxyVariables(found, isRole(root), d.noProxy())
	if found.looksUpURL {
		// No keyword of a play reaches a lookup, so users have the proxy in the shell that runs Ansible.
		proxy := text(fmt.Sprintf("http://%s:%d", wire.Proxies[0].Name, wire.ProxyPort))
		env = append(env, "http_proxy: "+proxy, "https_proxy: "+proxy, "no_proxy: "+text(strings.Join(d.noProxy(), ",")))
	}
	if len(env) > 0 {
		d.Ansible = append(d.Ansible, "env: {"+strings.Join(env, ", ")+"}")
	}
}

var rolesPath = regexp.MustCompile(`(?m)^roles_path\s*=\s*(\S+)`)

var versionBound = regexp.MustCompile(`(>=|<=|==|~=|>|<)\s*2\.(\d+)(\.[1-9])?`)

// controllerFor gives the line that chooses a controller whose ansible-core is as wanted, or "" if any will do.
func controllerFor(wanted string, cores map[string]string) string {
	names := slices.Sorted(maps.Keys(cores))
	fitting := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		minor, _ := strconv.Atoi(strings.TrimPrefix(cores[name], "2."))
		return slices.ContainsFunc(versionBound.FindAllStringSubmatch(wanted, -1), func(bound []string) bool {
			limit, _ := strconv.Atoi(bound[2])
			return !map[string]bool{
				">=": minor >= limit, ">": minor >= limit, "~=": minor >= limit,
				"<=": minor <= limit, "==": minor == limit, "<": minor < limit || minor == limit && bound[3] != "",
			}[bound[1]]
		})
	})
	switch len(fitting) {
	case len(names):
		return ""
	case 0:
		return "# No built-in controller has the ansible-core " + strconv.Quote(wanted) + " that the project requires. To pin it, name a pip file as requirements."
	}
	return "image: " + fitting[0] + "   # the project requires ansible-core " + strconv.Quote(wanted)
}
