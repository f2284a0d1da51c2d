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
	sshSource = regexp.MustCompile(`^(?:ssh://git@([\w.-]+)/|git@([\w.-]+):)`)
)

// Galaxy is the step that installs a project's requirements on the controller.
type Galaxy struct {
	// Files are the requirements files, relative to Root, which is the project's folder.
	Root     string
	Files    []string
	Copies   []scenario.Copy
	Commands []string
}

// GalaxyStep names that step.
func (*Draft) GalaxyStep() string { return "requirements" }

// GalaxyAdvice says how to get past the step where the lab lacks what it downloads.
func (d *Draft) GalaxyAdvice() []string {
	remove, again := "rm "+d.File, "proxygate init --run"
	if d.play != nil {
		remove += " " + d.playFile()
	}
	if d.File != "proxygate.yaml" {
		again += " --out " + d.File
	}
	if d.given != "." {
		again += " " + d.given
	}
	advice := []string{
		"The roles and collections that the project requires cannot be stood in for. Do one of these on a machine that can fetch them.",
		"Let init record all downloads:",
		"  " + remove + " && " + again + " --record",
		"Or install the requirements into the project, and let init stand in for the other downloads:",
	}
	for _, file := range d.Galaxy.Files {
		advice = append(advice, "  (cd "+d.Galaxy.Root+" && ANSIBLE_ROLES_PATH=roles ANSIBLE_COLLECTIONS_PATH=collections ansible-galaxy install -r "+file+")")
	}
	return append(advice, "  "+remove+" && "+again)
}

// requirement is a role or a collection in a requirements file.
type requirement struct {
	Name, Src, Source string
	isCollection      bool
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
	if r.isCollection && strings.ContainsAny(written, "/:") || strings.HasSuffix(written, ".tar.gz") && r.isCollection {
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

// readRequirements adds a step for each requirements file that lists something which the project uses, and neither it nor the controller has.
// It reports whether the project has some of its requirements in its own folders.
func (d *Draft) readRequirements(root string, found variables) (hasOwn bool) {
	mentioned := slices.Collect(maps.Keys(found.mentioned))
	for _, dir := range []string{".", "collections", "roles", "molecule/default"} {
		file := firstMatch(root, path.Join(dir, "requirements.y*ml"))
		all, lacks := requirementsIn(file), false
		for _, r := range all {
			name := r.installedName()
			switch {
			case name == "" && firstMatch(root, "collections/ansible_collections/*/*/MANIFEST.json") != "",
				name != "" && firstMatch(root, "roles/"+name, "collections/ansible_collections/"+strings.Replace(name, ".", "/", 1)) != "":
				hasOwn = true
			case name == "":
				lacks = true
			case !bundled.MatchString(name):
				lacks = lacks || slices.ContainsFunc(mentioned, func(text string) bool { return strings.HasPrefix(text+".", name+".") })
			}
		}
		if lacks {
			d.install(root, path.Join(dir, filepath.Base(file)), all)
		}
	}
	return hasOwn
}

// install adds a requirements file, which is relative to root, to the step.
func (d *Draft) install(root, file string, all []requirement) {
	if d.Galaxy == nil {
		d.Galaxy = &Galaxy{Root: root, Commands: []string{
			`export http_proxy="$LAB_PROXY_URL" https_proxy="$LAB_PROXY_URL" no_proxy="` + strings.Join(d.noProxy(), ",") + `"`, "cd " + requirementsDir,
		}}
	}
	g := d.Galaxy
	g.Files = append(g.Files, file)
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
	g.Commands = append(g.Commands, "ANSIBLE_COLLECTIONS_PATH="+bundledDir+" ansible-galaxy install -r "+file)
}
