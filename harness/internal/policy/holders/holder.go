// Package holders works out who holds which proxy settings on a node: it traces each process's variables to the
// lines that set them, groups the views of each service, and finds the component of each holder.
//
// It judges nothing, and nothing in it changes after Read. The rules, the matchers and the reports all use it,
// so they agree on what a node holds.
package holders

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Holder is a file, a service or a process with proxy settings, together with what follows from the rest of its snapshot.
type Holder struct {
	evidence.Holder
	State *State
	// Component is nil if none matches.
	Component *scenario.Component
	// Env has the settings that are read, as variables. Empty ones are included, since some clients stop at those.
	Env map[string]string

	origins map[*evidence.Setting]Origin
}

// Origin is the line from which a process inherited a value.
type Origin struct {
	evidence.Place
	// Gone marks a line that only an earlier snapshot had.
	Gone bool
}

func newHolder(source evidence.Holder, s *State) *Holder {
	h := &Holder{Holder: source, State: s, Env: map[string]string{}}
	for _, set := range h.Settings {
		if !set.IsRead() || set.Scope != "" || set.Meaning == evidence.AnyVariables {
			continue
		}
		if h.Kind == evidence.Config {
			// A program's own option has no letter case to get wrong.
			name := string(set.Meaning) + "_proxy"
			h.Env[name], h.Env[strings.ToUpper(name)] = set.Value, set.Value
		} else {
			h.Env[set.Name] = set.Value
		}
	}
	return h
}

// belongTo gives the holder its component, and that component's client. A configuration file of a known format keeps its own.
func (h *Holder) belongTo(c *scenario.Component) {
	if h.Component = c; c != nil && c.Client != "" && (h.Kind != evidence.Config || h.Client == "") {
		h.Client = c.Client
	}
}

// IsProxyURL reports whether a setting's value is meant to be a proxy's URL.
func IsProxyURL(set *evidence.Setting) bool {
	return set.Meaning == evidence.HTTPProxy || set.Meaning == evidence.HTTPSProxy || set.Meaning == evidence.FTPProxy || set.Meaning == evidence.AllProxy
}

// NamesProxy reports whether a setting names a proxy, by its URL or by its host.
func NamesProxy(set *evidence.Setting) bool {
	return IsProxyURL(set) || set.Meaning == evidence.ProxyHost
}

// IsNoProxy reports whether a setting lists hosts that are to be reached directly.
func IsNoProxy(set *evidence.Setting) bool { return set.Meaning == evidence.NoProxy }

// Effective lists the settings that are in effect. A nil holder has none.
func (h *Holder) Effective() []*evidence.Setting {
	if h == nil {
		return nil
	}
	var sets []*evidence.Setting
	for i := range h.Settings {
		if h.Settings[i].InEffect() && h.Settings[i].Meaning != evidence.AnyVariables {
			sets = append(sets, &h.Settings[i])
		}
	}
	return sets
}

// Unknown lists the settings whose values are known only when the holder's program starts,
// and the sources of variables that could not be read.
func (h *Holder) Unknown() []*evidence.Setting {
	var sets []*evidence.Setting
	for i := range h.Settings {
		if set := &h.Settings[i]; set.IsRead() && (set.RunTime || set.Meaning == evidence.AnyVariables) {
			sets = append(sets, set)
		}
	}
	return sets
}

// Last returns the last setting in effect that matches, or nil.
func (h *Holder) Last(matches func(*evidence.Setting) bool) *evidence.Setting {
	for _, set := range slices.Backward(h.Effective()) {
		if matches(set) {
			return set
		}
	}
	return nil
}

// Named returns the setting in effect that has this name, or nil.
func (h *Holder) Named(name string) *evidence.Setting {
	return h.Last(func(set *evidence.Setting) bool { return set.Name == name })
}

// Value is a variable's value. A nil holder has none.
func (h *Holder) Value(name string) string {
	if h == nil {
		return ""
	}
	return h.Env[name]
}

// Names lists the names of the settings in effect, each once.
func (h *Holder) Names() []string {
	var names []string
	for _, set := range h.Effective() {
		names = include(names, set.Name)
	}
	return names
}

// FirstProxy returns the first setting in effect that names a proxy, or nil.
func (h *Holder) FirstProxy() *evidence.Setting {
	for _, set := range h.Effective() {
		if NamesProxy(set) {
			return set
		}
	}
	return nil
}

// OwnNoProxy returns the option of a configuration file that serves as its no_proxy, or nil.
func (h *Holder) OwnNoProxy() *evidence.Setting {
	return h.Last(func(set *evidence.Setting) bool { return IsNoProxy(set) && set.Scope == "" })
}

