package rules

import (
	"slices"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
)

// ofFile leads from a setting in a file on the node to what wrote it. Without a setting, it leads to what wrote the file.
func (t trail) ofFile(file string, h *holders.Holder, set *evidence.Setting) []evidence.Source {
	if set == nil {
		for _, s := range t.stepsSoFar() {
			if writers := t.writersOf(s, file); len(writers) > 0 {
				return soleTask(s, writers)
			}
		}
		if t.anyPlaybookSoFar() {
			return nil
		}
		return t.ofScriptFile(t.at, file)
	}
	s := t.stepThatWrote(file, h.PlaceOf(set).Line, set)
	if s == nil {
		return nil
	}
	if s.Playbook == nil {
		return t.ofScriptFile(s, file)
	}
	writers := t.writersOf(s, file)
	for _, task := range writers {
		if lines := matching(task.Assignments, set.Name, file); len(lines) > 0 {
			return t.ofWriter(s, task, lines, t.linesOf(s, file, set.Name), h.PlaceOf(set).Line)
		}
	}
	// No task spells the setting out, so a program may have written it, from the variables that it was run with.
	if task := t.programAt(s, t.modified(s, file)); task != nil && (len(writers) == 0 || !replacesFile(writers[len(writers)-1]) || task.ID > writers[0].ID) {
		return t.ofProgram(s, task, set.Name)
	}
	return soleTask(s, writers)
}

// ofWriter picks the one among a task's lines for a setting that became a line of the file, which has the setting at the lines written.
func (t trail) ofWriter(s *step, task *evidence.Task, candidates []evidence.Assignment, written []int, line int) []evidence.Source {
	own := taskSource(s, task)
	switch at := slices.Index(written, line); {
	case len(candidates) == 1:
		return t.ofAssignment(s, candidates[0], own, maxSources)
	case len(candidates) == len(written) && at >= 0 && candidates[at].Kind == evidence.TemplateSource:
		return t.ofAssignment(s, candidates[at], own, maxSources)
	}
	return own
}

// stepThatWrote returns the step since which a file has had a setting with its value, or nil if the node had it from the start.
func (t trail) stepThatWrote(file string, line int, set *evidence.Setting) *step {
	has := func(step string) bool {
		return slices.ContainsFunc(t.settingsIn(step, file), func(other *evidence.Setting) bool {
			return other.Name == set.Name && other.Value == set.Value || step == t.at.Name && other.Line == line
		})
	}
	var first *step
	for _, s := range t.stepsSoFar() {
		if t.states[stepNode{s.Name, t.finding.Node}] == nil {
			break
		}
		if has(s.Name) {
			first = s
		} else if first != nil {
			return first
		}
	}
	if has("") {
		return nil
	}
	return first
}

// settingsIn lists the settings that a file on the finding's node had after a step. Several holders may list the same one.
func (t trail) settingsIn(step, file string) (settings []*evidence.Setting) {
	if state := t.states[stepNode{step, t.finding.Node}]; state != nil {
		for _, h := range state.All {
			for i := range h.Settings {
				if h.Settings[i].File == file {
					settings = append(settings, &h.Settings[i])
				}
			}
		}
	}
	return settings
}

// linesOf lists the lines of a file that give a setting.
func (t trail) linesOf(s *step, file, name string) (lines []int) {
	for _, set := range t.settingsIn(s.Name, file) {
		if set.Name == name {
			lines = append(lines, set.Line)
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// modified is when a file had last been written after a step. It is zero if that is not known.
func (t trail) modified(s *step, file string) time.Time {
	for _, h := range t.states[stepNode{s.Name, t.finding.Node}].All {
		if h.File == file && !h.Modified.IsZero() {
			return h.Modified
		}
	}
	return time.Time{}
}

func replacesFile(task *evidence.Task) bool {
	return task.Action == "template" || task.Action == "copy"
}

func runsProgram(task *evidence.Task) bool {
	return slices.Contains([]string{"command", "shell", "raw", "script", "expect"}, task.Action)
}

// writersOf lists the tasks of a step whose work a file holds, the latest first.
func (t trail) writersOf(s *step, file string) (writers []*evidence.Task) {
	for _, task := range slices.Backward(t.tasks[s.Name]) {
		// A module that changed nothing says so. A command often says so wrongly.
		wrote := task.Outcome == evidence.TaskChanged || task.Outcome == evidence.TaskOK && (runsProgram(task) || replacesFile(task))
		if !wrote || !slices.Contains(task.Paths, file) || !actsOn(task, t.finding.Node) {
			continue
		}
		if writers = append(writers, task); replacesFile(task) {
			break
		}
	}
	return writers
}

// programAt returns the task that was running a program on the node at a time, if no other task was running there.
func (t trail) programAt(s *step, when time.Time) (found *evidence.Task) {
	for _, task := range t.tasks[s.Name] {
		if !actsOn(task, t.finding.Node) || when.Before(task.Started) || !task.Ended.IsZero() && when.After(task.Ended) {
			continue
		}
		if found != nil || !runsProgram(task) {
			return nil
		}
		found = task
	}
	return found
}

// soleTask gives the source of some tasks if they are all the same task of the project.
func soleTask(s *step, tasks []*evidence.Task) []evidence.Source {
	if len(tasks) == 0 || slices.ContainsFunc(tasks, func(task *evidence.Task) bool { return task.Position != tasks[0].Position }) {
		return nil
	}
	return taskSource(s, tasks[0])
}

// ofChangedSettings leads to what changed the proxy settings of the finding's service during the step.
func (t trail) ofChangedSettings() []evidence.Source {
	f := t.finding
	before, after := t.states[stepNode{t.at.before, f.Node}], t.states[stepNode{f.Step, f.Node}]
	if before == nil || after == nil {
		return nil
	}
	for _, added := range without(diffEntries(after.UnitNamed(f.Unit).Main), diffEntries(before.UnitNamed(f.Unit).Main)) {
		if file := added.holder.PlaceOf(added.set).File; file != "" {
			return t.ofFile(file, added.holder, added.set)
		}
	}
	return nil
}
