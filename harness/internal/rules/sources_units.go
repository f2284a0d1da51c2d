package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/known"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
)

// serviceFiles are the files from which a service takes its proxy, or would if they had one.
type serviceFiles struct {
	unit string
	// listed is what the node knows of them. It lacks the drop-ins, which are known by their folder.
	listed []evidence.ServiceFile
}

func (t trail) filesOf(unit string) serviceFiles {
	files := serviceFiles{unit: unit}
	if state := t.states[stepNode{t.at.Name, t.finding.Node}]; state != nil && state.Inventory != nil {
		files.listed = slices.DeleteFunc(slices.Clone(state.Inventory.ServiceFiles), func(f evidence.ServiceFile) bool { return f.Unit != unit })
	}
	for _, file := range known.OfUnit(unit).Configs {
		files.listed = append(files.listed, evidence.ServiceFile{File: file})
	}
	return files
}

// define reports whether one of some paths is the unit file.
func (f serviceFiles) define(paths []string) bool {
	return slices.ContainsFunc(paths, func(file string) bool { return path.Base(file) == f.unit })
}

// giveSettings reports whether one of some paths is a drop-in, an environment file or the program's own configuration.
func (f serviceFiles) giveSettings(paths []string) bool {
	return slices.ContainsFunc(paths, func(file string) bool { return path.Base(path.Dir(file)) == f.unit+".d" }) ||
		slices.ContainsFunc(f.listed, func(listed evidence.ServiceFile) bool {
			return path.Base(listed.File) != f.unit && anyPathFits(paths, listed.File)
		})
}

// anyPathFits reports whether one of the paths of a task or a command may be a file. Either may be a glob.
// A path of which too little is known, such as */*, fits nothing.
func anyPathFits(paths []string, file string) bool {
	return slices.ContainsFunc(paths, func(written string) bool {
		telling := !strings.Contains(path.Dir(written), "*") || strings.Trim(path.Base(written), "*") != ""
		return telling && (glob.Match(written, file) || glob.Match(file, written))
	})
}

// ofUnit leads to the tasks of some steps that gave a service its settings or were skipped from doing so,
// and then to those that wrote its unit file, installed its package and started it.
func (t trail) ofUnit(unit string, steps []*step) []evidence.Source {
	if unit == "" {
		return nil
	}
	files, name, restarted := t.filesOf(unit), strings.TrimSuffix(unit, ".service"), t.finding.Rule == rulebook.ServiceRestarted
	// A service's package has its name, as containerd.io and docker-ce do.
	isPackage := func(p string) bool {
		rest, found := strings.CutPrefix(p, name)
		return found && (rest == "" || rest[0] == '.' || rest[0] == '-')
	}
	var meant, skipped, gave, wrote, installed, started []evidence.Source
	for _, s := range steps {
		var programs []*evidence.Task
		for _, file := range files.listed {
			programs = append(programs, t.programAt(s, file.Modified))
		}
		for _, task := range t.tasks[s.Name] {
			changed, wasSkipped, paths := task.Outcome == evidence.TaskChanged, task.Outcome == evidence.TaskSkipped, strings.Join(task.Paths, " ")
			source := taskSource(s, task)
			switch {
			case wasSkipped && (restarted || task.Host != t.finding.Node), !wasSkipped && !actsOn(task, t.finding.Node):
			// A proxy that goes to a file which is named after the service was meant for it, even if the service does not read that file.
			case (changed || wasSkipped) && (strings.Contains(paths, name) || files.giveSettings(task.Paths)) && (len(task.Assignments) > 0 || strings.Contains(paths, "proxy.")):
				meant = append(meant, source...)
			case wasSkipped && files.giveSettings(task.Paths):
				skipped = append(skipped, source...)
			case changed && files.giveSettings(task.Paths):
				gave = append(gave, source...)
			case changed && files.define(task.Paths), slices.Contains(programs, task):
				wrote = append(wrote, source...)
			case changed && slices.ContainsFunc(task.Packages, isPackage):
				installed = append(installed, source...)
			// A task that found the service running has not restarted it, but is where the project deals with it.
			case slices.Contains(task.Units, unit) && (changed || !restarted):
				started = append(started, source...)
			}
		}
	}
	return slices.Concat(meant, skipped, gave, wrote, installed, started)
}
