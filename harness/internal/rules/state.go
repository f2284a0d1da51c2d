package rules

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
)

// state is a node's settings after a step, with each process's values traced to their files.
type state struct {
	evidence.Snapshot
	at stepNode
	// holders has files before processes, so that a finding is described by its file.
	holders  []*holder
	units    map[string]*unit
	services map[string]evidence.Service
	// compared are the services whose no_proxy is sound, and so worth comparing with others'.
	compared []*holder
}

// unit is the three views of a service's environment. Any may be nil.
type unit struct {
	files, loaded, main *holder
	// ineffective is set if they disagree.
	ineffective bool
}

// history remembers a node's lines from step to step: a process may outlive the line that it was started with.
type history struct {
	lines map[assignment]evidence.Place
	// started has the variables that each invocation of a service is known to have got from its files.
	started map[assignment]bool
}

// assignment is a value in a scope: a unit, an invocation, a pod or the login environment.
type assignment struct{ scope, name, value string }

const loginScope = "login"

func newHistory() *history {
	return &history{lines: map[assignment]evidence.Place{}, started: map[assignment]bool{}}
}

var kindOrder = []evidence.HolderKind{
	evidence.UnitFiles, evidence.Manifest, evidence.Config, evidence.EnvFile, evidence.Login,
	evidence.UnitLoaded, evidence.Running, evidence.Seen,
}

// readSnapshots returns the states in the order of steps and nodes.
func (j *judge) readSnapshots() []*state {
	var snapshots []evidence.Snapshot
	read(j, "snapshot", j.Snapshots, j.Run.Snapshots, func(snapshot *evidence.Snapshot) error {
		if snapshot.Node == "" {
			return errors.New("one names no node")
		}
		snapshots = append(snapshots, *snapshot)
		return nil
	})
	slices.SortStableFunc(snapshots, func(a, b evidence.Snapshot) int {
		return j.compare(stepNode{a.Step, a.Node}, stepNode{b.Step, b.Node})
	})
	var states []*state
	past := map[string]*history{}
	for _, snapshot := range snapshots {
		if past[snapshot.Node] == nil {
			past[snapshot.Node] = newHistory()
		}
		s := j.newState(snapshot, past[snapshot.Node])
		states, j.states[s.at] = append(states, s), s
	}
	return states
}

func (j *judge) newState(snapshot evidence.Snapshot, past *history) *state {
	s := &state{Snapshot: snapshot, at: stepNode{snapshot.Step, snapshot.Node}, units: map[string]*unit{}, services: map[string]evidence.Service{}}
	for _, service := range snapshot.Services {
		s.services[service.Unit], s.units[service.Unit] = service, &unit{}
	}
	for _, source := range snapshot.Holders {
		h := newHolder(source, s)
		s.holders = append(s.holders, h)
		s.attach(h)
		if h.ID != "" {
			j.holders[holderID{s.at, h.ID}], j.holders[holderID{stepNode{node: s.Node}, h.ID}] = h, h
		}
	}
	slices.SortStableFunc(s.holders, func(a, b *holder) int {
		x, y := component.Stable(a.Actor), component.Stable(b.Actor)
		return cmp.Or(cmp.Compare(slices.Index(kindOrder, a.Kind), slices.Index(kindOrder, b.Kind)),
			slices.Compare([]string{a.File, x.Unit, x.Pod, x.Exe, x.Script, x.Task}, []string{b.File, y.Unit, y.Pod, y.Exe, y.Script, y.Task}))
	})
	s.trace(past)
	for _, h := range s.holders {
		h.component = component.Of(j.Scenario.Components, s.Node, h.Actor, s.filesOf(h))
	}
	s.remember(past)
	return s
}

// attach files a holder under its unit.
func (s *state) attach(h *holder) {
	if h.Unit == "" {
		return
	}
	if s.units[h.Unit] == nil {
		s.units[h.Unit] = &unit{}
	}
	u := s.units[h.Unit]
	service, running := s.services[h.Unit]
	switch {
	case h.Kind == evidence.UnitFiles:
		u.files, h.Exe = h, cmp.Or(h.Exe, service.Exe)
	case h.Kind == evidence.UnitLoaded:
		u.loaded, h.Exe = h, cmp.Or(h.Exe, service.Exe)
	case h.Kind == evidence.Running && running && h.PID == service.PID:
		u.main = h
	}
}

