package kubespray

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/project/playbook"
)

// checkout is a Kubespray work tree or exported revision, and what was read from its files.
type checkout struct {
	dir   string
	label string
	files fs.FS
	// defaults merges the defaults of all roles.
	defaults variables
	groups   groupNames
	// optionalGroups are groups that the plays name, and that the gate's inventory leaves empty on purpose.
	optionalGroups []string
	// minimum and limit bound the ansible-core that it accepts; limit is exclusive, and zero if there is none.
	minimum, limit coreVersion
}

// groupNames are the inventory's groups as the checkout spells them. Until 2021 they had dashes, and the control plane was "master".
type groupNames struct{ controlPlane, workers, etcd, cluster, reflectors string }

func (n groupNames) all() []string {
	return []string{n.controlPlane, n.workers, n.etcd, n.cluster, n.reflectors}
}

func openCheckout(ctx context.Context, from, rev, cache string) (*checkout, error) {
	dir, label, err := locate(ctx, from, rev, cache)
	if err != nil {
		return nil, err
	}
	c := &checkout{dir: dir, label: label, files: os.DirFS(dir), defaults: variables{}}
	for _, name := range []string{installPlaybook, "roles/download"} {
		if !c.has(name) {
			return nil, fmt.Errorf("%s (%s) is not Kubespray: it has no %s", from, label, name)
		}
	}
	plays, err := c.plays(installPlaybook)
	if err != nil {
		return nil, err
	}
	if err := c.readGroups(plays); err != nil {
		return nil, err
	}
	for _, p := range plays {
		if v, ok := parseCoreVersion(p.Vars["minimal_ansible_version"]); ok {
			c.minimum = v
			c.limit, _ = parseCoreVersion(p.Vars["maximal_ansible_version"])
		}
	}
	return c, c.readDefaults()
}

func (c *checkout) has(name string) bool {
	_, err := fs.Stat(c.files, name)
	return err == nil
}

func (c *checkout) decode(name string, into any) error {
	data, err := fs.ReadFile(c.files, name)
	if err == nil {
		err = decodeYAML(data, into)
	}
	if err != nil {
		return fmt.Errorf("the checkout's %s: %w", name, err)
	}
	return nil
}

// plays lists the plays of one of the checkout's playbooks. All its imports must be readable.
func (c *checkout) plays(name string) ([]playbook.Play, error) {
	plays, err := playbook.Plays(filepath.Join(c.dir, name))
	for _, play := range plays {
		err = cmp.Or(err, play.Err)
	}
	if err != nil {
		return nil, fmt.Errorf("the checkout's %s: %w", name, err)
	}
	return plays, nil
}

var groupWord = regexp.MustCompile(`[\w-]+`)

// readGroups finds the spellings that cluster.yml uses. Where it also accepts
// an older spelling, the newer one is what its roles read.
func (c *checkout) readGroups(plays []playbook.Play) error {
	var used []string
	for _, p := range plays {
		used = append(used, groupWord.FindAllString(p.Hosts, -1)...)
	}
	pick := func(spellings ...string) string {
		if i := slices.IndexFunc(spellings, func(s string) bool { return slices.Contains(used, s) }); i >= 0 {
			return spellings[i]
		}
		return ""
	}
	c.groups = groupNames{
		controlPlane: pick("kube_control_plane", "kube-master"),
		cluster:      pick("k8s_cluster", "k8s-cluster"),
		etcd:         "etcd",
		workers:      "kube_node",
		reflectors:   "calico_rr",
	}
	if c.groups.controlPlane == "" || c.groups.cluster == "" {
		return fmt.Errorf("the checkout's %s has no play for the group kube_control_plane or none for k8s_cluster, under these or their older names", installPlaybook)
	}
	// cluster.yml need not name these two, which were renamed together with the cluster's group.
	if strings.Contains(c.groups.cluster, "-") {
		c.groups.workers, c.groups.reflectors = "kube-node", "calico-rr"
	}
	for _, name := range optionalGroups {
		if slices.Contains(used, name) && !slices.Contains(c.groups.all(), name) {
			c.optionalGroups = append(c.optionalGroups, name)
		}
	}
	return nil
}

// optionalGroups are the jump host, and the old spellings that some releases still accept. They are listed by name,
// rather than taken from the plays, so that a misspelt group is still reported.
var optionalGroups = []string{"bastion", "kube-master", "kube-node", "k8s-cluster", "calico-rr", "no-floating"}

// roleFiles lists the YAML files below each role's folder of the given name.
func (c *checkout) roleFiles(folder string) ([]string, error) {
	var names []string
	all, err := filesBelow(c.files, "roles", nil)
	for _, name := range all {
		if ext := path.Ext(name); (ext == ".yml" || ext == ".yaml") && strings.Contains(name, "/"+folder+"/") && !strings.Contains(name, "/molecule/") {
			names = append(names, name)
		}
	}
	return names, err
}

func (c *checkout) readDefaults() error {
	names, err := c.roleFiles("defaults")
	if err != nil {
		return err
	}
	// In Ansible, the defaults of the running role win over the shared ones. Here all roles are merged,
	// and where they disagree the shared value is the likeliest to apply.
	shared := variables{}
	for _, name := range names {
		var vars variables
		if err := c.decode(name, &vars); err != nil {
			return err
		}
		maps.Copy(c.defaults, vars)
		if strings.HasPrefix(name, "roles/kubespray") {
			maps.Copy(shared, vars)
		}
	}
	maps.Copy(c.defaults, shared)
	return nil
}

var (
	packageName = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]+$`)
	packageList = regexp.MustCompile(`(?m)^(common_required_|required_)?pkgs:`)
)

// packages lists the system packages that Kubespray may ask for, on any distribution.
func (c *checkout) packages() ([]string, error) {
	files, err := c.roleFiles("vars")
	if err != nil {
		return nil, err
	}
	sources := []variables{c.defaults}
	for _, name := range files {
		if data, err := fs.ReadFile(c.files, name); err != nil || !packageList.Match(data) {
			continue
		}
		var vars variables
		if err := c.decode(name, &vars); err != nil {
			return nil, err
		}
		sources = append(sources, vars)
	}
	// These are named in tasks, and not in Kubespray's lists of packages.
	names := []string{"ipset", "ipvsadm"}
	for _, vars := range sources {
		byName, _ := vars["pkgs"].(map[string]any)
		names = slices.Concat(names, slices.Collect(maps.Keys(byName)), texts(vars["required_pkgs"]), texts(vars["common_required_pkgs"]))
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !packageName.MatchString(name) })
	slices.Sort(names)
	return slices.Compact(names), nil
}

var downloadReference = regexp.MustCompile(`\bdownloads(?:\.|\[['"])(\w+)`)

// namedDownloads lists the entries of downloads that a role refers to by name.
func (c *checkout) namedDownloads() (names []string, err error) {
	files, err := filesBelow(c.files, "roles", nil)
	for _, name := range files {
		text, err := fs.ReadFile(c.files, name)
		if err != nil {
			return nil, err
		}
		for _, match := range downloadReference.FindAllSubmatch(text, -1) {
			names = append(names, string(match[1]))
		}
	}
	return names, err
}
