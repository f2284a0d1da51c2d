package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/scenario"
)

// onDemand are services that start when they are asked something and soon stop again.
var onDemand = []string{"systemd-hostnamed.service", "systemd-timedated.service", "systemd-localed.service", "packagekit.service"}

// judgeExpectations is the rules setting-drift and service-restarted: it checks each node against what a step promised.
func (j *judge) judgeExpectations(step *step, states []*holders.State) {
	for _, after := range states {
		if !hasNode(step, after.Node) && !isReadController(after) {
			continue
		}
		// A step that did not finish cannot be blamed for what it had yet to remove.
		if step.Expect.Settings == scenario.Absent && step.Outcome.Successful() {
			j.judgeAbsent(j.states[stepNode{node: after.Node}], after)
		} else if step.Expect.Settings == scenario.Absent && j.counts(rulebook.SettingDrift) {
			j.unreached = include(j.unreached, fmt.Sprintf("step %q did not finish, so its expect.settings was not judged", step.Name))
		}
		before, _ := j.stateBefore(step, after.Node)
		if before != nil && step.Expect.Settings == scenario.Unchanged {
			j.judgeUnchanged(before, after)
		}
		if before != nil && step.Expect.Restarts == scenario.NoRestarts {
			j.judgeRestarts(before, after)
		}
	}
}

func hasNode(step *step, name string) bool {
	return slices.ContainsFunc(step.nodes, func(node evidence.Node) bool { return node.Name == name })
}

// isReadController reports whether a state is that of a controller whose settings were read, because a step acts on it.
func isReadController(s *holders.State) bool {
	return s != nil && s.Node == controller && s.Inventory != nil
}

// stateBefore returns the state that a step's expectations compare a node with. It returns nil
// if there is nothing to compare, and also a gap if there should have been.
func (j *judge) stateBefore(step *step, node string) (before *holders.State, gap string) {
	before = j.states[stepNode{step.before, node}]
	switch {
	case step.Expect.Settings != scenario.Unchanged && step.Expect.Restarts != scenario.NoRestarts:
		return nil, ""
	case step.before != "" && !hasNode(j.step(step.before), node) && !isReadController(before):
		// Setting up a node that joins changes and restarts things on it. The promise is about the nodes that were there.
		return nil, ""
	case step.beforeLost:
		return nil, fmt.Sprintf("step %q ran again after step %q, so the settings that %[2]q is compared with are lost: run that again too", step.before, step.Name)
	case before == nil:
		return nil, fmt.Sprintf("the settings of %s were not read before step %q, so its expectations cannot be judged", node, step.Name)
	}
	return before, ""
}

// checkExpectationEvidence adds a gap for each node that a step's expectations have nothing to compare with.
func (j *judge) checkExpectationEvidence(step *step) {
	for _, node := range step.nodes {
		if _, gap := j.stateBefore(step, node.Name); gap != "" && j.states[stepNode{step.Name, node.Name}] != nil {
			j.gap("%s", gap)
		}
	}
}

// diffEntry is a setting as a step's expectations compare it.
type diffEntry struct {
	holder *holders.Holder
	set    *evidence.Setting
	// text is the setting as a line of a diff.
	text string
}

// owner is the file, or else the program, that holds a setting.
func (e diffEntry) owner() string { return cmp.Or(e.set.File, e.holder.Who()) }

// lasting lists a state's settings by owner, each once. Processes come and go, so it leaves out a process that only
// has what a file says, unless that is the main process of a service for which mains returns true.
func lasting(s *holders.State, mains func(unit string) bool) map[string][]diffEntry {
	type line struct {
		owner, text string
		number      int
	}
	owners, index := map[string][]diffEntry{}, map[line]int{}
	for _, h := range s.All {
		if h.Kind == evidence.Seen || h.Kind == evidence.UnitLoaded || h.IsProcess() && holders.IsSession(h.Unit) {
			continue
		}
		for i := range h.Settings {
			set := &h.Settings[i]
			from, traced := h.OriginOf(set)
			if set.Value == "" || traced && !from.Gone && (!h.IsMainProcess() || !mains(h.Unit)) {
				continue
			}
			entry := diffEntry{h, set, diffLine(h, set)}
			key := line{entry.owner(), entry.text, set.Line}
			if !set.InEffect() {
				entry.text += " (no effect)"
			}
			// A line that several units share has effect if it has in one.
			if at, seen := index[key]; !seen {
				index[key], owners[key.owner] = len(owners[key.owner]), append(owners[key.owner], entry)
			} else if set.InEffect() && !owners[key.owner][at].set.InEffect() {
				owners[key.owner][at] = entry
			}
		}
	}
	return owners
}

