package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/scenario"
)

// maxSources is how many sources a finding lists.
const maxSources = 5

// aboutNoProxy lists the rules whose fault is in the value of a no_proxy.
var aboutNoProxy = []string{
	rulebook.InternalViaProxy, rulebook.NoProxyMalformed, rulebook.NoProxyIncomplete, rulebook.NoProxyInconsistent, rulebook.NoProxyStyle,
}

// aboutPresence lists the rules whose fault is that a setting is where it is, whatever its value.
var aboutPresence = []string{
	rulebook.ProxyLeak, rulebook.UnexpectedProxyUser, rulebook.SettingIneffective, rulebook.CredentialExposed, rulebook.SettingsUnreadable,
}

// A trail finds the lines of the user's project that led to one finding. Where the evidence fits several tasks, it gives none of them.
type trail struct {
	*judge
	finding *evidence.Finding
	// at is the step in which the finding was first seen.
	at *step
}

// sourcesOf gives a finding's sources, the likeliest place to fix first.
func (j *judge) sourcesOf(f *evidence.Finding) []evidence.Source {
	t := trail{j, f, j.byName[f.Step]}
	if f.Source != nil || t.at == nil {
		return f.Source
	}
	var sources []evidence.Source
	for _, source := range t.follow() {
		if len(sources) < maxSources && !slices.ContainsFunc(sources, func(s evidence.Source) bool { return s.Location == source.Location }) {
			sources = append(sources, source)
		}
	}
	return sources
}

func (t trail) follow() []evidence.Source {
	f := t.finding
	switch {
	case f.Rule == rulebook.StepFailed:
		return t.ofFailure()
	case f.Rule == rulebook.ServiceRestarted && t.at.Playbook == nil:
		return stepSource(t.at)
	case f.Rule == rulebook.ServiceRestarted:
		return slices.Concat(t.ofChangedSettings(), t.ofUnit(f.Unit, []*step{t.at}))
	case f.Flow != nil:
		return t.ofFlow()
	case f.File != "":
		h, set := t.shownSetting()
		// Where the proxy leaks to a task from a file that the project did not write, such as the login's, the task is the place to fix.
		if sources := t.ofFile(f.File, h, set); len(sources) > 0 || f.Rule != rulebook.ProxyLeak || f.Task == "" || f.Unit != "" {
			return sources
		}
	}
	name, _, _ := strings.Cut(f.Text, "=")
	return t.ofProcess(f.Actor, nil, name)
}

func (t trail) ofFailure() []evidence.Source {
	for _, failure := range t.at.Failures {
		if task := t.task(t.at.Name, failure.TaskID); task != nil && failure.Node == t.finding.Node {
			return slices.Concat(taskSource(t.at, task), playSource(t.at, task))
		}
	}
	return stepSource(t.at)
}

// ofFlow leads to what gave a flow's process its proxy settings, or failed to, and to what started the process.
func (t trail) ofFlow() []evidence.Source {
	flow := t.finding.Flow
	h := t.holderByID(stepNode{flow.Step, flow.Node}, flow.Holder)
	var set *evidence.Setting
	if h != nil {
		set = h.FirstProxy()
		// A process that has the proxy and still connects directly was told to by its no_proxy.
		if own := h.OwnNoProxy(); own != nil && (slices.Contains(aboutNoProxy, t.finding.Rule) || set != nil && t.finding.Rule == rulebook.Bypass) {
			set = own
		}
	}
	name := "http_proxy"
	if slices.Contains(aboutNoProxy, t.finding.Rule) {
		name = "no_proxy"
	} else if set != nil {
		name = set.Name
	}
	task := t.task(cmp.Or(flow.TaskStep, flow.Step), flow.TaskID)
	started := t.ofProcess(flow.Actor, task, name)
	switch {
	case task != nil && slices.ContainsFunc(task.Environments, func(env evidence.Assignment) bool { return spells(env, name) }):
		return started
	case t.finding.File != "":
		h, set = t.shownSetting()
		return t.fileThenProcess(t.ofFile(t.finding.File, h, set), started)
	case set != nil && h.PlaceOf(set).File != "":
		return t.fileThenProcess(t.ofFile(h.PlaceOf(set).File, h, set), started)
	}
	return started
}

