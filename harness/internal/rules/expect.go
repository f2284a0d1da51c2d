package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/scenario"
)

// onDemand are services that start when they are asked something and soon stop again.
var onDemand = []string{"systemd-hostnamed.service", "systemd-timedated.service", "systemd-localed.service", "packagekit.service"}

// judgeExpectations holds a node to what a step promised.
func (j *judge) judgeExpectations(step *step, after *state) {
	if !slices.ContainsFunc(step.nodes, func(node evidence.Node) bool { return node.Name == after.Node }) {
		return
	}
	boot := j.states[stepNode{node: after.Node}]
	// A step that did not finish cannot be blamed for what it had yet to remove.
	if step.Expect.Settings == scenario.Absent && (step.Outcome == evidence.Succeeded || step.Outcome == evidence.Stopped) {
		j.judgeAbsent(boot, after)
	} else if step.Expect.Settings == scenario.Absent && j.counts(rulebook.SettingDrift) {
		j.unreached = include(j.unreached, fmt.Sprintf("step %q did not finish, so its expect.settings was not judged", step.Name))
	}
	if step.Expect.Settings != scenario.Unchanged && step.Expect.Restarts != scenario.NoRestarts {
		return
	}

	before := j.states[stepNode{step.before, after.Node}]
	if !slices.ContainsFunc(j.step(step.before).nodes, func(node evidence.Node) bool { return node.Name == after.Node }) {
		if step.before != "" {
			// Setting up a node that joins changes and restarts things on it. The promise is to the nodes that were there.
			return
		}
		before = boot
	}
	switch {
	case step.beforeLost:
		j.gap("step %q ran again after step %q, whose expectations need the settings from before: run that again too", step.before, step.Name)
		return
	case before == nil:
		j.gap("the settings of %s were not read before step %q, so its expectations cannot be judged", after.Node, step.Name)
		return
	}
	if step.Expect.Settings == scenario.Unchanged {
		j.judgeUnchanged(before, after)
	}
	if step.Expect.Restarts == scenario.NoRestarts {
		j.judgeRestarts(before, after)
	}
}

// held is a setting as a step's expectations see it.
type held struct {
	*holder
	set *evidence.Setting
	// text is the setting as a line of a diff.
	text string
}

// owner is the file, or else the program, that holds a setting.
func (h held) owner() string { return cmp.Or(h.set.File, h.who()) }

// lasting lists a state's settings by owner, each once. It leaves out a process that merely
// has what a file says, since processes come and go, unless it is the main process of one of mains.
func (s *state) lasting(mains func(unit string) bool) map[string][]held {
	type line struct {
		owner, text string
		number      int
	}
	owners, index := map[string][]held{}, map[line]int{}
	for _, h := range s.holders {
		if h.Kind == evidence.Seen || h.Kind == evidence.UnitLoaded || h.isProcess() && isSession(h.Unit) {
			continue
		}
		isMain := h.Unit != "" && s.units[h.Unit].main == h
		for i := range h.Settings {
			set := &h.Settings[i]
			from, traced := h.origins[set]
			if set.Value == "" || traced && !from.gone && (!isMain || !mains(h.Unit)) {
				continue
			}
			entry := held{h, set, diffLine(h, set)}
			key := line{entry.owner(), entry.text, set.Line}
			if !isEffective(set) {
				entry.text += " (no effect)"
			}
			// A line that several units share has effect if it has in one.
			if at, seen := index[key]; !seen {
				index[key], owners[key.owner] = len(owners[key.owner]), append(owners[key.owner], entry)
			} else if isEffective(set) && !isEffective(owners[key.owner][at].set) {
				owners[key.owner][at] = entry
			}
		}
	}
	return owners
}

// without removes from a one setting for each that b has.
func without(a, b []held) []held {
	counts := map[string]int{}
	for _, entry := range b {
		counts[entry.text]++
	}
	return slices.DeleteFunc(slices.Clone(a), func(entry held) bool {
		counts[entry.text]--
		return counts[entry.text] >= 0
	})
}

func (j *judge) judgeUnchanged(before, after *state) {
	ranThroughout := func(unit string) bool {
		was, ok := before.services[unit]
		is, still := after.services[unit]
		return ok && still && !was.Opaque && !is.Opaque
	}
	old, current := before.lasting(ranThroughout), after.lasting(ranThroughout)
	owners := slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(current)))
	slices.Sort(owners)
	owners = slices.Compact(owners)

	changed := func(owner string) bool {
		return len(without(old[owner], current[owner]))+len(without(current[owner], old[owner])) > 0
	}
	for _, owner := range owners {
		removed, added := without(old[owner], current[owner]), without(current[owner], old[owner])
		all := slices.Concat(added, removed)
		// A process that follows its files' change is the same drift.
		if !slices.ContainsFunc(all, func(entry held) bool {
			return entry.set.File != "" || !slices.ContainsFunc(slices.Concat(before.filesOfUnit(entry.Unit), after.filesOfUnit(entry.Unit),
				[]string{entry.place(entry.set).File}), changed)
		}) {
			continue
		}
		j.addDrift(after, scenario.Unchanged, all[0], func(f *evidence.Finding) {
			f.Message = fmt.Sprintf("step %q changed the proxy settings of %s, but expects them unchanged", after.Step, owner)
			f.Detail = phrase.Join("\n", prefixed("- ", removed), prefixed("+ ", added), entryChange(removed, added))
			f.Hint = "Make the step write what is already there: the same entries, in the same order, once."
		})
	}
}

