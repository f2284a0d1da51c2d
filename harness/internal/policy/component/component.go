// Package component finds which of a scenario's components a process or a holder of settings belongs to.
package component

import (
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// OfFlow returns the first component that matches a flow's process, or nil.
// If the process is unknown, only a match on the node alone can hold.
func OfFlow(components []scenario.Component, flow *evidence.Flow) *scenario.Component {
	if flow.Exe == "" {
		return Of(components, flow.Node, evidence.Actor{}, nil)
	}
	return Of(components, flow.Node, flow.Actor, nil)
}

// IdentityOfFlow is the part of a finding's identity that comes from the flow that showed it.
func IdentityOfFlow(flow *evidence.Flow) evidence.Identity {
	return evidence.Identity{Actor: Stable(flow.Actor), Target: flow.Target}
}

// Of returns the first component that matches an actor whose settings come from files, or nil.
func Of(components []scenario.Component, node string, actor evidence.Actor, files []string) *scenario.Component {
	actor = Stable(actor)
	for i := range components {
		m := &components[i].Match
		if matches(m.Node, node) &&
			matches(m.Unit, actor.Unit, strings.TrimSuffix(actor.Unit, ".service")) &&
			matches(m.Pod, actor.Pod) && matches(m.Task, actor.Task) && matches(m.Role, actor.Role) &&
			matches(m.File, files...) &&
			matches(m.Exe, actor.Exe, base(actor.Exe), Program(actor.Exe), actor.Script, base(actor.Script)) {
			return &components[i]
		}
	}
	return nil
}

// matches holds if there is no pattern. What does not apply is matched by none, not even *.
func matches(pattern string, texts ...string) bool {
	return pattern == "" || slices.ContainsFunc(texts, func(text string) bool { return text != "" && glob.Match(pattern, text) })
}

// Stable strips an actor of what differs from run to run: its PID, Ansible's
// temporary folder, and the task that merely ran while a service or a pod was busy.
func Stable(actor evidence.Actor) evidence.Actor {
	actor.PID = 0
	if actor.Unit != "" || actor.Pod != "" {
		actor.Task, actor.Role = "", ""
	}
	for _, file := range []*string{&actor.Exe, &actor.Script} {
		if strings.Contains(*file, "/ansible-tmp-") {
			*file = base(*file)
		}
	}
	return actor
}

// Program is the name that an executable is called by. The kernel knows python3 only as python3.11.
func Program(exe string) string {
	name := base(exe)
	if minor, ok := strings.CutPrefix(name, "python3."); ok && strings.Trim(minor, "0123456789") == "" {
		return "python3"
	}
	return name
}

// Name says who an actor is, in words that are the same in every run.
func Name(actor evidence.Actor) string {
	actor = Stable(actor)
	name := Program(actor.Exe)
	if actor.Script != "" {
		name = base(actor.Script)
	}
	switch {
	case actor.Pod != "" && name == "":
		return "pod " + actor.Pod
	case actor.Pod != "":
		return name + " in pod " + actor.Pod
	case actor.Unit != "" && (name == "" || name+".service" == actor.Unit):
		return actor.Unit
	case actor.Unit != "":
		return actor.Unit + " (" + name + ")"
	case name == "":
		name = "an unknown process"
	}
	if actor.Task != "" {
		name += ` in task "` + actor.Task + `"`
	}
	return name
}

func base(file string) string {
	if file == "" {
		return ""
	}
	return path.Base(file)
}
