package matchers

import (
	"fmt"
	"strings"

	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Selection is a part of a run: some programs, on some nodes, in some steps. Each method
// returns a copy that is narrowed by one more key, or has a new value for that key.
// Step, Node and Component take exact names; the others take globs, as a component's match does.
type Selection struct {
	result                *harness.Result
	step, node, component string
	match                 scenario.Match
	ifAny                 bool
	// blank is a key that was given as "", which would otherwise select everything.
	blank string
}

// In selects all of a run.
func In(run *harness.Result) Selection { return Selection{result: run} }

// Step keeps the traffic during a step, and the settings after it.
func (s Selection) Step(name string) Selection { return *s.set("step", &s.step, name) }

// Node keeps one node, or "controller".
func (s Selection) Node(name string) Selection { return *s.set("node", &s.node, name) }

// Component keeps what the scenario's components of this name match.
func (s Selection) Component(name string) Selection { return *s.set("component", &s.component, name) }

// Unit keeps the processes and files of systemd services. The suffix ".service" is optional.
func (s Selection) Unit(glob string) Selection { return *s.set("unit", &s.match.Unit, glob) }

// Exe keeps programs and scripts, by path or base name.
func (s Selection) Exe(glob string) Selection { return *s.set("exe", &s.match.Exe, glob) }

// Pod keeps pods, by "namespace/name".
func (s Selection) Pod(glob string) Selection { return *s.set("pod", &s.match.Pod, glob) }

// Task keeps what Ansible tasks started.
func (s Selection) Task(glob string) Selection { return *s.set("task", &s.match.Task, glob) }

// Role keeps what the tasks of Ansible roles started.
func (s Selection) Role(glob string) Selection { return *s.set("role", &s.match.Role, glob) }

// File keeps the holders whose settings come from these files. Traffic has no file.
func (s Selection) File(glob string) Selection { return *s.set("file", &s.match.File, glob) }

// IfAny accepts a program, file or host that left no trace in the run. Without it that is an
// error, since it looks the same as a misspelt one. Steps, nodes and components must still exist.
func (s Selection) IfAny() Selection {
	s.ifAny = true
	return s
}

func (s *Selection) set(key string, field *string, value string) *Selection {
	if *field = value; value == "" {
		s.blank = key
	}
	return s
}

// criterion is one key that picks programs or files.
type criterion struct {
	key, value string
	// alone selects by this key only.
	alone Selection
}

func (s Selection) criteria() []criterion {
	var given []criterion
	for _, c := range []criterion{
		{"component", s.component, Selection{component: s.component}},
		{"unit", s.match.Unit, Selection{match: scenario.Match{Unit: s.match.Unit}}},
		{"pod", s.match.Pod, Selection{match: scenario.Match{Pod: s.match.Pod}}},
		{"role", s.match.Role, Selection{match: scenario.Match{Role: s.match.Role}}},
		{"task", s.match.Task, Selection{match: scenario.Match{Task: s.match.Task}}},
		{"exe", s.match.Exe, Selection{match: scenario.Match{Exe: s.match.Exe}}},
		{"file", s.match.File, Selection{match: scenario.Match{File: s.match.File}}},
	} {
		if c.value != "" {
			given = append(given, c)
		}
	}
	return given
}

// picksPrograms reports whether the selection is narrowed by more than step and node.
func (s Selection) picksPrograms() bool { return s.component != "" || s.match != scenario.Match{} }

// String is the selection as the subject of a sentence.
func (s Selection) String() string {
	var words []string
	for _, c := range s.criteria() {
		words = append(words, fmt.Sprintf("%s %q", c.key, c.value))
	}
	for _, place := range [][3]string{{"in ", "step", s.step}, {"on ", "node", s.node}} {
		if place[2] == "" {
			continue
		}
		if len(words) == 0 {
			place[0] = ""
		}
		words = append(words, fmt.Sprintf("%s%s %q", place[0], place[1], place[2]))
	}
	if len(words) == 0 {
		return "the run"
	}
	return strings.Join(words, " ")
}

// GomegaString keeps Gomega's own matchers from printing the whole run.
func (s Selection) GomegaString() string { return s.String() }
