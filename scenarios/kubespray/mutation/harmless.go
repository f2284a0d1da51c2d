package mutation

import (
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
)

// Innocent makes everyday changes that harm nothing, in a checkout laid out as Kubespray's is today. They can be applied together.
// It edits only the given sites, which should be ones that the gate reaches. The seed picks among them.
func Innocent(checkout fs.FS, sites []evidence.FoundSite, seed uint64) (all []Mutation) {
	sites = slices.Clone(sites)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(sites), func(i, j int) { sites[i], sites[j] = sites[j], sites[i] })
	// Each change takes the next site that suits it, so no two overlap.
	at := func(kind evidence.SourceKind, change func(entry, evidence.FoundSite) (Mutation, bool)) {
		for i, site := range sites {
			f := readFile(checkout, site.File)
			e, _ := f.entryAt(site.Line)
			if e.file = f; site.Kind != kind || site.Handler || e.node == nil && kind != evidence.TemplateSource {
				continue
			}
			if m, suits := change(e, site); suits {
				all, sites = append(all, m), slices.Delete(sites, i, i+1)
				return
			}
		}
	}
	at(evidence.TaskSource, func(e entry, _ evidence.FoundSite) (Mutation, bool) {
		items := e.dropListItems()
		if len(items) < 2 {
			return Mutation{}, false
		}
		line := items[len(items)-2].Line
		m := e.replace(Harmless, line, "a list of no_proxy in another order, with one more entry",
			e.lines[line], e.lines[line-1], strings.Repeat(" ", indentOf(e.lines[line]))+"- registry.corp.test")
		m.Remove = 2
		return m, true
	})
	at(evidence.TaskSource, func(e entry, _ evidence.FoundSite) (Mutation, bool) {
		return e.insert(Harmless, e.node.Line, "a new download with proxy_env", e.node.Column-3, "- name: Fetch the release notes",
			"  get_url: {url: 'https://notes.example.test/notes.txt', dest: /tmp/notes.txt, mode: '0644'}", `  environment: "{{ proxy_env }}"`), e.has("template")
	})
	at(evidence.TaskSource, func(e entry, site evidence.FoundSite) (Mutation, bool) {
		return e.replace(Harmless, site.Line, "a renamed task", e.lines[site.Line-1]+" now"), strings.HasSuffix(e.lines[site.Line-1], "name: "+site.Name) && e.has("command")
	})
	at(evidence.TaskSource, func(e entry, site evidence.FoundSite) (Mutation, bool) {
		return e.insert(Harmless, site.Line, "a comment that names proxy_env", e.node.Column-3, "# See proxy_env and http_proxy."), true
	})
	at(evidence.TaskSource, func(e entry, site evidence.FoundSite) (Mutation, bool) {
		return e.insert(Harmless, site.Line, "a task that prints a message", e.node.Column-3, "- name: Say what comes next", "  debug: {msg: next}"), true
	})
	at(evidence.TaskSource, func(e entry, site evidence.FoundSite) (Mutation, bool) {
		return e.insert(Harmless, site.Line+e.length(site.Line), "one more keyword on a site", e.node.Column-1, "throttle: 5"), !e.has("throttle") && !e.has("block")
	})
	at(evidence.TemplateSource, func(e entry, _ evidence.FoundSite) (Mutation, bool) {
		return e.insert(Harmless, 1, "a comment in a template", 0, "# Managed by Ansible"), true
	})
	if environments := environmentVariables(checkout); len(environments) > 0 {
		first := environments[0]
		m := first.replace(Harmless, first.node.Line, "the keys of "+first.key+" in another order", first.lines[first.node.Line], first.lines[first.node.Line-1])
		m.Remove = 2
		all = append(all, m)
	}
	for _, v := range defaults(checkout) {
		if v.key == "downloads" {
			all = append(all, moreDownloads(v)...)
		}
	}
	return append(all, file{name: "docs/proxy-notes.md"}.insert(Harmless, 1, "a new page of the docs", 0, "Set `http_proxy`."))
}

// moreDownloads adds an entry to downloads, and enables the last file that is behind a switch.
func moreDownloads(downloads variable) []Mutation {
	all := []Mutation{downloads.insert(Harmless, downloads.node.Line, "a new entry of downloads", downloads.node.Column-1,
		"linter:", "  enabled: true", "  file: true", `  dest: "{{ local_release_dir }}/linter"`, `  checksum: "sha256:`+strings.Repeat("0", 64)+`"`,
		"  url: https://linter.example.test/linter", "  unarchive: false", "  owner: root", `  mode: "0755"`, "  groups: [k8s_cluster]")}
	for i := len(downloads.node.Content) - 1; i > 0; i -= 2 {
		download := entry{downloads.file, downloads.node.Content[i]}
		if key, value := download.get("enabled"); key != nil && download.has("file") && strings.HasSuffix(value.Value, "_enabled }}") {
			return append(all, download.replace(Harmless, key.Line, "one more download enabled", strings.Repeat(" ", key.Column-1)+"enabled: true"))
		}
	}
	return all
}
