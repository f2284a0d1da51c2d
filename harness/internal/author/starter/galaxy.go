package starter

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"mvdan.cc/sh/v3/syntax"

	"github.com/proxygate/proxygate/harness/scenario"
)

const (
	// requirementsDir gets the requirements files, and the local sources that they name, on the controller.
	requirementsDir = "/root/requirements"
	// bundledDir has the collections that come with a built-in controller. ansible-galaxy counts them as installed only if it installs there.
	bundledDir = "/usr/lib/python3/dist-packages"
)

var (
	// bundled matches the common ones of those collections.
	bundled = regexp.MustCompile(`^(ansible\.(builtin|netcommon|posix|utils|windows)|amazon\.aws|containers\.podman|kubernetes\.core|google\.cloud|openstack\.cloud|` +
		`community\.(aws|crypto|dns|docker|general|grafana|hashi_vault|libvirt|mongodb|mysql|postgresql|rabbitmq|sops|windows|zabbix))$`)
	galaxyName = regexp.MustCompile(`^\w[\w-]*\.\w[\w-]*$`)
	sshSource  = regexp.MustCompile(`^(?:ssh://git@([\w.-]+)/|git@([\w.-]+):)`)
)

// Galaxy is the step that installs a project's requirements on the controller.
type Galaxy struct {
	Copies   []scenario.Copy
	Commands []string

	// installs are the commands of ansible-galaxy, which are run in root, the project's folder.
	installs []string
	root     string
}

// GalaxyStep names that step.
func (*Draft) GalaxyStep() string { return "requirements" }

// GalaxyAdvice says how to get past the step where the lab lacks what it downloads.
func (d *Draft) GalaxyAdvice() []string {
	remove, again := "rm "+shellWord(d.File), "proxygate init --run"
	if d.play != nil {
		remove += " " + shellWord(d.playFile())
	}
	if d.File != "proxygate.yaml" {
		again += " --out " + shellWord(d.File)
	}
	if d.given != "." {
		again += " " + shellWord(d.given)
	}
	advice := []string{
		"The roles and collections that the project requires cannot be stood in for. Do one of these on a machine that can fetch them.",
		"Let init record all downloads:",
		"  " + remove + " && " + again + " --record",
		"Or install the requirements into the project, and let init stand in for the other downloads:",
	}
	for _, install := range d.Galaxy.installs {
		install = "ANSIBLE_ROLES_PATH=roles ANSIBLE_COLLECTIONS_PATH=collections " + install
		if d.Galaxy.root != "." {
			install = "(cd " + shellWord(d.Galaxy.root) + " && " + install + ")"
		}
		advice = append(advice, "  "+install)
	}
	return append(advice, "  "+remove+" && "+again)
}

func shellWord(text string) string {
	quoted, _ := syntax.Quote(text, syntax.LangBash) // only a null byte cannot be quoted, and no path has one
	return quoted
}

// requirement is a role or a collection in a requirements file.
type requirement struct {
	Name, Src, Source string
	// Role is how a role's dependencies may give the name.
	Role         string
	isCollection bool
}

// origin is where it comes from: a name on Galaxy, a URL or a path.
func (r requirement) origin() string {
	origin := cmp.Or(r.Src, r.Name, r.Source)
	if r.Source != "" && !strings.HasPrefix(r.Source, "http") {
		origin = r.Source
	}
	origin, _, _ = strings.Cut(origin, ",")
	origin, _, _ = strings.Cut(origin, "#")
	return strings.TrimPrefix(strings.TrimPrefix(origin, "git+"), "file://")
}

// installedName is the name by which playbooks use it, or "" for a collection that only its own files name.
func (r requirement) installedName() string {
	written := cmp.Or(r.Name, r.Src)
	if r.isCollection && !galaxyName.MatchString(written) {
		return ""
	}
	// A role may be written as source,version,name.
	parts := strings.Split(written, ",")
	if len(parts) == 3 {
		return parts[2]
	}
	return strings.TrimSuffix(strings.TrimSuffix(path.Base(parts[0]), ".git"), ".tar.gz")
}

// requirementsIn reads a list of roles, or such lists under roles and collections.
func requirementsIn(file string) (all []requirement) {
	var doc struct{ Roles, Collections []yaml.Node }
	text := []byte(readText(file))
	if yaml.Unmarshal(text, &doc) != nil {
		_ = yaml.Unmarshal(text, &doc.Roles) // what is neither, ansible-galaxy cannot install
	}
	for i, entry := range slices.Concat(doc.Roles, doc.Collections) {
		r := requirement{Name: entry.Value, isCollection: i >= len(doc.Roles)}
		_ = entry.Decode(&r) // a requirement may be only a name
		all = append(all, r)
	}
	return all
}

