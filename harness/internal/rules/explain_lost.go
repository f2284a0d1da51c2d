package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// The functions here say where the proxy was lost on its way to a process that had no proxy variables.

// keepVariables says, for each program that resets the environment by design, how to make it pass the proxy on.
var keepVariables = map[string]string{
	"sudo":        "Use sudo --preserve-env=http_proxy,https_proxy,no_proxy, or add these to env_keep in sudoers.",
	"doas":        "Add the proxy variables to setenv in doas.conf.",
	"su":          "Leave out the - or --login, or add --whitelist-environment=http_proxy,https_proxy,no_proxy.",
	"runuser":     "Leave out the - or --login, or add --whitelist-environment=http_proxy,https_proxy,no_proxy.",
	"pkexec":      "Set the proxy variables in the command that pkexec runs.",
	"systemd-run": "Pass each proxy variable with systemd-run --setenv.",
}

const (
	clearedHint   = "Name the proxy variables again after env -i, or do not clear the environment."
	containerHint = "Pass the proxy to the container, as with -e http_proxy -e https_proxy -e no_proxy. A container does not get the variables of its engine's daemon."
)

// whereLost returns a sentence and a hint, or two empty strings if no proxy is known to have been set for the process.
func (j *judge) whereLost(s observedFlow) (where, hint string) {
	ancestry := cmp.Or(s.Ancestry, &evidence.Ancestry{})
	if s.Pod != "" {
		return "A pod does not get the variables of its node or of the container runtime.", "Set the proxy under env: in the pod's manifest. " + internalHint
	}
	if where, hint = lostAmongParents(s, ancestry); where != "" {
		return phrase.Join("\n", where, chainOf(s, ancestry)), hint
	}
	if state := j.stateOf(s); state != nil {
		where, hint = lostOnNode(state, s.Unit)
	}
	if ancestry.Through != "" {
		through := fmt.Sprintf("It was started through %s. If that was given the proxy, it did not pass it on.", ancestry.Through)
		where = phrase.Join("\n", phrase.Join(" ", through, where), chainOf(s, ancestry))
	}
	return where, hint
}

// lostAmongParents names the ancestor that dropped the variables.
func lostAmongParents(s observedFlow, ancestry *evidence.Ancestry) (where, hint string) {
	parents := ancestry.Parents
	var last evidence.Parent
	// clearedBelow is about the process that last started, since a later env -i had no proxy left to drop.
	clearedBelow := ancestry.Cleared
	if n := len(parents); n > 0 {
		if last = parents[n-1]; n > 1 {
			clearedBelow = parents[n-2].Cleared
		}
	}
	had := fmt.Sprintf("%s, which started it, had %s", nameOf(last), phrase.List(last.Variables))

	switch {
	case s.Container && len(last.Variables) > 0:
		return "It runs in a container. " + had + ", but the container was not given the proxy.", containerHint
	case s.Container:
		return fmt.Sprintf("It runs in a container that %s started without the proxy.", cmp.Or(s.Unit, "a command")), containerHint
	case len(last.Variables) == 0:
		return lostWithoutTrace(ancestry)
	case clearedBelow:
		return had + ", but the environment was then cleared, as by env -i.", clearedHint
	case resetsByDesign(last):
		if hint = keepVariables[component.Program(last.Exe)]; s.Task != "" && s.Unit == "" {
			hint += " If it is Ansible's become that runs " + nameOf(last) + ", give the task the proxy with environment:, which is applied after that."
		}
		return fmt.Sprintf("The proxy was lost at %s: it had %s, and reset the environment.", nameOf(last), phrase.List(last.Variables)), hint
	case len(parents) == 1 && ancestry.Through != "":
		return fmt.Sprintf("%s, and ran it through %s, which did not pass the proxy on.", had, ancestry.Through), unsetHint(ancestry.Through)
	case last.Reset:
		return had + ", but gave it an environment of its own, as env -i does.", clearedHint
	}
	return had + ", but did not pass the proxy on.", unsetHint(cmp.Or(last.Script, nameOf(last)))
}