// fileThenProcess keeps a place among the sources for whatever started the process.
func (t trail) fileThenProcess(file, process []evidence.Source) []evidence.Source {
	// A service's settings are in its files. What started it is of interest only if those are not the project's.
	if len(file) > 0 && t.finding.Unit != "" {
		return file
	}
	return slices.Concat(file[:min(len(file), maxSources-1)], process)
}

// ofProcess leads to the task or step that started a process, and to the environments that gave it the named variable.
func (t trail) ofProcess(actor evidence.Actor, task *evidence.Task, variable string) []evidence.Source {
	if task == nil && actor.Unit == "" && actor.Pod == "" {
		task = t.taskNamed(actor)
	}
	if task != nil {
		return t.ofProgram(t.step(task.Step), task, variable)
	}
	if sources := t.ofUnit(actor.Unit, t.stepsSoFar()); len(sources) > 0 {
		return sources
	}
	// A run step that only probes what a playbook set up is not where that is fixed.
	ownProcess := actor.Unit == "" && actor.Pod == "" && actor.Task == "" && actor.Exe != ""
	switch {
	case t.at.Playbook != nil || !ownProcess && t.anyPlaybookSoFar():
		return nil
	case actor.Unit != "":
		return t.ofScriptUnit(actor.Unit)
	}
	return t.ofScriptProcess(actor)
}

// taskNamed finds the task of a process that is known only by the task's name.
func (t trail) taskNamed(actor evidence.Actor) (found *evidence.Task) {
	for _, task := range t.tasks[t.at.Name] {
		if actor.Task == "" || task.Name != actor.Task || task.Role != actor.Role || !actsOn(task, t.finding.Node) {
			continue
		}
		if found != nil && (found.Position != task.Position || found.PlayNumber != task.PlayNumber) {
			return nil
		}
		found = cmp.Or(found, task)
	}
	return found
}

// ofProgram leads to a task that ran a program, to the environment that decided on a variable for it, and to its play.
func (t trail) ofProgram(s *step, task *evidence.Task, variable string) []evidence.Source {
	own, play := taskSource(s, task), playSource(s, task)
	// A command may set the variable itself, which wins over any environment.
	inCommand := matching(task.Assignments, variable, "")
	if len(inCommand) == 1 {
		own = t.ofAssignment(s, inCommand[0], own, maxSources-2)
	}
	if len(task.Environments) == 0 {
		return slices.Concat(own, play)
	}
	winner := task.Environments[0]
	if at := slices.IndexFunc(task.Environments, func(env evidence.Assignment) bool { return spells(env, variable) }); at >= 0 {
		winner = task.Environments[at]
	}
	if winner.Kind == evidence.PlaySource && len(play) > 0 && winner.File == play[0].File {
		play = nil
	}
	// Where a play withholds the proxy from all its tasks, the one task that needs it is what to change.
	if len(inCommand) == 1 || t.finding.Rule == rulebook.Bypass && winner.Inherited {
		environment := slices.Concat(sourceAt(s, winner.Kind, winner.Location, winner.Name), originSources(s, winner.Origins))
		return slices.Concat(own, environment[:min(len(environment), maxSources-len(own)-len(play))], play)
	}
	return slices.Concat(t.ofAssignment(s, winner, own, maxSources-len(play)), play)
}

// ofAssignment orders the line that spells a setting out, the variables behind it and the task, in at most room sources.
// For a wrong value, the first is the first line that does more than hand the value on.
func (t trail) ofAssignment(s *step, a evidence.Assignment, task []evidence.Source, room int) []evidence.Source {
	line := sourceAt(s, a.Kind, a.Location, a.Name)
	if len(task) > 0 && a.Location == task[0].Location {
		line, task = task, nil
	}
	made := -1
	if a.PassesOn && !t.isAboutPresence() {
		made = slices.IndexFunc(a.Origins, func(origin evidence.Origin) bool { return !origin.PassesOn })
	}
	origins := originSources(s, a.Origins)
	passed := slices.Clone(origins[:made+1])
	slices.Reverse(passed)
	passed = passed[:min(len(passed), room-len(line)-len(task))]
	sources := slices.Concat(passed, line, task, origins[made+1:])
	return sources[:min(len(sources), room)]
}

