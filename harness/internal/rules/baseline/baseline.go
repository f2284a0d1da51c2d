// Package baseline reads and writes lists of known findings, so that only new ones fail a run.
package baseline

import (
	"slices"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
)

// Baseline is a baseline file. A nil Baseline accepts nothing.
type Baseline struct {
	Version int     `yaml:"version"`
	Accept  []Entry `yaml:"accept"`

	// index is kept up to date by Add.
	index *Index
}

// Entry accepts the findings of Rule that match all its other fields, which are globs.
// Step and Node must match every step and node in which the finding was seen.
type Entry struct {
	Rule      string `yaml:"rule"`
	Scenario  string `yaml:"scenario,omitempty"`
	Step      string `yaml:"step,omitempty"`
	Node      string `yaml:"node,omitempty"`
	Component string `yaml:"component,omitempty"`
	Unit      string `yaml:"unit,omitempty"`
	Pod       string `yaml:"pod,omitempty"`
	Exe       string `yaml:"exe,omitempty"`
	Script    string `yaml:"script,omitempty"`
	Task      string `yaml:"task,omitempty"`
	Target    string `yaml:"target,omitempty"`
	File      string `yaml:"file,omitempty"`
	Cause     string `yaml:"cause,omitempty"`
	Reason    string `yaml:"reason"`
}

// Add accepts a finding, unless an entry already does.
// The entry is the finding's identity, less the pod, whose name may change from run to run. It also has the
// component, unit and file that the finding shows, which tell a reader of the baseline what the entry is about.
func (b *Baseline) Add(scenario string, f evidence.Finding, reason string) {
	if b.index == nil {
		b.index = b.Index()
	}
	if b.index.catchUp(b.Accept); len(b.index.Accepting(scenario, f)) > 0 {
		return
	}
	id := f.Identity
	entry := Entry{
		Rule: f.Rule, Scenario: scenario, Step: id.Step, Component: f.Component, Unit: f.Unit, Exe: id.Exe, Script: id.Script,
		Task: id.Task, Target: id.Target, File: f.File, Cause: id.Cause, Reason: reason,
	}
	if entry.Exe == "" && f.Flow != nil {
		// With no exe, the entry would accept every program.
		entry.Exe = unknownExe
	}
	b.Accept = append(b.Accept, entry)
}

// unknownExe is the exe of a flow whose process could not be named.
const unknownExe = "(unknown)"

// AppliesTo reports whether the entry is meant for a scenario.
func (e Entry) AppliesTo(scenario string) bool { return matches(e.Scenario, scenario) }

// Accepts reports whether the entry accepts a finding of a scenario.
func (e Entry) Accepts(scenario string, f evidence.Finding) bool {
	if e.Rule != f.Rule {
		return false
	}
	actor := actorOf(f)
	return e.AppliesTo(scenario) && matches(e.Target, f.Target) && matches(e.File, f.File) && matches(e.Cause, f.Cause) &&
		matches(e.Component, f.Component) && matches(e.Unit, actor.Unit) && matches(e.Pod, actor.Pod) && matches(e.Task, actor.Task) &&
		matchesProgram(e.Exe, actor.Exe) && matchesProgram(e.Script, actor.Script) &&
		matchesAll(e.Step, f.Step, f.Steps) && matchesAll(e.Node, f.Node, f.Nodes)
}

func actorOf(f evidence.Finding) evidence.Actor {
	actor := component.Stable(f.Actor)
	if actor.Exe == "" && f.Flow != nil {
		actor.Exe = unknownExe
	}
	return actor
}

// programNames lists the names by which an entry may match a program: its path, its base name and what it is called by.
func programNames(file string) []string {
	return slices.Compact([]string{file, file[strings.LastIndexByte(file, '/')+1:], component.Program(file)})
}

func matches(pattern, text string) bool {
	return pattern == "" || pattern == text || text != "" && glob.Match(pattern, text)
}

func matchesProgram(pattern, file string) bool {
	return slices.ContainsFunc(programNames(file), func(name string) bool { return matches(pattern, name) })
}

func matchesAll(pattern, first string, all []string) bool {
	return matches(pattern, first) && !slices.ContainsFunc(all, func(text string) bool { return !matches(pattern, text) })
}

// String names the entry for a person who must find it in the file.
func (e Entry) String() string {
	text := e.Rule
	for _, field := range [][2]string{
		{"step", e.Step}, {"node", e.Node}, {"component", e.Component}, {"unit", e.Unit}, {"pod", e.Pod}, {"exe", e.Exe},
		{"script", e.Script}, {"task", e.Task}, {"target", e.Target}, {"file", e.File}, {"cause", e.Cause},
	} {
		if field[1] != "" {
			text += ", " + field[0] + " " + field[1]
		}
	}
	return text
}
