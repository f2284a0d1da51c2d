package settings

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/known"
	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
)

var (
	// manifestTrees hold manifests among other files.
	manifestTrees = []string{"/etc/kubernetes", "/var/lib/rancher/k3s/server/manifests", "/var/lib/rancher/rke2/server/manifests"}
	// usesEnvFrom matches an envFrom that holds a list or an alias. In a resource definition, which is slow to parse, it holds a mapping.
	usesEnvFrom  = regexp.MustCompile(`envFrom["']?\s*:\s*(#.*\s*)*[-\[*&]`)
	definesStore = regexp.MustCompile(`kind["']?\s*:\s*["']?(ConfigMap|Secret)\b`)
)

func (r *reader) readManifests() {
	var static, others []*file
	// A kubelet takes every file of these folders that is not hidden, even a backup.
	staticPodDirs := known.StaticPodDirs()
	for _, dir := range staticPodDirs {
		for _, name := range r.glob(dir + "/*") {
			if r.isDir(name) {
				continue
			}
			// A kubelet tries a README too, but nobody meant that as a manifest.
			if f := r.open(name); f != nil && (isDocument(name) || mentionsVariable(f.text) || usesEnvFrom.MatchString(f.text)) {
				static = append(static, f)
			}
		}
	}
	for _, dir := range manifestTrees {
		r.walk(dir, func(name string) {
			if isDocument(name) && !slices.Contains(staticPodDirs, path.Dir(name)) && r.open(name) != nil {
				others = append(others, r.open(name))
			}
		})
	}
	// Parsing megabytes of resource definitions after every step would be slow, and find nothing.
	r.stores = syntax.Stores{}
	mayHaveSettings := map[*file]bool{}
	// A source with no proxy in it must be known too, or it could not be told from one that is missing.
	hasEnvFrom := slices.ContainsFunc(slices.Concat(static, others), func(f *file) bool { return usesEnvFrom.MatchString(f.text) })
	for _, f := range others {
		mayHaveSettings[f] = mentionsVariable(f.text) || r.namesLabProxy(f.text)
		if (mayHaveSettings[f] || hasEnvFrom) && definesStore.MatchString(f.text) {
			documents, _ := syntax.Documents(f.text)
			r.stores.Add(documents)
		}
	}
	for _, f := range static {
		r.holdManifest(f)
	}
	for _, f := range others {
		if mayHaveSettings[f] || usesEnvFrom.MatchString(f.text) {
			r.holdManifest(f)
		}
	}
}

func isDocument(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json", ".manifest"}, strings.ToLower(path.Ext(name)))
}

// holdManifest adds a holder for each container, and returns the file's documents if it has no container.
func (r *reader) holdManifest(f *file) []syntax.Node {
	documents, err := syntax.Documents(f.text)
	r.fileUnread(f.name, err)
	containers, err := syntax.Containers(documents, r.stores)
	r.fileUnread(f.name, err)
	several := slices.ContainsFunc(containers, func(c syntax.Container) bool { return c.Kind != containers[0].Kind || c.Object != containers[0].Object })
	for _, container := range containers {
		if several {
			container.Name += " in " + container.Kind + "/" + container.Object
		}
		actor := evidence.Actor{Exe: container.Command, Pod: container.Namespace + "/" + container.Object}
		var env assignments
		env.assign(f, container.Env...)
		// A source that is not at hand is a setting if it could supply the missing no_proxy, or if its name speaks of a proxy.
		// Any other matters only in a forbidden component.
		lacksList := hasValue(env.all) && !slices.ContainsFunc(env.all, func(s evidence.Setting) bool { return s.Meaning == evidence.NoProxy })
		for _, source := range container.EnvFrom {
			if lacksList || strings.Contains(source.Name, "proxy") && !strings.Contains(source.Name, container.Object) {
				env.all = append(env.all, f.setting(syntax.Entry{Name: "envFrom", Value: source.Name, Line: source.Line, RunTime: true}, evidence.AnyVariables))
			} else {
				r.snapshot.EnvFrom = append(r.snapshot.EnvFrom, evidence.EnvFrom{Name: source.Name, Container: container.Name, Actor: actor, File: f.name, Line: source.Line})
			}
		}
		holder := evidence.Holder{
			Kind:  evidence.Manifest,
			Name:  container.Name,
			Actor: actor,
			// The program is inside an image, so it cannot be inspected.
			Client:   known.OfProgram(container.Command).Client,
			Settings: env.all,
		}
		r.inventory.Containers = append(r.inventory.Containers, holder.Actor)
		r.hold(holder)

		found := r.settingsInWords(f, container.Words)
		for _, entry := range container.Env {
			if !isProxyVariable(entry.Name) && !entry.RunTime {
				found = append(found, r.settingsInWords(f, variableText("", f, entry).words)...)
			}
		}
		r.holdInline(evidence.Holder{Name: holder.Name, Actor: holder.Actor, Settings: notAmong(env.all, found)})
	}
	if len(containers) > 0 {
		return nil
	}
	return documents
}