func (t trail) isAboutPresence() bool {
	f := t.finding
	if f.Rule == rulebook.SettingDrift {
		return t.at.Expect.Settings == scenario.Absent || len(t.settingsIn(t.at.before, f.File)) == 0
	}
	return slices.Contains(aboutPresence, f.Rule)
}

// matching lists the assignments that spell out a setting and may have gone to a file. Those that match its case come first, and alone.
func matching(assignments []evidence.Assignment, setting, file string) []evidence.Assignment {
	var exact, loose []evidence.Assignment
	for _, a := range assignments {
		switch {
		case len(a.Paths) > 0 && !slices.Contains(a.Paths, file):
		case slices.Contains(a.Settings, setting):
			exact = append(exact, a)
		case spells(a, setting):
			loose = append(loose, a)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return loose
}

// spells reports whether an assignment names a setting. A nested setting's full name, such as proxies.no-proxy, ends in the one that is written.
func spells(a evidence.Assignment, setting string) bool {
	setting = strings.ToLower(setting)
	return slices.ContainsFunc(a.Settings, func(spelt string) bool {
		rest, found := strings.CutSuffix(setting, strings.ToLower(spelt))
		return found && (rest == "" || strings.HasSuffix(rest, ".") || strings.HasSuffix(rest, ":"))
	})
}

// shownSetting finds the setting that a finding points at. Both results are nil if it points at none.
func (t trail) shownSetting() (holder *holders.Holder, shown *evidence.Setting) {
	f, best := t.finding, -1
	state := t.states[stepNode{f.Step, f.Node}]
	if state == nil {
		return nil, nil
	}
	for _, h := range state.All {
		for i := range h.Settings {
			set := &h.Settings[i]
			if place := h.PlaceOf(set); place.File != f.File || place.Line != f.Line {
				continue
			}
			// Of several settings on one line, it is the last whose name starts before the marked text.
			rank := strings.LastIndex(f.Text[:min(len(f.Text), f.Mark[0]+len(set.Name))], set.Name) + 1
			if holders.IsNoProxy(set) == slices.Contains(aboutNoProxy, f.Rule) {
				rank = rank*2 + 1
			} else {
				rank *= 2
			}
			if rank > best {
				holder, shown, best = h, set, rank
			}
		}
	}
	return holder, shown
}

// stepsSoFar lists the steps up to the finding's, the latest first.
func (t trail) stepsSoFar() []*step {
	steps := slices.Clone(t.steps[:slices.Index(t.steps, t.at)+1])
	slices.Reverse(steps)
	return steps
}

func (t trail) anyPlaybookSoFar() bool {
	return slices.ContainsFunc(t.stepsSoFar(), func(s *step) bool { return s.Playbook != nil })
}

// sourceAt gives a line of a playbook step's project, or nothing if the line is not known.
func sourceAt(s *step, kind evidence.SourceKind, at evidence.Location, name string) []evidence.Source {
	if at.File == "" || at.Line == 0 || s.Playbook == nil {
		return nil
	}
	return []evidence.Source{{Kind: kind, Location: at, Name: name, Project: s.Playbook.Project}}
}

func taskSource(s *step, task *evidence.Task) []evidence.Source {
	return sourceAt(s, evidence.TaskSource, task.Location, task.Name)
}

func playSource(s *step, task *evidence.Task) []evidence.Source {
	if play := playOf(s, task); play != nil {
		return sourceAt(s, evidence.PlaySource, play.Location, play.Name)
	}
	return nil
}

// originSources gives one source for each origin.
func originSources(s *step, origins []evidence.Origin) (sources []evidence.Source) {
	for _, origin := range origins {
		origin.Project = cmp.Or(s.Playbook, &evidence.Playbook{}).Project
		sources = append(sources, origin.Source)
	}
	return sources
}

func stepSource(s *step) []evidence.Source {
	if s.Source.Line == 0 {
		return nil
	}
	return []evidence.Source{s.Source}
}
