package choice

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// MightReach returns a test of whether a scenario might come to a place of the checkout. A place with no line stands for its file.
// The test says no only if the playbooks do not lead there, the tags leave it out, or a condition on the way is plainly false.
func (c *Checkout) MightReach(sc *scenario.Scenario) func(evidence.Location) bool {
	places, roles := map[evidence.Location]bool{}, map[string]bool{}
	computed := c.computedNames()
	for _, step := range sc.Steps {
		if step.Playbook == "" {
			continue
		}
		playbook, files := strings.TrimPrefix(step.Playbook, step.Project+"/"), c.tree
		known := computed
		if step.Plays != "" {
			files = &tree{documents: maps.Clone(c.documents), definitions: c.definitions}
			files.documents[playbook] = parse(playbook, []byte(step.Plays))
			known = files.computedNames()
		}
		walk{tree: files, step: step, values: values{files, sc, step.Vars, known}, places: places, roles: roles, runs: map[string]bool{}}.file(playbook, nil)
	}
	return func(place evidence.Location) bool {
		// Any task of a role may render its templates and notify its handlers.
		role, section := roleOf(place.File)
		return places[place] || role != "" && section != "tasks" && roles[role]
	}
}

// walk follows one step through the playbooks and roles. Its methods take the inherited tags, and report whether a task might run.
type walk struct {
	*tree
	step   scenario.Step
	values values
	places map[evidence.Location]bool
	roles  map[string]bool
	// runs has the answer for each file that has been followed, by its name and tags.
	runs map[string]bool
}

func (w walk) file(file string, tags []string) bool {
	key := fmt.Sprint(file, slices.Compact(slices.Sorted(slices.Values(tags))))
	if _, seen := w.runs[key]; seen {
		return w.runs[key]
	}
	w.runs[key] = false // in case the file includes itself
	if _, section := roleOf(file); section == "meta" {
		w.runs[key] = anyRuns(itemsOf(entriesOf(w.documents[file])["dependencies"]), func(role *yaml.Node) bool { return w.role(role, tags) })
	} else {
		w.runs[key] = anyRuns(itemsOf(w.documents[file]), func(entry *yaml.Node) bool { return w.entry(file, entry, tags) })
	}
	return w.runs[key]
}

// anyRuns follows all items, even after one that runs.
func anyRuns[T any](items []T, follow func(T) bool) (runs bool) {
	for _, item := range items {
		runs = follow(item) || runs
	}
	return runs
}

func withTagsOf(keywords map[string]*yaml.Node, tags []string) []string {
	for _, own := range itemsOf(keywords["tags"]) {
		tags = append(slices.Clip(tags), strings.Split(strings.ReplaceAll(own.Value, " ", ""), ",")...)
	}
	return tags
}

// isSkipped reports whether nothing in a play, role or task can run.
func (w walk) isSkipped(keywords map[string]*yaml.Node, tags []string) bool {
	return slices.ContainsFunc(tags, func(tag string) bool { return slices.Contains(w.step.SkipTags, tag) }) ||
		slices.ContainsFunc(itemsOf(keywords["when"]), func(condition *yaml.Node) bool { return w.values.isFalse(condition.Value) })
}

func (w walk) isAskedFor(tags []string) bool {
	return len(w.step.Tags) == 0 || slices.Contains(w.step.Tags, "all") ||
		slices.ContainsFunc(tags, func(tag string) bool {
			return tag == "always" || slices.Contains(w.step.Tags, tag) || strings.Contains(tag, "{{")
		})
}

// entry follows a play, a block or a task.
func (w walk) entry(file string, node *yaml.Node, tags []string) (runs bool) {
	keywords := entriesOf(node)
	if tags = withTagsOf(keywords, tags); w.isSkipped(keywords, tags) {
		return false
	}
	isTask := true
	for key, value := range keywords {
		inner := withTagsOf(entriesOf(entriesOf(value)["apply"]), tags)
		switch key {
		case "pre_tasks", "tasks", "post_tasks", "handlers", "block", "rescue", "always":
			runs = anyRuns(itemsOf(value), func(entry *yaml.Node) bool { return w.entry(file, entry, inner) }) || runs
		case "roles", "import_role", "include_role":
			runs = anyRuns(itemsOf(value), func(role *yaml.Node) bool { return w.role(role, inner) }) || runs
		case "import_playbook", "import_tasks", "include_tasks", "include":
			role, _ := roleOf(file)
			name := textOf(value, "file")
			files := slices.Concat(w.matching(path.Join(path.Dir(file), name)), w.matching(path.Join(role, "tasks", name)))
			runs = anyRuns(files, func(file string) bool { return w.file(file, inner) }) || runs
		default:
			continue
		}
		// Unlike an import, an include is a task of its own.
		isTask = isTask && strings.HasPrefix(key, "include")
	}
	if runs = runs || isTask && w.isAskedFor(tags); runs {
		role, _ := roleOf(file)
		w.places[evidence.Location{File: file, Line: node.Line}], w.places[evidence.Location{File: file}], w.roles[role] = true, true, true
	}
	return runs
}

// role follows an item of roles or dependencies, or the arguments of include_role.
func (w walk) role(node *yaml.Node, tags []string) bool {
	keywords := entriesOf(node)
	if tags = withTagsOf(keywords, tags); w.isSkipped(keywords, tags) {
		return false
	}
	start := "main"
	if from := keywords["tasks_from"]; from != nil {
		start = strings.TrimSuffix(from.Value, path.Ext(from.Value))
	}
	var files []string
	// A role may name its neighbour without the folders above both.
	for _, folder := range []string{"roles", "roles/*"} {
		if role := path.Join(folder, textOf(node, "role", "name")); len(files) == 0 {
			files = slices.Concat(w.matching(role+"/meta/main.y*ml"), w.matching(role+"/tasks/"+start+".y*ml"))
		}
	}
	return anyRuns(files, func(file string) bool { return w.file(file, tags) })
}

// textOf returns a scalar, or else the first of these keys that a mapping has.
func textOf(node *yaml.Node, keys ...string) string {
	for _, key := range keys {
		if value := entriesOf(node)[key]; value != nil {
			return value.Value
		}
	}
	return node.Value
}

// matching lists the files that fit a path, in which a template stands for any text.
func (t *tree) matching(name string) (files []string) {
	pattern := jinja.ReplaceAllString(name, "*")
	for file := range t.documents {
		if glob.Match(pattern, file) {
			files = append(files, file)
		}
	}
	return files
}
