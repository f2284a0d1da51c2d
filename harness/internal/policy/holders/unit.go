package holders

import (
	"cmp"
	"path"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/known"
)

// Unit is a systemd service, with the three views of its environment. Any of the pointers may be nil.
type Unit struct {
	// Service is set if the service is running.
	Service *evidence.Service
	// Files is what its files say, Loaded what systemd has loaded, and Main what its main process has.
	Files, Loaded, Main *Holder
	// Outdated names the variables on which the running service differs from its files.
	Outdated []string
	// Stale lists the other settings that changed while the service was running.
	Stale []Stale

	// paths are its unit file and drop-ins, with or without proxy settings.
	paths []string
}

// UnitNamed returns a service by its full name. The result is empty if the state knows nothing of it.
func (s *State) UnitNamed(name string) Unit {
	if u := s.units[name]; u != nil {
		return *u
	}
	return Unit{}
}

// IsSession reports whether a unit comes and goes with logins.
func IsSession(unit string) bool {
	return strings.HasPrefix(unit, "user@") || strings.HasPrefix(unit, "user-runtime-dir@")
}

// UnitOfFile returns the service that a unit file or a drop-in belongs to, by the names that systemd requires of them. Otherwise it returns "".
func UnitOfFile(file string) string {
	for _, name := range []string{path.Base(file), strings.TrimSuffix(path.Base(path.Dir(file)), ".d")} {
		if strings.HasSuffix(name, ".service") {
			return name
		}
	}
	return ""
}

func (s *State) addToUnit(h *Holder) {
	if h.Unit == "" {
		return
	}
	if s.units[h.Unit] == nil {
		s.units[h.Unit] = &Unit{}
	}
	u := s.units[h.Unit]
	service := cmp.Or(u.Service, &evidence.Service{})
	switch {
	case h.Kind == evidence.UnitFiles:
		u.Files, h.Exe = h, cmp.Or(h.Exe, service.Exe)
	case h.Kind == evidence.UnitLoaded:
		u.Loaded, h.Exe = h, cmp.Or(h.Exe, service.Exe)
	case h.Kind == evidence.Running && u.Service != nil && h.PID == service.PID:
		u.Main = h
	}
}

// rememberStart notes which of a running service's variables its files gave it. If the files
// lose one later while the process keeps it, no wrapper script can have added it.
func (u *Unit) rememberStart(past *history) {
	for _, set := range u.Main.Effective() {
		key := assignment{u.Service.Unit + " " + u.Service.Invocation, set.Name, set.Value}
		if u.Files.Value(set.Name) == set.Value || u.Loaded.Value(set.Name) == set.Value {
			past.started[key] = true
		} else if !past.started[key] {
			delete(u.Main.origins, set)
		}
	}
}

// outdated lists the variables on which a service's files and its process disagree.
// One that only the process has counts if the files once gave it, or if no wrapper can have added it.
func (u *Unit) outdated() []string {
	if u.Service == nil || u.Service.Opaque || IsSession(u.Service.Unit) {
		return nil
	}
	var names []string
	for _, set := range u.Files.Effective() {
		if u.Main.Value(set.Name) != set.Value && !set.RunTime && !u.needsNoRestartFor(set.File) {
			names = include(names, set.Name)
		}
	}
	for _, set := range u.Main.Effective() {
		from, traced := u.Main.origins[set]
		if set.OtherPassword && !u.needsNoRestartFor(from.File) {
			names = include(names, set.Name)
		}
		if u.Files.Value(set.Name) == "" && (traced || u.Service.Unwrapped || u.Loaded.Value(set.Name) == set.Value) && !u.needsNoRestartFor(from.File) {
			names = include(names, set.Name)
		}
	}
	return names
}

// ConfiguresSystemd reports whether a file is systemd's own system.conf or one of its drop-ins, where DefaultEnvironment= is set.
func ConfiguresSystemd(file string) bool { return strings.Contains(file, "/systemd/system.conf") }

// needsNoRestartFor excuses the system's own services. Nobody restarts them for a DefaultEnvironment=.
func (u *Unit) needsNoRestartFor(file string) bool {
	return (file == "" || ConfiguresSystemd(file)) && known.OfUnit(u.Service.Unit).Kind == known.System
}