func (s *state) filesOfUnit(name string) []string {
	if u := s.units[name]; u != nil && u.files != nil {
		return s.filesOf(u.files)
	}
	return nil
}

func (j *judge) judgeAbsent(boot, after *state) {
	never := func(string) bool { return false }
	var original map[string][]held
	if boot != nil {
		original = boot.lasting(never)
	}
	current := after.lasting(never)
	for _, owner := range slices.Sorted(maps.Keys(current)) {
		left := slices.DeleteFunc(without(current[owner], original[owner]), func(entry held) bool { return entry.set.Overridden })
		if len(left) == 0 {
			continue
		}
		j.addDrift(after, scenario.Absent, left[0], func(f *evidence.Finding) {
			f.Message = fmt.Sprintf("%s still has proxy settings after step %q, which expects none", owner, after.Step)
			f.Detail = prefixed("", left)
			f.Hint = "Remove the settings when there is no proxy, rather than skipping the task that writes them, and restart what read them."
		})
	}
}

func (j *judge) addDrift(s *state, broken scenario.SettingsExpectation, first held, describe func(*evidence.Finding)) {
	id := identity{rule: rulebook.SettingDrift, cause: string(broken), apart: s.Step + "\n" + first.owner()}
	j.found.add(id, s.at, func() evidence.Finding {
		f := first.point(first.set, 0, len(first.set.Value))
		describe(&f)
		return f
	})
}

func prefixed(prefix string, entries []held) string {
	var texts []string
	for _, entry := range entries {
		texts = append(texts, prefix+entry.text)
	}
	return phrase.Join("\n", texts...)
}

// entryChange spells out how a no_proxy changed, since two long lists are hard to compare by eye.
func entryChange(removed, added []held) string {
	for _, is := range added {
		for _, was := range removed {
			if is.set.Meaning == evidence.NoProxy && is.set.Name == was.set.Name && is.set.Value != was.set.Value {
				old, current := entrySet(was.set.Value), entrySet(is.set.Value)
				return cmp.Or(phrase.Join("\n", surplus(is.set.Name+" lost", old, current), surplus(is.set.Name+" gained", current, old)),
					is.set.Name+" has the same entries, in another order or spelling.")
			}
		}
	}
	return ""
}

func (j *judge) judgeRestarts(before, after *state) {
	for _, service := range after.Services {
		was, ran := before.services[service.Unit]
		if !ran || was.Invocation == service.Invocation || isSession(service.Unit) || slices.Contains(onDemand, service.Unit) {
			continue
		}
		actor := evidence.Actor{Unit: service.Unit, Exe: service.Exe}
		j.found.add(identity{rule: rulebook.ServiceRestarted, actor: evidence.Actor{Unit: service.Unit}, apart: after.Step}, after.at, func() evidence.Finding {
			f := evidence.Finding{
				Message: fmt.Sprintf("step %q restarted %s, but expects no restarts", after.Step, service.Unit), Actor: actor,
				Detail: "Its proxy variables did not change.",
				Hint:   "Restart it only from a handler, and keep its files the same from run to run. A range in no_proxy covers new nodes without a change.",
			}
			if c := component.Of(j.Scenario.Components, after.Node, actor, after.filesOfUnit(service.Unit)); c != nil {
				f.Component = c.Name
			}
			old, current := before.units[service.Unit].main.asHeld(), after.units[service.Unit].main.asHeld()
			if removed, added := without(old, current), without(current, old); len(removed)+len(added) > 0 {
				f.Detail = phrase.Join("\n", "Its proxy variables changed:", prefixed("- ", removed), prefixed("+ ", added), entryChange(removed, added))
			}
			return f
		})
	}
}

func (h *holder) asHeld() []held {
	var entries []held
	for _, set := range h.effective() {
		entries = append(entries, held{h, set, set.Name + "=" + set.Value})
	}
	return entries
}

// diffLine is a setting as a diff shows it.
func diffLine(h *holder, set *evidence.Setting) string {
	text := set.Name + "=" + set.Value
	if set.Scope != "" && !strings.Contains(set.Name, set.Scope) {
		text += " (for " + set.Scope + ")"
	}
	if h.Name != "" && (h.Kind == evidence.Manifest || h.Kind == evidence.Config) {
		text = "[" + h.Name + "] " + text
	}
	return text
}