// IsProcess reports whether the holder is a process, running or not.
func (h *Holder) IsProcess() bool { return h.Kind == evidence.Running || h.Kind == evidence.Seen }

// IsService reports whether the holder is a systemd service or a container of a manifest.
func (h *Holder) IsService() bool {
	return h.Kind == evidence.Manifest || h.Unit != "" && !IsSession(h.Unit) && h.Kind != evidence.Seen
}

// IsMainProcess reports whether the holder is the main process of a service.
func (h *Holder) IsMainProcess() bool { return h.State.UnitNamed(h.Unit).Main == h }

// Forbidden reports whether the holder's component must have no proxy setting.
func (h *Holder) Forbidden() bool {
	return h.Component != nil && h.Component.Proxy == scenario.Forbidden
}

// ComponentName is empty if no component matches the holder.
func (h *Holder) ComponentName() string {
	if h.Component == nil {
		return ""
	}
	return h.Component.Name
}

// OriginOf returns the line from which the holder inherited a setting, if that is known.
func (h *Holder) OriginOf(set *evidence.Setting) (Origin, bool) {
	origin, known := h.origins[set]
	return origin, known
}

// PlaceOf is the line that a setting comes from. It is empty if none is known.
func (h *Holder) PlaceOf(set *evidence.Setting) evidence.Place {
	if set.File != "" {
		return set.Place
	}
	if from, ok := h.origins[set]; ok {
		return from.Place
	}
	if h.IsProcess() || h.Kind == evidence.UnitLoaded {
		return evidence.Place{}
	}
	return evidence.Place{File: h.File}
}

// Files lists the files by which a component may match the holder. A service's process shares the files of its unit.
func (h *Holder) Files() []string {
	if h == nil {
		return nil
	}
	files := include(nil, h.File)
	if h.Pod != "" {
		for _, set := range h.Effective() {
			files = include(files, h.PlaceOf(set).File)
		}
	}
	for _, source := range []*Holder{h, h.State.UnitNamed(h.Unit).Files} {
		if source == nil {
			continue
		}
		files = include(files, source.File)
		for _, set := range source.Settings {
			files = include(files, set.File)
		}
	}
	for _, file := range h.State.UnitNamed(h.Unit).paths {
		files = include(files, file)
	}
	return files
}

// Who names the holder in a sentence.
func (h *Holder) Who() string {
	switch {
	case (h.Kind == evidence.Manifest || h.Kind == evidence.Inline) && h.Name != "":
		return "container " + h.Name + " of " + path.Base(h.File)
	case h.Kind == evidence.Login:
		return "a login shell"
	case h.Unit != "" && !h.IsProcess():
		return h.Unit
	case h.IsProcess(), h.Kind == evidence.Inline && h.File == "":
		return component.Name(h.Actor)
	}
	return h.File
}

// Subject names a setting in a sentence: by its file if that is known, and otherwise by its holder.
func (h *Holder) Subject(set *evidence.Setting) string {
	if file := h.PlaceOf(set).File; file != "" {
		return set.Name + " in " + file
	}
	return set.Name + " of " + h.Who()
}

// DecidesRoutes reports whether this is the holder to ask which hosts a program reaches directly. One value often
// shows in several holders, such as a drop-in, what systemd loaded and the service's process; only one of them decides.
func (h *Holder) DecidesRoutes() bool {
	u := h.State.UnitNamed(h.Unit)
	switch {
	case h.Kind == evidence.Config:
		// Most configuration files, apt.conf and dnf.conf among them, have no place for a no_proxy.
		return h.OwnNoProxy() != nil || h.TakesNoProxy
	case h.Kind == evidence.UnitLoaded, h.Kind == evidence.Inline:
		return false
	case h.Kind == evidence.UnitFiles:
		// The process normally decides, since a wrapper may have added to what the files say.
		return u.Main == nil || len(u.Outdated) > 0
	case !h.IsProcess():
		return true
	case len(u.Outdated) > 0:
		return false
	case h == u.Main && !IsSession(h.Unit):
		return true
	case u.Main != nil && (h.Kind == evidence.Seen || maps.Equal(h.Env, u.Main.Env)):
		return false
	case h.Kind == evidence.Seen && h.Last(IsNoProxy) == nil:
		// The process was given a proxy for one job. If that job was internal, the traffic shows it.
		return false
	}
	// If a process inherited all its values, the file that set them decides.
	return slices.ContainsFunc(h.Effective(), func(set *evidence.Setting) bool { return h.PlaceOf(set).File == "" })
}

// include adds an item to a set, unless it is empty or already there.
func include(set []string, item string) []string {
	if item == "" || slices.Contains(set, item) {
		return set
	}
	return append(set, item)
}
