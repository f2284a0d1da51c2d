package mutation

import (
	"fmt"
	"hash/crc32"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/proxygate/proxygate/harness/evidence"
)

// Breaking lists every way of breaking a checkout's proxy sites, the environments of its roles' dependencies, and its variables of proxy environments.
// Some of these do no harm, which the caller must judge.
func Breaking(checkout fs.FS, sites []evidence.FoundSite) (all []Mutation) {
	for _, site := range sites {
		f := readFile(checkout, site.File)
		if site.Kind == evidence.TemplateSource {
			for _, m := range f.misspellings(1, len(f.lines)) {
				m.Scope = f.role()
				all = append(all, m)
			}
		} else if e, found := f.entryAt(site.Line); found && site.Kind == evidence.PlaySource {
			all = append(all, e.dropEnvironment()...)
		} else if found {
			all = append(all, e.breakTask(site)...)
		}
	}
	for _, f := range roleFiles(checkout, "meta") {
		for _, dependency := range f.entries() {
			all = append(all, dependency.dropEnvironment()...)
		}
	}
	for _, variable := range environmentVariables(checkout) {
		for pair := range slices.Chunk(variable.node.Content, 2) {
			m := variable.drop(DropEntry, pair[0].Line, pair[0].Value+" of "+variable.key)
			m.Everywhere = true
			all = append(all, m)
		}
	}
	return all
}

func (f file) entryAt(line int) (entry, bool) {
	entries := f.entries()
	if at := slices.IndexFunc(entries, func(e entry) bool { return e.node.Line == line }); at >= 0 {
		return entries[at], true
	}
	return entry{}, false
}

func roleFiles(checkout fs.FS, section string) (files []file) {
	_ = fs.WalkDir(checkout, "roles", func(name string, found fs.DirEntry, err error) error {
		if err == nil && !found.IsDir() && strings.Contains(name, "/"+section+"/") && !strings.Contains(name, "/molecule/") {
			files = append(files, readFile(checkout, name))
		}
		return nil
	})
	return files
}

// variable is a variable of a role's defaults whose value is a mapping.
type variable struct {
	entry
	key string
}

func defaults(checkout fs.FS) (all []variable) {
	for _, f := range roleFiles(checkout, "defaults") {
		if f.root == nil || f.root.Kind != yaml.MappingNode {
			continue
		}
		for pair := range slices.Chunk(f.root.Content, 2) {
			if pair[1].Kind == yaml.MappingNode {
				all = append(all, variable{entry{f, pair[1]}, pair[0].Value})
			}
		}
	}
	return all
}

// environmentVariables lists the defaults that are an environment with proxy settings.
func environmentVariables(checkout fs.FS) []variable {
	return slices.DeleteFunc(defaults(checkout), func(v variable) bool { return !v.has("https_proxy") })
}

var (
	// settingName matches the name of a setting where a file or a command gives it a value.
	settingName = regexp.MustCompile(`(?i)(\b(?:https?_|no_)?proxy(?:_enabled|_hostname|_port)?)=[^=]|::(proxy) "|(?:name|option): ((?:https?_|no_)?proxy)$`)
	// proxyVariable matches a variable that holds the proxy or its exceptions, where Jinja reads it.
	proxyVariable = regexp.MustCompile(`(?:\{\{ |\bif |\bwhen: |^\s*- )(\w*(?:https?_proxy|no_proxy|proxy_env))\b`)
	// clusterClient matches a task that talks only to the cluster.
	clusterClient = regexp.MustCompile(`/kubeadm\s|/etcdctl|/etcdutl|\{\{ kubectl \}\}|(?m)^\s+uri:`)
)

func (e entry) breakTask(site evidence.FoundSite) []Mutation {
	line, indent := e.node.Line, e.node.Column-1
	all := slices.Concat(e.dropEnvironment(), e.dropListItems())
	// The task's name is no setting.
	all = append(all, e.misspellings(line+1, line+e.length(line)-1)...)
	if clusterClient.MatchString(e.text()) && !e.has("environment") && !e.has("block") {
		m := e.insert(AddEnvironment, line+e.length(line), "proxy_env", indent, `environment: "{{ proxy_env }}"`)
		m.Leaks = true
		all = append(all, m)
	}
	if key, _ := e.get("notify"); key != nil && e.has("template") {
		m := e.drop(DropNotify, key.Line, site.Name)
		m.Scope = e.role()
		all = append(all, m)
	}
	// A download put in front of a handler would be a handler that nothing notifies. Before Python is installed, none could run.
	if !site.Handler && !e.has("raw") && !e.has("script") {
		host := fmt.Sprintf("m%08x.example.test", crc32.ChecksumIEEE([]byte(site.ID)))
		m := e.insert(BareDownload, line, "before "+site.Name, indent-2,
			"- name: Fetch a tool from "+host, "  get_url: {url: 'https://"+host+"/tool', dest: /tmp/tool, mode: '0755'}", "  failed_when: false")
		m.Host = host
		all = append(all, m)
	}
	return all
}

func (e entry) dropEnvironment() []Mutation {
	key, value := e.get("environment")
	if key == nil || !strings.Contains(value.Value, "proxy") {
		return nil
	}
	m := e.drop(DropEnvironment, key.Line, regexp.MustCompile(`\w*proxy\w*`).FindString(value.Value))
	m.Leaks = strings.Contains(value.Value, "disable")
	return []Mutation{m}
}

// dropListItems drops each item of the lists that a task computes a fact from.
func (e entry) dropListItems() (all []Mutation) {
	_, vars := e.get("vars")
	if vars == nil || !e.has("set_fact") {
		return nil
	}
	for pair := range slices.Chunk(vars.Content, 2) {
		for _, item := range pair[1].Content {
			if pair[1].Kind == yaml.SequenceNode && pair[1].Style != yaml.FlowStyle {
				m := e.drop(DropEntry, item.Line, item.Value)
				m.Everywhere = true
				all = append(all, m)
			}
		}
	}
	return all
}

// misspellings swaps two letters in each name of a setting, and in each proxy variable, between two lines.
func (f file) misspellings(first, last int) (all []Mutation) {
	for line := first; line <= last; line++ {
		text := f.lines[line-1]
		// A pattern that finds the old line is no setting.
		if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, "regexp:") {
			continue
		}
		for _, kind := range []Kind{MisspellSetting, MisspellVariable} {
			pattern := settingName
			if kind == MisspellVariable {
				pattern = proxyVariable
			}
			for _, groups := range pattern.FindAllStringSubmatchIndex(text, -1) {
				span := slices.DeleteFunc(groups[2:], func(at int) bool { return at < 0 })
				name, rest := text[span[0]:span[1]], text[span[1]:]
				wrong := strings.NewReplacer("proxy", "porxy", "PROXY", "PORXY").Replace(name)
				m := f.replace(kind, line, fmt.Sprintf("%s at column %d", name, span[0]+1), text[:span[0]]+wrong+rest)
				// An undefined variable fails its task, and a request for an internal host fails at the proxy.
				isGuarded := strings.HasPrefix(rest, " is defined") || strings.HasPrefix(rest, " | default")
				m.Stops = kind == MisspellVariable && !isGuarded || strings.Contains(strings.ToLower(name), "no_proxy")
				all = append(all, m)
			}
		}
	}
	return all
}