// without removes from a one setting for each that b has.
func without(a, b []diffEntry) []diffEntry {
	counts := map[string]int{}
	for _, entry := range b {
		counts[entry.text]++
	}
	return slices.DeleteFunc(slices.Clone(a), func(entry diffEntry) bool {
		counts[entry.text]--
		return counts[entry.text] >= 0
	})
}

func (j *judge) judgeUnchanged(before, after *holders.State) {
	ranThroughout := func(unit string) bool {
		was, is := before.UnitNamed(unit).Service, after.UnitNamed(unit).Service
		return was != nil && is != nil && !was.Opaque && !is.Opaque
	}
	old, current := lasting(before, ranThroughout), lasting(after, ranThroughout)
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
		if !slices.ContainsFunc(all, func(entry diffEntry) bool {
			return entry.set.File != "" || !slices.ContainsFunc(slices.Concat(filesOfUnit(before, entry.holder.Unit), filesOfUnit(after, entry.holder.Unit),
				[]string{entry.holder.PlaceOf(entry.set).File}), changed)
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

func filesOfUnit(s *holders.State, name string) []string { return s.UnitNamed(name).Files.Files() }

func (j *judge) judgeAbsent(boot, after *holders.State) {
	never := func(string) bool { return false }
	var original map[string][]diffEntry
	if boot != nil {
		original = lasting(boot, never)
	}
	current := lasting(after, never)
	for _, owner := range slices.Sorted(maps.Keys(current)) {
		left := slices.DeleteFunc(without(current[owner], original[owner]), func(entry diffEntry) bool { return entry.set.Overridden })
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

func (j *judge) addDrift(s *holders.State, broken scenario.SettingsExpectation, first diffEntry, describe func(*evidence.Finding)) {
	id := identifySetting(rulebook.SettingDrift, first.holder, first.set)
	id.Cause, id.Step, id.Variant = string(broken), s.Step, first.owner()
	j.found.add(id, placeOf(s), func() evidence.Finding {
		f := pointAt(first.holder, first.set)
		describe(&f)
		return f
	})
}

func prefixed(prefix string, entries []diffEntry) string {
	var texts []string
	for _, entry := range entries {
		texts = append(texts, prefix+entry.text)
	}
	return phrase.Join("\n", texts...)
}

// entryChange spells out how a no_proxy changed, since two long lists are hard to compare by eye.
func entryChange(removed, added []diffEntry) string {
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

func (j *judge) judgeRestarts(before, after *holders.State) {
	for _, service := range after.Services {
		was := before.UnitNamed(service.Unit).Service
		if was == nil || was.Invocation == service.Invocation || holders.IsSession(service.Unit) || slices.Contains(onDemand, service.Unit) {
			continue
		}
		actor := evidence.Actor{Unit: service.Unit, Exe: service.Exe}
		j.found.add(evidence.Identity{Rule: rulebook.ServiceRestarted, Actor: evidence.Actor{Unit: service.Unit}, Step: after.Step}, placeOf(after), func() evidence.Finding {
			f := evidence.Finding{
				Message: fmt.Sprintf("step %q restarted %s, but expects no restarts", after.Step, service.Unit), Actor: actor,
				Detail: "Its proxy variables did not change.",
				Hint:   "Restart the service only from a handler, and keep its files the same from run to run. If no_proxy lists a range, adding a node does not change it.",
			}
			if c := component.Of(j.Scenario.Components, after.Node, actor, filesOfUnit(after, service.Unit)); c != nil {
				f.Component = c.Name
			}
			old, current := diffEntries(before.UnitNamed(service.Unit).Main), diffEntries(after.UnitNamed(service.Unit).Main)
			if removed, added := without(old, current), without(current, old); len(removed)+len(added) > 0 {
				f.Detail = phrase.Join("\n", "Its proxy variables changed:", prefixed("- ", removed), prefixed("+ ", added), entryChange(removed, added))
			}
			return f
		})
	}
}

func diffEntries(h *holders.Holder) []diffEntry {
	var entries []diffEntry
	for _, set := range h.Effective() {
		entries = append(entries, diffEntry{h, set, set.Name + "=" + set.Value})
	}
	return entries
}

// diffLine is a setting as a diff shows it.
func diffLine(h *holders.Holder, set *evidence.Setting) string {
	text := set.Name + "=" + set.Value
	if set.WrongPassword {
		text += " (not the proxy's password)"
	}
	if set.Scope != "" && !strings.Contains(set.Name, set.Scope) {
		text += " (for " + set.Scope + ")"
	}
	if h.Name != "" && (h.Kind == evidence.Manifest || h.Kind == evidence.Config) {
		text = "[" + h.Name + "] " + text
	}
	return text
}