// lostWithoutTrace is for a process of whose parents none is seen to have had the proxy. What a shell exports after
// it has started cannot be seen, so one that replaced the environment may well have had it.
func lostWithoutTrace(ancestry *evidence.Ancestry) (where, hint string) {
	for _, parent := range slices.Backward(ancestry.Parents) {
		if parent.Reset && !resetsByDesign(parent) {
			return fmt.Sprintf("%s replaced the environment, as env -i does, so no proxy that it exported was passed on.", nameOf(parent)), clearedHint
		}
	}
	if ancestry.Cleared || slices.ContainsFunc(ancestry.Parents, func(p evidence.Parent) bool { return p.Cleared }) {
		return "It was started with an empty environment, as by env -i.", clearedHint
	}
	return "", ""
}

func resetsByDesign(p evidence.Parent) bool { return keepVariables[component.Program(p.Exe)] != "" }

func unsetHint(program string) string {
	if component.Program(program) == "env" {
		return "Leave the proxy variables out of env's -u options."
	}
	return fmt.Sprintf("Look in %s for an unset, an env -u, or a call that gives the program an environment of its own.", program)
}

// chainOf shows who started whom, down to a flow's process.
func chainOf(s observedFlow, ancestry *evidence.Ancestry) string {
	if len(ancestry.Parents) == 0 {
		return ""
	}
	var chain []string
	for _, parent := range slices.Backward(ancestry.Parents) {
		if name := nameOf(parent); len(parent.Variables) > 0 {
			chain = append(chain, name+" (has the proxy)")
		} else {
			chain = append(chain, name)
		}
	}
	if ancestry.Through != "" {
		chain = append(chain, component.Program(ancestry.Through))
	}
	return "Chain of parents: " + strings.Join(append(chain, nameOf(evidence.Parent{Exe: s.Exe, Script: s.Script})), " > ")
}

func nameOf(p evidence.Parent) string {
	return component.Name(evidence.Actor{Exe: p.Exe, Script: p.Script})
}

// lostOnNode looks for a proxy that the node has for a service, or for logins. The unit is empty for a process that is in none.
func lostOnNode(state *holders.State, unit string) (where, hint string) {
	u := state.UnitNamed(unit)
	if set := u.Files.FirstProxy(); set != nil {
		given := fmt.Sprintf("%s gives %s the proxy", lineOf(u.Files.PlaceOf(set)), unit)
		switch {
		case len(u.Outdated) > 0:
			return given + ", but the service was not restarted with it.", "Run systemctl daemon-reload, then restart " + unit + "."
		case u.Service != nil && u.Service.Launcher != "" && u.Main.FirstProxy() == nil:
			return fmt.Sprintf("%s, but its launcher %s did not pass it on.", given, u.Service.Launcher), "Make " + u.Service.Launcher + " keep the proxy variables."
		}
		return given + ", but this process did not get it.", "Write the proxy settings before the service starts, and check that nothing which it runs removes them."
	}
	if u.Files != nil {
		if i := slices.IndexFunc(u.Files.Settings, func(set evidence.Setting) bool { return set.Rejected != "" }); i >= 0 {
			set := u.Files.Settings[i]
			return fmt.Sprintf("systemd ignores the proxy in %s: %s.", lineOf(set.Place), set.Rejected), "Correct that line, reload systemd and restart " + unit + "."
		}
	}
	for _, h := range state.All {
		set := h.FirstProxy()
		if !h.IsLogin() || set == nil || h.PlaceOf(set).File == "" {
			continue
		}
		forLogins := lineOf(h.PlaceOf(set)) + " sets the proxy for logins"
		if unit != "" {
			return forLogins + ", but systemd does not read that file for a service.", ""
		}
		return forLogins + ", but this process does not come from a login that has read that file.", ""
	}
	return "", ""
}
