package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// judgeIneffective is the rule setting-ineffective.
func (j *judge) judgeIneffective(s *holders.State) {
	for _, h := range s.All {
		j.judgeRejected(h)
		if h.UnitMissing && j.isLastOfNode(s) {
			j.addMissingUnit(h)
		}
	}
	for _, service := range s.Services {
		u := s.UnitNamed(service.Unit)
		if len(u.Outdated) > 0 {
			j.addOutdated(s, u)
		}
		for _, stale := range u.Stale {
			j.addStale(s, service.Unit, stale)
		}
	}
}

// judgeRejected finds the assignments that a holder's reader ignores, unless a later line makes up for them.
func (j *judge) judgeRejected(h *holders.Holder) {
	for i := range h.Settings {
		set := &h.Settings[i]
		replaced := slices.ContainsFunc(h.Settings[i+1:], func(later evidence.Setting) bool { return later.Name == set.Name && later.Rejected == "" })
		if set.Rejected == "" || set.Overridden || replaced {
			continue
		}
		id := identifySetting(rulebook.SettingIneffective, h, set)
		id.Cause = "rejected"
		j.found.addOnce(id, h.State, func() evidence.Finding {
			f := pointAt(h, set)
			f.Message = fmt.Sprintf("%s is ignored: %s", h.Subject(set), set.Rejected)
			f.Hint = "Change the line or the file so that its program reads it, or remove the line if it is not needed."
			if h.Kind == evidence.UnitFiles {
				f.Hint = `Write it as Environment="NAME=value" under [Service], with each % doubled. systemd-analyze verify shows what is ignored.`
			}
			return f
		}).addVariables(set.Name)
	}
}

// isLastOfNode reports whether no later step read the node's settings.
func (j *judge) isLastOfNode(s *holders.State) bool {
	for at := range j.states {
		if at.node == s.Node && j.compareSteps(at.step, s.Step) > 0 {
			return false
		}
	}
	return true
}

// addMissingUnit reports a drop-in whose service was never installed. It is a warning,
// because installers often write one for each of several programs of which a node has one.
func (j *judge) addMissingUnit(h *holders.Holder) {
	set := h.Last(func(set *evidence.Setting) bool { return set.File == h.File })
	if set == nil {
		return
	}
	id := identifySetting(rulebook.SettingIneffective, h, set)
	id.Cause, id.Minor = "no-unit", true
	j.found.addOnce(id, h.State, func() evidence.Finding {
		f := pointAt(h, set)
		f.Message = fmt.Sprintf("%s has no effect: there is no %s on this node", h.Subject(set), h.Unit)
		f.Hint = "Name the drop-in's folder after the service that really runs the program. systemctl list-unit-files shows the names."
		return f
	})
}

// addOutdated reports a running service whose variables are not those of its files.
func (j *judge) addOutdated(s *holders.State, u holders.Unit) {
	names, h := u.Outdated, u.Files
	if h.Value(names[0]) == "" {
		h = u.Main
	}
	cause, why, hint := "not-restarted", "it was not restarted after they changed", "Restart the service whenever its proxy settings change."
	if slices.ContainsFunc(names, func(name string) bool { return u.Loaded.Value(name) != u.Files.Value(name) }) {
		cause, why = "not-reloaded", "systemd has not reloaded them"
		hint = "Run systemctl daemon-reload (daemon-reexec for DefaultEnvironment=), then restart the service."
	}
	id := evidence.Identity{Rule: rulebook.SettingIneffective, Actor: evidence.Actor{Unit: u.Service.Unit}, Cause: cause}
	j.found.addOnce(id, s, func() evidence.Finding {
		f := pointAt(h, h.Named(names[0]))
		f.Message = fmt.Sprintf("%s runs without the %s that its files give it: %s", id.Unit, phrase.List(names), why)
		if h == u.Main {
			f.Message = fmt.Sprintf("%s still runs with %s, which its files no longer give it: %s", id.Unit, phrase.List(names), why)
		}
		for _, name := range names {
			f.Detail = phrase.Join("\n", f.Detail, fmt.Sprintf("%s\n  files:   %s\n  process: %s", name, cmp.Or(u.Files.Value(name), "(not set)"), cmp.Or(u.Main.Value(name), "(not set)")))
			if set := u.Main.Named(name); set != nil && set.OtherPassword {
				f.Detail += "\n  The passwords differ."
			}
		}
		f.Hint = hint
		return f
	}).addVariables(names...)
}
