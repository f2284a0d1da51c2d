package holders

import (
	"maps"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
)

// Stale is a running service that has not been restarted since its proxy settings changed. It is for
// settings that its process does not show: those of its own configuration file, or of an opaque service's unit.
type Stale struct {
	// Now is what the files say, and First what they said when this run of the service was first seen. Either may be nil.
	Now, First *Holder
	// Certain is set if two snapshots show the change. Otherwise it is only known that the file is newer than the process.
	Certain bool
}

// source is one kind of file that one run of a service was started with.
type source struct {
	unit, invocation string
	kind             evidence.HolderKind
}

func (s *State) stale(u *Unit, past *history) []Stale {
	if u.Service == nil || IsSession(u.Service.Unit) {
		return nil
	}
	var found []Stale
	for _, kind := range []evidence.HolderKind{evidence.Config, evidence.UnitFiles} {
		var now *Holder
		if at := slices.IndexFunc(s.All, func(h *Holder) bool { return h.Kind == kind && h.Unit == u.Service.Unit && len(h.Effective()) > 0 }); at >= 0 {
			now = s.All[at]
		}
		key := source{u.Service.Unit, u.Service.Invocation, kind}
		first, seen := past.first[key]
		if !seen {
			first, past.first[key] = now, now
		}
		values := u.valuesThatNeedRestart(now)
		// If the file was already newer than the process, what the process started with was never seen.
		unsure := first != nil && first.ChangedSinceStart
		switch {
		case kind == evidence.UnitFiles && !u.Service.Opaque:
			// The process itself shows what it has. See Unit.Outdated.
		case len(values) > 0 && u.mainHas(now):
		case now == nil && (unsure || first != nil && s.couldNotRead(first.File)):
		case !maps.Equal(values, u.valuesThatNeedRestart(first)):
			found = append(found, Stale{Now: now, First: first, Certain: true})
		case unsure && len(values) > 0:
			found = append(found, Stale{Now: now, First: first})
		}
	}
	return found
}

func (u *Unit) valuesThatNeedRestart(h *Holder) map[string]string {
	values := map[string]string{}
	for _, set := range h.Effective() {
		if !u.needsNoRestartFor(h.PlaceOf(set).File) {
			values[set.Name] = set.Value
		}
	}
	return values
}

// mainHas reports whether the service's process has a variable for each of a holder's settings, with the same value.
func (u *Unit) mainHas(h *Holder) bool {
	return !slices.ContainsFunc(h.Effective(), func(set *evidence.Setting) bool {
		return u.Main.Last(func(own *evidence.Setting) bool { return own.Meaning == set.Meaning && own.Value == set.Value }) == nil
	})
}

func (s *State) couldNotRead(file string) bool {
	return slices.ContainsFunc(s.Unread, func(unread evidence.Unread) bool { return unread.File == file })
}
