package settings

import (
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
)

// addIdle records a stopped service that has no proxy settings of its own, if it would inherit some at its next start.
// Its files may look clean, and a service that keeps failing is hardly ever caught running.
func (r *reader) addIdle(s service, base, init []evidence.Setting) {
	if s.unit.masked || !s.unit.installed || !hasValue(base) && !hasValue(s.settings) {
		return
	}
	settings := onlyInForce(r.environmentOf(s.unit, base, init))
	if !hasValue(settings) {
		return
	}
	at := slices.IndexFunc(r.snapshot.Idle, func(idle evidence.IdleServices) bool { return slices.Equal(idle.Settings, settings) })
	if at < 0 {
		at, r.snapshot.Idle = len(r.snapshot.Idle), append(r.snapshot.Idle, evidence.IdleServices{Settings: settings})
	}
	actor := r.programOf(s.unit)
	actor.Unit = s.name.String()
	r.snapshot.Idle[at].Services = append(r.snapshot.Idle[at].Services, actor)
}

// inheritedByAll merges what system.conf says with what the running manager has, since either can reach a service.
func inheritedByAll(defaults, manager []evidence.Setting) []evidence.Setting {
	all := slices.Clone(defaults)
	for _, setting := range manager {
		if sourceOf(setting, defaults) == nil {
			all = append(all, setting)
		}
	}
	return all
}