// scopes lists where a holder's lines apply or, for one without lines, where they may come from.
func (s *state) scopes(h *holder) []string {
	switch {
	case h.Kind == evidence.Config, h.Kind == evidence.EnvFile && h.Exe != "":
		return nil
	case h.Kind == evidence.Manifest:
		return podScopes(h.Pod)[:1]
	case h.Pod != "":
		return podScopes(h.Pod)
	case h.Unit != "" && !isSession(h.Unit):
		return []string{"unit " + h.Unit}
	case h.Kind == evidence.EnvFile || h.Kind == evidence.Login || h.Task != "" || s.hasLoginEnv(h):
		return []string{loginScope}
	}
	return nil
}

// podScopes lists a pod's name, and then those that its manifest may give: Kubernetes appends the node's name,
// or a workload's suffixes. The namespace is left out, since a manifest may get it when it is applied.
func podScopes(pod string) []string {
	name := path.Base(pod)
	scopes := []string{"pod " + name}
	for at := strings.LastIndexByte(name, '-'); at > 0; at = strings.LastIndexByte(name[:at], '-') {
		scopes = append(scopes, "pod "+name[:at])
	}
	return scopes
}

// isSession reports whether a unit comes and goes with logins.
func isSession(unit string) bool {
	return strings.HasPrefix(unit, "user@") || strings.HasPrefix(unit, "user-runtime-dir@")
}

// hasLoginEnv reports whether a process has all that a login gets, and so probably came from one.
func (s *state) hasLoginEnv(process *holder) bool {
	for _, h := range s.holders {
		if h.Kind == evidence.Login || h.Kind == evidence.EnvFile && h.File == "/etc/environment" {
			sets := h.effective()
			if len(sets) > 0 && !slices.ContainsFunc(sets, func(set *evidence.Setting) bool { return process.env[set.Name] != set.Value }) {
				return true
			}
		}
		if h.isProcess() {
			break
		}
	}
	return false
}

// trace finds the line behind each setting that has no place of its own.
func (s *state) trace(past *history) {
	current := map[assignment]evidence.Place{}
	for _, h := range s.holders {
		scopes := s.scopes(h)
		for _, set := range h.effective() {
			if set.File == "" {
				h.inherit(set, scopes, current, past.lines)
				continue
			}
			for _, scope := range scopes {
				key := assignment{scope, set.Name, set.Value}
				// Of several files of variables, a login reads only /etc/environment for certain.
				if _, taken := current[key]; !taken || h.Kind == evidence.Login || set.File == "/etc/environment" {
					current[key], past.lines[key] = set.Place, set.Place
				}
			}
		}
	}
}

func (h *holder) inherit(set *evidence.Setting, scopes []string, current, past map[assignment]evidence.Place) {
	for i, lines := range []map[assignment]evidence.Place{current, past} {
		for _, scope := range scopes {
			if place, ok := lines[assignment{scope, set.Name, set.Value}]; ok {
				if h.origins == nil {
					h.origins = map[*evidence.Setting]origin{}
				}
				h.origins[set] = origin{Place: place, gone: i > 0}
				return
			}
		}
	}
}

// remember notes which of each running service's variables its files gave it. If the
// files lose one later while the process keeps it, no wrapper script can have added it.
func (s *state) remember(past *history) {
	for name, u := range s.units {
		for _, set := range u.main.effective() {
			key := assignment{name + " " + s.services[name].Invocation, set.Name, set.Value}
			if u.files.value(set.Name) == set.Value || u.loaded.value(set.Name) == set.Value {
				past.started[key] = true
			} else if !past.started[key] {
				delete(u.main.origins, set)
			}
		}
	}
}

// filesOf lists the files by which a component may match a holder. A service's process shares its unit's.
func (s *state) filesOf(h *holder) []string {
	files := include(nil, h.File)
	if h.Pod != "" {
		for _, set := range h.effective() {
			files = include(files, h.place(set).File)
		}
	}
	sources := []*holder{h}
	if u := s.units[h.Unit]; u != nil && u.files != nil {
		sources = append(sources, u.files)
	}
	for _, source := range sources {
		files = include(files, source.File)
		for _, set := range source.Settings {
			files = include(files, set.File)
		}
	}
	return files
}
