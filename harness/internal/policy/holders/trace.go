package holders

import (
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
)

// history remembers a node's lines from step to step, since a process may outlive the line that it was started with.
type history struct {
	lines map[assignment]evidence.Place
	// started has the variables that each invocation of a service is known to have got from its files.
	started map[assignment]bool
	// first has what the files of each run of a service said when that run was first seen.
	first map[source]*Holder
}

func newHistory() *history {
	return &history{lines: map[assignment]evidence.Place{}, started: map[assignment]bool{}, first: map[source]*Holder{}}
}

// assignment is a value in a scope: a unit, an invocation, a pod or the login environment.
type assignment struct{ scope, name, value string }

const (
	loginScope = "login"
	// loginFile is the one file of variables that every login reads.
	loginFile = "/etc/environment"
)

// trace finds the line behind each setting that has no place of its own.
func (s *State) trace(past *history) {
	current := map[assignment]evidence.Place{}
	for _, h := range s.All {
		scopes := s.scopes(h)
		for _, set := range h.Effective() {
			if set.File == "" {
				h.inherit(set, scopes, current, past.lines)
				continue
			}
			for _, scope := range scopes {
				key := assignment{scope, set.Name, set.Value}
				if _, taken := current[key]; !taken || h.Kind == evidence.Login || set.File == loginFile {
					current[key], past.lines[key] = set.Place, set.Place
				}
			}
		}
	}
}

func (h *Holder) inherit(set *evidence.Setting, scopes []string, current, past map[assignment]evidence.Place) {
	for i, lines := range []map[assignment]evidence.Place{current, past} {
		for _, scope := range scopes {
			if place, ok := lines[assignment{scope, set.Name, set.Value}]; ok {
				if h.origins == nil {
					h.origins = map[*evidence.Setting]Origin{}
				}
				h.origins[set] = Origin{Place: place, Gone: i > 0}
				return
			}
		}
	}
}

// scopes lists where a holder's lines apply or, for a holder without lines, where its values may come from.
func (s *State) scopes(h *Holder) []string {
	switch {
	case h.Kind == evidence.Config, h.Kind == evidence.EnvFile && h.Exe != "":
		return nil
	case h.Kind == evidence.Manifest, h.Kind == evidence.Inline && h.Pod != "":
		return podScopes(h.Pod)[:1]
	case h.Pod != "":
		return podScopes(h.Pod)
	case h.Unit != "" && !IsSession(h.Unit):
		return []string{"unit " + h.Unit}
	case h.Kind == evidence.EnvFile || h.Kind == evidence.Login || h.Task != "" || s.hasLoginEnv(h):
		return []string{loginScope}
	}
	return nil
}

// podScopes lists a pod's name, and then the names that its manifest may give: Kubernetes appends the node's name,
// or a workload's suffixes. The namespace is left out, since a manifest may get it when it is applied.
func podScopes(pod string) []string {
	name := path.Base(pod)
	scopes := []string{"pod " + name}
	for at := strings.LastIndexByte(name, '-'); at > 0; at = strings.LastIndexByte(name[:at], '-') {
		scopes = append(scopes, "pod "+name[:at])
	}
	return scopes
}

// IsLogin reports whether the holder is what a login gets.
func (h *Holder) IsLogin() bool {
	return h.Kind == evidence.Login || h.Kind == evidence.EnvFile && h.File == loginFile
}

// hasLoginEnv reports whether a process has all that a login gets, and so probably came from one.
func (s *State) hasLoginEnv(process *Holder) bool {
	for _, h := range s.All {
		if h.IsProcess() {
			break
		}
		if !h.IsLogin() {
			continue
		}
		if sets := h.Effective(); len(sets) > 0 && !slices.ContainsFunc(sets, func(set *evidence.Setting) bool { return process.Env[set.Name] != set.Value }) {
			return true
		}
	}
	return false
}
