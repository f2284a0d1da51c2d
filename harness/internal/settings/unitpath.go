package settings

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/settings/tree"
)

// unitDirs is the search path of systemd.unit(5), strongest first.
var unitDirs = []string{
	"/etc/systemd/system.control", "/run/systemd/system.control", "/run/systemd/transient", "/run/systemd/generator.early",
	"/etc/systemd/system", "/etc/systemd/system.attached", "/run/systemd/system", "/run/systemd/system.attached",
	"/run/systemd/generator", "/usr/local/lib/systemd/system", "/lib/systemd/system", "/usr/lib/systemd/system",
	"/run/systemd/generator.late",
}

// unitName is a service's name, taken apart.
type unitName struct {
	prefix, instance string
	templated        bool
}

func parseUnitName(name string) unitName {
	prefix, instance, templated := strings.Cut(strings.TrimSuffix(name, ".service"), "@")
	return unitName{prefix, instance, templated}
}

func (n unitName) String() string {
	if n.templated {
		return n.prefix + "@" + n.instance + ".service"
	}
	return n.prefix + ".service"
}

func (n unitName) template() unitName { return unitName{prefix: n.prefix, templated: true} }
func (n unitName) isTemplate() bool   { return n.templated && n.instance == "" }

// dropInNames lists the names whose drop-ins apply to n, strongest first:
// its own, its template's, and those cut after each dash.
func (n unitName) dropInNames() []unitName {
	names := []unitName{n}
	if n.instance != "" {
		names = append(names, n.template().dropInNames()...)
	}
	if dash := strings.LastIndexByte(strings.TrimSuffix(n.prefix, "-"), '-'); dash > 0 {
		names = append(names, unitName{n.prefix[:dash+1], n.instance, n.instance != ""}.dropInNames()...)
	}
	return names
}

// unitPath is an index of the units and drop-in folders in systemd's search path.
type unitPath struct {
	*reader
	dirs      []string
	fragments map[unitName]string
	// targets maps an alias to the service's real name.
	targets    map[unitName]unitName
	dropInDirs map[string]bool
	// mentioned holds the names that only a drop-in folder or a .wants link gives.
	mentioned map[unitName]bool
}

func (r *reader) indexUnits() *unitPath {
	p := &unitPath{reader: r, fragments: map[unitName]string{}, targets: map[unitName]unitName{}, dropInDirs: map[string]bool{}, mentioned: map[unitName]bool{}}
	seen := map[string]bool{}
	for _, dir := range unitDirs {
		if resolved := r.resolved(dir); !seen[resolved] {
			seen[resolved] = true
			p.dirs = append(p.dirs, dir)
		}
	}
	for _, dir := range p.dirs {
		for _, entry := range r.list(dir) {
			p.index(dir, entry, seen)
		}
	}
	return p
}

func (p *unitPath) index(dir string, entry fs.DirEntry, searched map[string]bool) {
	base, full := entry.Name(), path.Join(dir, entry.Name())
	switch {
	case base == "service.d":
		p.dropInDirs[full] = true
	case strings.HasSuffix(base, ".service.d"):
		p.dropInDirs[full] = true
		p.mentioned[parseUnitName(strings.TrimSuffix(base, ".d"))] = true
	case strings.HasSuffix(base, ".wants") && strings.HasPrefix(dir, "/etc/"):
		for _, link := range p.list(full) {
			if name := parseUnitName(link.Name()); name.instance != "" && strings.HasSuffix(link.Name(), ".service") {
				p.mentioned[name] = true
			}
		}
	case strings.HasSuffix(base, ".service") && base[0] != '.':
		name := parseUnitName(base)
		if _, alias := p.targets[name]; alias || p.fragments[name] != "" {
			return
		}
		// A link within the search path is an alias. One that leads out of it is the unit's own file.
		if target := p.resolved(full); searched[path.Dir(target)] && path.Base(target) != base {
			to := parseUnitName(path.Base(target))
			if to.isTemplate() {
				to.instance = name.instance
			}
			if to == name {
				p.mentioned[name] = true
			} else {
				p.targets[name] = to
			}
			return
		}
		p.fragments[name] = full
	}
}

func (p *unitPath) canonical(name unitName) unitName {
	if to, ok := p.targets[name]; ok {
		return to
	}
	if to, ok := p.targets[name.template()]; ok && name.templated {
		to.instance = name.instance
		return to
	}
	return name
}

// names lists every service that files define or mention, and the given ones. An instance stands in for its template.
func (p *unitPath) names(more []string) []unitName {
	set := map[unitName]bool{}
	for name := range p.fragments {
		set[name] = true
	}
	for _, name := range more {
		set[p.canonical(parseUnitName(name))] = true
	}
	for name := range p.mentioned {
		if !strings.HasSuffix(name.prefix, "-") {
			set[p.canonical(name)] = true
		}
	}
	for name := range set {
		if name.instance != "" {
			delete(set, name.template())
		}
	}
	return slices.SortedFunc(maps.Keys(set), func(a, b unitName) int { return strings.Compare(a.String(), b.String()) })
}

// hasPackagedUnits reports whether the tree has the distribution's own units. A copy of /etc alone does not.
func (p *unitPath) hasPackagedUnits() bool {
	return p.isDir("/usr/lib/systemd/system") || p.isDir("/lib/systemd/system")
}

// fragment returns the unit's main file, if there is one, and whether that masks it.
func (p *unitPath) fragment(name unitName) (fragment string, masked bool) {
	fragment = p.fragments[name]
	if fragment == "" && name.templated {
		fragment = p.fragments[name.template()]
	}
	if fragment == "" {
		return "", false
	}
	f := p.open(fragment)
	return fragment, p.resolved(fragment) == tree.DevNull || f != nil && f.text == ""
}

// dropIns lists the drop-ins of a unit and of its aliases, in the order applied.
func (p *unitPath) dropIns(name unitName) []string {
	var aliases []unitName
	for alias := range p.targets {
		if alias.isTemplate() {
			alias.instance = name.instance
		}
		if p.canonical(alias) == name {
			aliases = append(aliases, alias)
		}
	}
	slices.SortFunc(aliases, func(a, b unitName) int { return strings.Compare(a.prefix, b.prefix) })

	var dirs []string
	for _, known := range append([]unitName{name}, aliases...) {
		names := known.dropInNames()
		for _, dir := range p.dirs {
			for _, n := range names {
				dirs = append(dirs, dir+"/"+n.String()+".d")
			}
		}
	}
	for _, dir := range p.dirs {
		dirs = append(dirs, dir+"/service.d")
	}
	return p.confFiles(slices.DeleteFunc(dirs, func(dir string) bool { return !p.dropInDirs[dir] }))
}

// confFiles lists *.conf sorted by base name. Of files with one name, only the first folder's counts.
func (r *reader) confFiles(dirs []string) []string {
	byBase := map[string]string{}
	for _, dir := range dirs {
		for _, entry := range r.list(dir) {
			if base := entry.Name(); strings.HasSuffix(base, ".conf") && base[0] != '.' && !entry.IsDir() && byBase[base] == "" {
				byBase[base] = path.Join(dir, base)
			}
		}
	}
	var names []string
	for _, base := range slices.Sorted(maps.Keys(byBase)) {
		names = append(names, byBase[base])
	}
	return names
}
