package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
	"github.com/proxygate/proxygate/harness/scenario"
)

// holder is a holder of settings, and what the rules have learnt about it.
type holder struct {
	evidence.Holder
	state     *state
	component *scenario.Component
	// env is the effective settings as variables, empty ones included: some clients stop at those.
	env map[string]string
	// origins has the line that a setting with no place of its own was inherited from.
	origins map[*evidence.Setting]origin
	// malformed and invalidURL are set once a value has been reported, so that other rules hold back.
	malformed, invalidURL bool
}

// holderID finds a flow's holder.
type holderID struct {
	stepNode
	id string
}

// origin is the line that gave a process its value.
type origin struct {
	evidence.Place
	// gone marks a line that only an earlier snapshot had.
	gone bool
}

func newHolder(source evidence.Holder, s *state) *holder {
	h := &holder{Holder: source, state: s, env: map[string]string{}}
	for _, set := range h.Settings {
		if set.Overridden || set.Rejected != "" || set.Scope != "" {
			continue
		}
		if h.Kind == evidence.Config {
			// A program's own option has no letter case to get wrong.
			name := string(set.Meaning) + "_proxy"
			h.env[name], h.env[strings.ToUpper(name)] = set.Value, set.Value
		} else {
			h.env[set.Name] = set.Value
		}
	}
	return h
}

func isEffective(set *evidence.Setting) bool {
	return set.Value != "" && !set.Overridden && set.Rejected == ""
}

func isProxyURL(meaning evidence.Meaning) bool {
	return meaning == evidence.HTTPProxy || meaning == evidence.HTTPSProxy || meaning == evidence.FTPProxy || meaning == evidence.AllProxy
}

// effective lists the settings that the reader gets. An empty value is no setting.
func (h *holder) effective() []*evidence.Setting {
	if h == nil {
		return nil
	}
	var sets []*evidence.Setting
	for i := range h.Settings {
		if isEffective(&h.Settings[i]) {
			sets = append(sets, &h.Settings[i])
		}
	}
	return sets
}

func (h *holder) last(matches func(*evidence.Setting) bool) *evidence.Setting {
	for _, set := range slices.Backward(h.effective()) {
		if matches(set) {
			return set
		}
	}
	return nil
}

func (h *holder) named(name string) *evidence.Setting {
	return h.last(func(set *evidence.Setting) bool { return set.Name == name })
}

// value is a variable's value; a nil holder has none.
func (h *holder) value(name string) string {
	if h == nil {
		return ""
	}
	return h.env[name]
}

func (h *holder) names() []string {
	var names []string
	for _, set := range h.effective() {
		names = include(names, set.Name)
	}
	return names
}

// firstProxy is the first setting that names a proxy, or nil.
func (h *holder) firstProxy() *evidence.Setting {
	for _, set := range h.effective() {
		if isProxyURL(set.Meaning) || set.Meaning == evidence.ProxyHost {
			return set
		}
	}
	return nil
}

// noProxy is the no_proxy that the holder's program reads, or nil.
func (h *holder) noProxy() *evidence.Setting {
	if h.Kind == evidence.Config {
		return h.last(func(set *evidence.Setting) bool { return set.Meaning == evidence.NoProxy && set.Scope == "" })
	}
	name, _ := noproxy.Variable(h.client(), h.env, "no")
	return h.named(name)
}

func (h *holder) client() noproxy.Client { return noproxy.Client(h.Client) }

// reading says by whose rules the holder's no_proxy is judged.
func (h *holder) reading() string {
	switch {
	case h.client() == noproxy.Go:
		return "as Go reads it"
	case h.client().Known():
		return "as " + h.Client + " reads it"
	}
	return "for any known client (how this program reads it is not known)"
}

func (h *holder) isProcess() bool { return h.Kind == evidence.Running || h.Kind == evidence.Seen }

func (h *holder) forbidden() bool {
	return h.component != nil && h.component.Proxy == scenario.Forbidden
}

func (h *holder) componentName() string {
	if h.component == nil {
		return ""
	}
	return h.component.Name
}

// place is the line that a setting comes from. It is empty if none is known.
func (h *holder) place(set *evidence.Setting) evidence.Place {
	if set.File != "" {
		return set.Place
	}
	if from, ok := h.origins[set]; ok {
		return from.Place
	}
	if h.isProcess() || h.Kind == evidence.UnitLoaded {
		return evidence.Place{}
	}
	return evidence.Place{File: h.File}
}

// who names the holder in a sentence.
func (h *holder) who() string {
	switch {
	case h.Kind == evidence.Manifest && h.Name != "":
		return "container " + h.Name + " of " + path.Base(h.File)
	case h.Kind == evidence.Login:
		return "a login shell"
	case h.Unit != "" && !h.isProcess():
		return h.Unit
	case h.isProcess():
		return component.Name(h.Actor)
	}
	return h.File
}

// subject names where a setting stands: its file if that is known, or else its holder.
func (h *holder) subject(set *evidence.Setting) string {
	if file := h.place(set).File; file != "" {
		return set.Name + " in " + file
	}
	return set.Name + " of " + h.who()
}

// point starts a finding that shows a setting, with value[start:end] marked.
func (h *holder) point(set *evidence.Setting, start, end int) evidence.Finding {
	f := evidence.Finding{Actor: component.Stable(h.Actor), Component: h.componentName(), Place: h.place(set)}
	f.Text = cmp.Or(f.Text, set.Name+"="+set.Value)
	// One line often assigns the same value to several names.
	from := max(strings.Index(f.Text, set.Name), 0)
	if at := strings.Index(f.Text[from:], set.Value); at >= 0 && set.Value != "" {
		f.Mark = [2]int{from + at + start, from + at + end}
	} else if at := strings.Index(f.Text[from:], set.Value[start:end]); at >= 0 && end-start > 1 {
		f.Mark = [2]int{from + at, from + at + end - start}
	} else {
		// The line spells the value with escapes or variables.
		f.Mark = [2]int{from, len(f.Text)}
	}
	return f
}

// identify is the identity of a finding about a value: its file or, if there is none,
// its program. A task is left out, since one play's environment reaches many.
func (h *holder) identify(rule string, set *evidence.Setting) identity {
	id := identity{rule: rule, file: h.place(set).File}
	switch {
	case id.file != "":
	case h.Unit != "":
		id.actor.Unit = h.Unit
	default:
		id.actor = component.Stable(h.Actor)
		id.actor.Task, id.actor.Role = "", ""
	}
	return id
}
