package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules/baseline"
	"github.com/proxygate/proxygate/harness/scenario"
)

// judgeUnread is the rule settings-unreadable.
func (j *judge) judgeUnread(s *holders.State) {
	for _, unread := range s.Unread {
		id := evidence.Identity{Rule: rulebook.SettingsUnreadable, File: unread.File}
		if c := component.Of(j.Scenario.Components, s.Node, unread.Actor, []string{unread.File}); c != nil && c.Proxy == scenario.Forbidden {
			id.Component = c.Name
		}
		j.found.addOnce(id, s, func() evidence.Finding {
			what := unread.File
			if unread.PID != 0 {
				what = "the environment of " + component.Name(unread.Actor)
			}
			return evidence.Finding{
				Message: fmt.Sprintf("%s could not be read: %s", what, unread.Cause), Hint: unreadHint(unread),
				Actor: component.Stable(unread.Actor), Place: evidence.Place{File: unread.File, Line: unread.Line},
			}
		})
	}
}

func unreadHint(unread evidence.Unread) string {
	denied := strings.Contains(unread.Cause, "permission denied") || strings.Contains(unread.Cause, "not permitted")
	switch {
	case unread.PID != 0:
		return "Even root may not read this process: a security module or a sandbox shields it. Its proxy variables were not judged."
	case unread.File == "/proc" && denied:
		return "Run as root, and in a container with CAP_SYS_PTRACE. The proxy variables of those processes were not judged."
	case denied:
		return "Run as a user who may read it, such as root. Proxy settings that it holds were not judged."
	case unread.File == "/proc", strings.HasPrefix(unread.File, "/proc/"):
		return "Check that /proc is mounted, and not hidden from this user. What it would have shown was not judged."
	case unread.File == "systemd":
		return "Check that systemctl works. Services were not compared with their files."
	}
	return "Repair or remove it. Proxy settings that it holds were not judged."
}

// stillUnread reports whether a finding that does not count is about missing evidence all the same.
// Turning the rule off or accepting the finding lifts that; asking for another rule does not.
func (j *judge) stillUnread(f *evidence.Finding, accepted []baseline.Entry) bool {
	if f.Rule != rulebook.SettingsUnreadable || j.Scenario.Rules[f.Rule] == scenario.Off {
		return false
	}
	// A forbidden component's file can hide only a leak.
	if f.Component != "" && !j.counts(rulebook.ProxyLeak) {
		return false
	}
	return !slices.ContainsFunc(accepted, func(entry baseline.Entry) bool { return entry.Accepts(j.Scenario.Name, *f) })
}

// checkUnread leaves a gap where an unread source is more than a stray broken file: it belongs to a forbidden
// component, or it is no file at all. A real machine may shield a process from root, but a lab must see them all.
func (j *judge) checkUnread(findings []evidence.Finding) {
	for _, f := range findings {
		switch {
		case f.Rule != rulebook.SettingsUnreadable:
		case f.Component != "":
			j.gap("%s of the forbidden component %q could not be read, so a leak cannot be ruled out", f.File, f.Component)
		case !strings.HasPrefix(f.File, "/"), f.File == "/proc", f.Step != "" && strings.HasPrefix(f.File, "/proc/") && strings.HasSuffix(f.File, "/environ"):
			j.gap("%s", f.Message)
		}
	}
}