// dependenciesOf lists the roles and collections on Galaxy that a role or a collection depends on.
func dependenciesOf(root string) (all []requirement) {
	var role struct{ Dependencies []yaml.Node }
	var collection struct{ Dependencies map[string]string }
	// Ansible reports the faults that matter to it.
	_ = yaml.Unmarshal([]byte(readText(firstMatch(root, "meta/main.y*ml"))), &role)
	_ = yaml.Unmarshal([]byte(readText(firstMatch(root, "galaxy.y*ml"))), &collection)
	for _, entry := range role.Dependencies {
		var r requirement
		_ = entry.Decode(&r) // a dependency may be only a name
		all = append(all, requirement{Name: cmp.Or(r.Role, r.Name, r.Src, entry.Value)})
	}
	for _, name := range slices.Sorted(maps.Keys(collection.Dependencies)) {
		all = append(all, requirement{Name: name, isCollection: true})
	}
	return slices.DeleteFunc(all, func(r requirement) bool { return !galaxyName.MatchString(r.Name) })
}

// isIn reports whether a project has a requirement in its own folders.
func (r requirement) isIn(root string) bool {
	name := r.installedName()
	if name == "" {
		return firstMatch(root, "collections/ansible_collections/*/*/MANIFEST.json") != ""
	}
	return firstMatch(root, "roles/"+name, "collections/ansible_collections/"+strings.Replace(name, ".", "/", 1)) != ""
}

// readRequirements adds a step that installs what the project uses, and neither it nor the controller has.
// It reports whether the project has some of its requirements in its own folders.
func (d *Draft) readRequirements(root string, found variables) (hasOwn bool) {
	mentioned := slices.Collect(maps.Keys(found.mentioned))
	isLacking := func(r requirement) bool {
		name := r.installedName()
		isUsed := name == "" || slices.ContainsFunc(mentioned, func(text string) bool { return strings.HasPrefix(text+".", name+".") })
		return isUsed && !bundled.MatchString(name) && !r.isIn(root)
	}
	var listed []requirement
	for _, pattern := range []string{
		"requirements.y*ml", "collections/requirements.y*ml", "roles/requirements.y*ml", "meta/requirements.y*ml",
		"molecule/default/requirements.y*ml", "molecule/default/collections.y*ml",
	} {
		file := firstMatch(root, pattern)
		inFile := requirementsIn(file)
		if listed = append(listed, inFile...); slices.ContainsFunc(inFile, isLacking) {
			d.installFile(root, path.Join(path.Dir(pattern), filepath.Base(file)), inFile)
		}
	}
	for _, r := range dependenciesOf(root) {
		if isLacking(r) && !slices.ContainsFunc(listed, func(other requirement) bool { return other.installedName() == r.Name }) {
			d.galaxy(root).install(map[bool]string{false: "role", true: "collection"}[r.isCollection] + " install " + r.Name)
		}
		listed = append(listed, r)
	}
	return slices.ContainsFunc(listed, func(r requirement) bool { return r.isIn(root) })
}

// galaxy gives the step, and adds it if the draft has none yet.
func (d *Draft) galaxy(root string) *Galaxy {
	if d.Galaxy == nil {
		d.Galaxy = &Galaxy{root: root, Commands: []string{
			`export http_proxy="$LAB_PROXY_URL" https_proxy="$LAB_PROXY_URL" no_proxy="` + strings.Join(d.noProxy(), ",") + `"`,
			"export ANSIBLE_COLLECTIONS_PATH=" + bundledDir + "   # so that the controller's own collections count as installed",
		}}
	}
	return d.Galaxy
}

func (g *Galaxy) install(arguments string) {
	g.installs = append(g.installs, "ansible-galaxy "+arguments)
	g.Commands = append(g.Commands, "ansible-galaxy "+arguments)
}

// installFile adds a requirements file, which is relative to root, and the local sources of all that it lists.
func (d *Draft) installFile(root, file string, all []requirement) {
	g := d.galaxy(root)
	if len(g.Copies) == 0 {
		g.Commands = append(g.Commands, "cd "+requirementsDir)
	}
	g.Copies = append(g.Copies, scenario.Copy{From: d.local(filepath.Join(root, file)), To: path.Join(requirementsDir, file)})
	for _, r := range all {
		from, to := r.origin(), r.origin()
		if !filepath.IsAbs(from) {
			from, to = filepath.Join(root, from), path.Join(requirementsDir, to)
		}
		if _, err := os.Stat(from); err == nil && r.origin() != "" {
			g.Copies = append(g.Copies, scenario.Copy{From: d.local(from), To: to})
		} else if ssh := sshSource.FindStringSubmatch(r.origin()); ssh != nil {
			// The lab serves git over HTTP only.
			g.Commands = append(g.Commands, "git config --global --add url.https://"+ssh[1]+ssh[2]+"/.insteadOf "+ssh[0])
		}
	}
	g.install("install -r " + shellWord(file))
}
