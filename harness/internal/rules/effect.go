package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// systemUnits start before any deployment and fetch nothing. Nobody restarts them for a DefaultEnvironment=.
var systemUnits = []string{"systemd-*", "dbus*", "ssh*", "*getty*", "user@*", "cron*", "polkit*", "rsyslog*"}

// judgeEffect is the rule setting-ineffective.
func (j *judge) judgeEffect(s *state, once sightings) {
	for _, h := range s.holders {
		for i := range h.Settings {
			set := &h.Settings[i]
			replaced := slices.ContainsFunc(h.Settings[i+1:], func(later evidence.Setting) bool { return later.Name == set.Name && later.Rejected == "" })
			if set.Rejected == "" || set.Overridden || replaced {
				continue
			}
			id := h.identify(rulebook.SettingIneffective, set)
			id.cause = "rejected"
			once.add(id, func() evidence.Finding {
				f := h.point(set, 0, len(set.Value))
				f.Message = fmt.Sprintf("%s is ignored: %s", h.subject(set), set.Rejected)
				f.Hint = "Write it in the syntax of the program that reads this file."
				if h.Kind == evidence.UnitFiles {
					f.Hint = `Write it as Environment="NAME=value" under [Service], with each % doubled. systemd-analyze verify shows what is ignored.`
				}
				return f
			})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.services)) {
		if service := s.services[name]; !service.Opaque && !isSession(name) {
			s.units[name].judge(service, once)
		}
	}
}

// differences lists the variables on which a service's files and its process disagree.
// One that only the process has counts if the files once gave it, or if no wrapper can have added it.
func (u *unit) differences(service evidence.Service) []string {
	var names []string
	for _, set := range u.files.effective() {
		if u.main.value(set.Name) != set.Value && !u.exempt(service, set.File) {
			names = include(names, set.Name)
		}
	}
	for _, set := range u.main.effective() {
		from, traced := u.main.origins[set]
		if u.files.value(set.Name) == "" && (traced || service.Unwrapped || u.loaded.value(set.Name) == set.Value) && !u.exempt(service, from.File) {
			names = include(names, set.Name)
		}
	}
	return names
}

func (u *unit) exempt(service evidence.Service, file string) bool {
	return (file == "" || strings.Contains(file, "/systemd/system.conf")) &&
		slices.ContainsFunc(systemUnits, func(pattern string) bool { return glob.Match(pattern, service.Unit) })
}

func (u *unit) judge(service evidence.Service, once sightings) {
	names := u.differences(service)
	if len(names) == 0 {
		return
	}
	u.ineffective = true
	h := u.files
	if h.value(names[0]) == "" {
		h = u.main
	}
	set := h.named(names[0])

	cause, why, hint := "not-restarted", "it was not restarted after they changed", "Restart the service whenever its proxy settings change."
	if slices.ContainsFunc(names, func(name string) bool { return u.loaded.value(name) != u.files.value(name) }) {
		cause, why = "not-reloaded", "systemd has not reloaded them"
		hint = "Run systemctl daemon-reload (daemon-reexec for DefaultEnvironment=), then restart the service."
	}
	id := identity{rule: rulebook.SettingIneffective, actor: evidence.Actor{Unit: service.Unit}, cause: cause}
	once.add(id, func() evidence.Finding {
		f := h.point(set, 0, len(set.Value))
		f.Message = fmt.Sprintf("%s runs without the %s that its files give it: %s", service.Unit, phrase.List(names), why)
		if h == u.main {
			f.Message = fmt.Sprintf("%s still runs with %s, which its files no longer give it: %s", service.Unit, phrase.List(names), why)
		}
		for _, name := range names {
			f.Detail = phrase.Join("\n", f.Detail, fmt.Sprintf("%s\n  files:   %s\n  process: %s", name, cmp.Or(u.files.value(name), "(not set)"), cmp.Or(u.main.value(name), "(not set)")))
		}
		f.Hint = hint
		return f
	})
}
