package gate

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// parts lists the parts of all sites, each once.
func (s baseSites) parts() []string {
	all := map[string]bool{}
	for _, site := range s.Sites {
		for _, part := range site.Parts {
			all[part] = true
		}
	}
	return slices.Sorted(maps.Keys(all))
}

// formerSites lists the places of a scenario's project that were proxy sites at the base and are none today, as is a task that lost its environment.
// Where the task or play is gone, its file stands for it. A file that is gone has nothing left to run.
func formerSites(before []evidence.FoundSite, today []evidence.Site, sc *scenario.Scenario) (former []evidence.Source) {
	var dir, project string
	for _, dir = range projectsOf(sc) {
		break // a plan has one project
	}
	for _, site := range today {
		project = site.Project
	}
	for _, old := range before {
		isStillThere := slices.ContainsFunc(today, func(site evidence.Site) bool {
			moved := site.Digest == old.Digest && !slices.ContainsFunc(before, func(other evidence.FoundSite) bool { return other.ID == site.ID })
			return moved || site.Kind == old.Kind && site.File == old.File && site.Name == old.Name
		})
		if isStillThere {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, old.File))
		if err != nil {
			continue
		}
		place := old.Source
		place.Project, place.Line = project, 0
		if document := new(yaml.Node); old.Name != "" && yaml.Unmarshal(text, document) == nil {
			place.Line = lineOfEntry(document, old.Name)
		}
		// The other handlers of a file say nothing of one that is gone.
		if place.Line > 0 || !old.Handler {
			former = append(former, place)
		}
	}
	return former
}

// lineOfEntry finds the play or task with this name, or returns 0.
func lineOfEntry(node *yaml.Node, name string) int {
	for _, child := range node.Content {
		var entry struct{ Name string }
		if node.Kind == yaml.SequenceNode && child.Decode(&entry) == nil && entry.Name == name {
			return child.Line
		}
		if line := lineOfEntry(child, name); line > 0 {
			return line
		}
	}
	return 0
}

// unvisited lists the places that none of the runs came to. Any coverage may be nil.
func unvisited(places []evidence.Source, runs []*evidence.Coverage) []evidence.Source {
	return slices.DeleteFunc(slices.Clone(places), func(place evidence.Source) bool {
		return slices.ContainsFunc(runs, func(run *evidence.Coverage) bool { return run != nil && run.Visited[place.Location] })
	})
}
