package rules

import (
	"cmp"
	"fmt"
	"slices"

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
	cleared := ancestry.Cleared || slices.ContainsFunc(ancestry.Parents, func(p evidence.Parent) bool { return p.Cleared && len(p.Variables) == 0 })
	var last evidence.Parent
	if n := len(ancestry.Parents); n > 0 {
		last = ancestry.Parents[n-1]
	}
	had := fmt.Sprintf("%s, which started it, had %s", nameOf(last), phrase.List(last.Variables))

	switch {
	case s.Pod != "":
		return "A pod does not get the variables of its node or of the container runtime.", "Set the proxy under env: in the pod's manifest. " + internalHint
	case s.Container && len(last.Variables) > 0:
		return "It runs in a container. " + had + ", but the container was not given the proxy.", containerHint
	case s.Container:
		return fmt.Sprintf("It runs in a container that %s started without the proxy.", cmp.Or(s.Unit, "a command")), containerHint
	case len(last.Variables) > 0 && keepVariables[component.Program(last.Exe)] != "":
		return fmt.Sprintf("The proxy was lost at %s: it had %s, and reset the environment.", nameOf(last), phrase.List(last.Variables)), keepVariables[component.Program(last.Exe)]
	case len(last.Variables) > 0 && cleared:
		return had + ", but the environment was then cleared, as by env -i.", clearedHint
	case len(last.Variables) > 0:
		return had + ", but did not pass the proxy on.",
			fmt.Sprintf("Look in %s for an unset, an env -u, or a call that gives the program an environment of its own.", cmp.Or(last.Script, nameOf(last)))
	case cleared:
		// A variable that the parent exported after it started cannot be seen, so the parent may well have had one.
		return "It was started with an empty environment, as by env -i.", clearedHint
	}
	if state := j.stateOf(s); state != nil {
		return lostOnNode(state, s)
	}
	return "", ""
}

func nameOf(p evidence.Parent) string {
	return component.Name(evidence.Actor{Exe: p.Exe, Script: p.Script})
}

// lostOnNode looks for a proxy that the node has for the process's service, or for logins.
func lostOnNode(state *holders.State, s observedFlow) (where, hint string) {
	u := state.UnitNamed(s.Unit)
	if set := u.Files.FirstProxy(); set != nil {
		given := fmt.Sprintf("%s gives %s the proxy", lineOf(u.Files.PlaceOf(set)), s.Unit)
		switch {
		case len(u.Outdated) > 0:
			return given + ", but the service was not restarted with it.", "Run systemctl daemon-reload, then restart " + s.Unit + "."
		case u.Service != nil && u.Service.Launcher != "" && u.Main.FirstProxy() == nil:
			return fmt.Sprintf("%s, but its launcher %s did not pass it on.", given, u.Service.Launcher), "Make " + u.Service.Launcher + " keep the proxy variables."
		}
		return given + ", but this process did not get it.", "Write the proxy settings before the service starts, and check that nothing which it runs removes them."
	}
	if u.Files != nil {
		if i := slices.IndexFunc(u.Files.Settings, func(set evidence.Setting) bool { return set.Rejected != "" }); i >= 0 {
			set := u.Files.Settings[i]
			return fmt.Sprintf("systemd ignores the proxy in %s: %s.", lineOf(set.Place), set.Rejected), "Correct that line, reload systemd and restart " + s.Unit + "."
		}
	}
	for _, h := range state.All {
		set := h.FirstProxy()
		if !h.IsLogin() || set == nil || h.PlaceOf(set).File == "" {
			continue
		}
		forLogins := lineOf(h.PlaceOf(set)) + " sets the proxy for logins"
		if s.Unit != "" {
			return forLogins + ", but systemd does not read that file for a service.", ""
		}
		return forLogins + ", but this process does not come from a login that has read that file.", ""
	}
	return "", ""
}
