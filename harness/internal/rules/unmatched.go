package rules

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/scenario"
)

// candidate is something that existed on a node, and that a component could match: a program, a file, or a program with one of its files.
type candidate struct {
	node  string
	actor evidence.Actor
	file  string
}

func (c candidate) componentAmong(components []scenario.Component) *scenario.Component {
	return component.Of(components, c.node, c.actor, []string{c.file})
}

// candidates lists all that existed at any time in the run, with or without proxy settings.
// It returns nil for a run that did not record what it found clean.
func (j *judge) candidates() []candidate {
	all, recorded := maps.Clone(j.connected), false
	for _, s := range j.states {
		add := func(actor evidence.Actor, files ...string) {
			if actor = component.Stable(actor); len(files) == 0 {
				all[candidate{s.Node, actor, ""}] = true
			}
			for _, file := range files {
				all[candidate{s.Node, actor, file}] = true
			}
		}
		for _, h := range s.All {
			add(h.Actor, h.Files()...)
		}
		for _, service := range s.Services {
			add(evidence.Actor{Unit: service.Unit, Exe: service.Exe})
		}
		for _, unread := range s.Unread {
			add(unread.Actor, unread.File)
		}
		if s.Inventory == nil {
			continue
		}
		recorded = true
		add(evidence.Actor{}, s.Inventory.Files...)
		for _, unit := range s.Inventory.Units {
			add(evidence.Actor{Unit: unit})
		}
		for _, actor := range slices.Concat(s.Inventory.Processes, s.Inventory.Containers) {
			add(actor)
		}
	}
	for _, tasks := range j.tasks {
		for _, task := range tasks {
			for _, node := range j.Run.Nodes {
				if actsOn(task, node.Name) {
					all[candidate{node.Name, evidence.Actor{Task: task.Name, Role: task.Role}, ""}] = true
				}
			}
		}
	}
	if !recorded {
		return nil
	}
	return slices.Collect(maps.Keys(all))
}

// judgeUnmatched is the rule component-unmatched. It needs the whole run: what a component matches may come with the last step.
func (j *judge) judgeUnmatched() {
	components := j.Scenario.Components
	if len(components) == 0 || j.incomplete || j.Run.Paused || slices.ContainsFunc(j.steps, (*step).failed) {
		return
	}
	candidates := j.candidates()
	if candidates == nil {
		return
	}
	anyMatched, guards, takenBy := false, map[string]bool{}, map[string][]string{}
	for _, entry := range components {
		for _, c := range matchesOf(entry, candidates) {
			anyMatched = true
			if first := c.componentAmong(components); first == nil || first.Proxy == scenario.Forbidden {
				guards[entry.Name] = true
			} else {
				takenBy[entry.Name] = include(takenBy[entry.Name], fmt.Sprintf("%q", first.Name))
			}
		}
	}
	for _, entry := range components {
		if entry.Proxy == scenario.Forbidden && !entry.Optional && !guards[entry.Name] {
			guards[entry.Name] = true
			j.addUnmatched(entry.Name, slices.Sorted(slices.Values(takenBy[entry.Name])), candidates)
		}
	}
	aboutComponents := []string{rulebook.ComponentUnmatched, rulebook.ProxyLeak, rulebook.UnexpectedProxyUser}
	if !anyMatched && j.Scenario.Rules[rulebook.ComponentUnmatched] != scenario.Off && slices.ContainsFunc(aboutComponents, j.counts) {
		j.untested("none of the scenario's components matched a file, service or process, so the run did not test them")
	}
}

// matchesOf lists the candidates that one entry matches, whatever entries come before it.
func matchesOf(entry scenario.Component, candidates []candidate) []candidate {
	by := func(match scenario.Match) []candidate {
		alone := []scenario.Component{{Match: match}}
		return slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return c.componentAmong(alone) == nil })
	}
	found := by(entry.Match)
	if len(found) > 0 || entry.Match.File == "" {
		return found
	}
	// It is not recorded which program reads a file that has no proxy settings, so it is enough that both exist.
	program := entry.Match
	program.File = ""
	if len(by(program)) == 0 {
		return nil
	}
	return by(scenario.Match{Node: entry.Match.Node, File: entry.Match.File})
}

func (j *judge) addUnmatched(name string, takenBy []string, candidates []candidate) {
	id := evidence.Identity{Rule: rulebook.ComponentUnmatched, Component: name}
	f := evidence.Finding{
		Message: fmt.Sprintf("the forbidden component %q matched no file, service or process, so it guards nothing", name),
		Hint:    "Correct its match, add a step that installs or starts it, or remove it from the scenario.",
	}
	if j.Open && len(takenBy) == 0 {
		j.untested(f.Message)
		return
	}
	if len(takenBy) > 0 {
		id.Cause = "shadowed"
		f.Message = fmt.Sprintf("the forbidden component %q guards nothing, because all that it matches belongs to %s", name, phrase.List(takenBy))
		f.Hint = "Move it up in components. The first entry that matches decides."
	} else {
		for _, entry := range j.Scenario.Components {
			if entry.Name == name {
				f.Detail = phrase.Join("\n", f.Detail, whyUnmatched(entry, candidates))
			}
		}
	}
	j.found.add(id, stepNode{}, func() evidence.Finding { return f })
}

// whyUnmatched names the first key of an entry that matches nothing, and what was probably meant.
func whyUnmatched(entry scenario.Component, candidates []candidate) string {
	m := entry.Match
	for _, key := range []struct {
		name, pattern string
		alone         scenario.Match
		of            func(candidate) []string
	}{
		{"node", m.Node, scenario.Match{Node: m.Node}, func(c candidate) []string { return []string{c.node} }},
		{"unit", m.Unit, scenario.Match{Unit: m.Unit}, func(c candidate) []string {
			return []string{c.actor.Unit, strings.TrimSuffix(c.actor.Unit, ".service")}
		}},
		{"pod", m.Pod, scenario.Match{Pod: m.Pod}, func(c candidate) []string { return []string{c.actor.Pod} }},
		{"role", m.Role, scenario.Match{Role: m.Role}, func(c candidate) []string { return []string{c.actor.Role} }},
		{"task", m.Task, scenario.Match{Task: m.Task}, func(c candidate) []string { return []string{c.actor.Task} }},
		{"exe", m.Exe, scenario.Match{Exe: m.Exe}, func(c candidate) []string {
			return []string{c.actor.Exe, component.Program(c.actor.Exe), component.Program(c.actor.Script)}
		}},
		{"file", m.File, scenario.Match{File: m.File}, func(c candidate) []string { return []string{c.file, path.Dir(c.file) + "/*"} }},
	} {
		if key.pattern == "" || len(matchesOf(scenario.Component{Match: key.alone}, candidates)) > 0 {
			continue
		}
		var existing []string
		for _, c := range candidates {
			existing = append(existing, key.of(c)...)
		}
		slices.Sort(existing)
		text := fmt.Sprintf("Nothing matches %s %q.", key.name, key.pattern)
		switch near := phrase.Nearest(key.pattern, slices.Compact(existing)); {
		case strings.ContainsAny(key.pattern, "{[") && key.name != "task":
			return text + " Only * and ? are wildcards; braces and brackets are plain text."
		case key.name == "file" && !strings.ContainsAny(key.pattern[:1], "/*?"):
			return text + " A file is matched by its absolute path."
		case near != "":
			return fmt.Sprintf("%s Did you mean %q?", text, near)
		case key.name == "exe":
			return text + " A program is seen only if it opens a connection or is still running when a step ends."
		}
		return text
	}
	return "Each key of its match fits something, but nothing fits all of them."
}
