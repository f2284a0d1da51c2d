package rules

import (
	"fmt"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/scenario"
)

// judgeUnread is the rule settings-unreadable.
func (j *judge) judgeUnread(s *holders.State) {
	for _, unread := range s.Unread {
		id := evidence.Identity{Rule: rulebook.SettingsUnreadable, File: unread.File}
		if c := component.Of(j.Scenario.Components, s.Node, unread.Actor, []string{unread.File}); c != nil && c.Proxy == scenario.Forbidden {
			id.Component = c.Name
		}
		what := unread.File
		if unread.Source == evidence.UnreadProcess {
			what = "the environment of " + component.Name(unread.Actor)
		}
		message := fmt.Sprintf("%s could not be read: %s", what, unread.Cause)
		found := j.found.addOnce(id, s, func() evidence.Finding {
			return evidence.Finding{
				Message: message, Hint: unreadHint(unread),
				Actor: component.Stable(unread.Actor), Place: evidence.Place{File: unread.File, Line: unread.Line},
			}
		})
		// One stray broken file is only a warning. A real machine may shield a process from root, but a lab must see them all.
		inLab := s.Step != ""
		switch {
		case found.gap != "":
		case id.Component != "":
			found.gap = fmt.Sprintf("%s of the forbidden component %q could not be read, so a leak cannot be ruled out", unread.File, id.Component)
		case unread.Source == evidence.UnreadServices, unread.Source == evidence.UnreadProcesses, unread.Source == evidence.UnreadProcess && inLab:
			found.gap = message
		}
	}
	for _, h := range s.All {
		j.judgeRunTimeValues(h)
	}
	for _, source := range s.EnvFrom {
		j.judgeEnvFrom(s, source)
	}
}

// judgeEnvFrom warns of a forbidden container that gets variables from a ConfigMap or a Secret which is not on the node.
func (j *judge) judgeEnvFrom(s *holders.State, source evidence.EnvFrom) {
	c := component.Of(j.Scenario.Components, s.Node, source.Actor, []string{source.File})
	if c == nil || c.Proxy != scenario.Forbidden {
		return
	}
	set := evidence.Setting{Name: "envFrom", Meaning: evidence.AnyVariables, Value: source.Name, Place: evidence.Place{File: source.File, Line: source.Line}}
	holder := evidence.Holder{Kind: evidence.Manifest, File: source.File, Name: source.Container, Actor: source.Actor}
	j.addRunTimeValue(&holders.Holder{Holder: holder, State: s, Component: c}, &set)
}

func unreadHint(unread evidence.Unread) string {
	switch {
	case unread.Source == evidence.UnreadProcess:
		return "Even root may not read this process: a security module or a sandbox shields it. Its proxy variables were not judged."
	case unread.Source == evidence.UnreadProcesses && unread.Denied:
		return "Run as root, and in a container with CAP_SYS_PTRACE. The proxy variables of those processes were not judged."
	case unread.Denied:
		return "Run as a user who may read it, such as root. Any proxy settings in it were not judged."
	case unread.Source == evidence.UnreadProcesses, unread.Source == evidence.UnreadPorts:
		return "Check that /proc is mounted, and not hidden from this user. What it would have shown was not judged."
	case unread.Source == evidence.UnreadServices:
		return "Check that systemctl works. The running services were not compared with their files."
	}
	return "Repair or remove the file. Any proxy settings in it were not judged."
}

// judgeRunTimeValues warns of the settings that the other rules must pass over, because their values are not known yet.
func (j *judge) judgeRunTimeValues(h *holders.Holder) {
	for _, set := range h.Unknown() {
		j.addRunTimeValue(h, set)
	}
}

func (j *judge) addRunTimeValue(h *holders.Holder, set *evidence.Setting) {
	id := identifySetting(rulebook.SettingsUnreadable, h, set)
	id.Cause, id.Variant = "run-time", h.Name
	j.found.addOnce(id, h.State, func() evidence.Finding {
		f := pointAt(h, set)
		f.Message = fmt.Sprintf("%s gets its value only when %s starts, so the value was not judged", h.Subject(set), h.Who())
		if set.Meaning == evidence.AnyVariables {
			f.Message = fmt.Sprintf("%s gets variables from %s, which could not be read and may set a proxy", h.Who(), set.Value)
			if h.Forbidden() {
				f.Message += fmt.Sprintf(", so a leak in the forbidden component %q cannot be ruled out", h.Component.Name)
			}
		}
		f.Hint = "To have it judged, start the program in a step: the variables of a running process are read."
		return f
	})
}

// checkUnread adds the gap that comes with a finding about a source that could not be read. Turning the rule off,
// or accepting the finding in a baseline, removes the gap too. Asking for another rule with --only does not.
func (j *judge) checkUnread(f *evidence.Finding) {
	gap := j.found.gapOf(f)
	switch {
	case gap == "":
	case !j.counts(f.Rule) && j.Scenario.Rules[f.Rule] == scenario.Off:
	case !j.counts(f.Rule) && f.Component != "" && !j.counts(rulebook.ProxyLeak):
		// A forbidden component's file can hide only a leak.
	default:
		j.gap("%s", gap)
	}
}
