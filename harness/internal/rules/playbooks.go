package rules

import (
	"errors"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
)

// playbooks is what Ansible reported, by step. A run of the first release has none of it.
type playbooks struct {
	// tasks are ordered by ID, which is the order of their starts.
	tasks    map[string][]*evidence.Task
	analyses map[string]*evidence.Analysis
}

func (j *judge) readPlaybooks() {
	j.playbooks = playbooks{tasks: map[string][]*evidence.Task{}, analyses: map[string]*evidence.Analysis{}}
	read(j, "task", j.Tasks, j.Run.Tasks, func(task *evidence.Task) error {
		if task.Step == "" || task.Outcome == "" {
			return errors.New("a task has no step or no outcome")
		}
		j.tasks[task.Step] = append(j.tasks[task.Step], new(*task))
		return nil
	})
	read(j, "list of proxy sites", j.Analyses, j.Run.Analyses, func(analysis *evidence.Analysis) error {
		j.analyses[analysis.Step] = new(*analysis)
		return nil
	})
}

// analysisOf returns what was found in the project of a playbook step. It is empty if nothing is known.
func (p playbooks) analysisOf(s *step) *evidence.Analysis {
	if s.Playbook == nil || p.analyses[s.Playbook.Analysed] == nil {
		return &evidence.Analysis{}
	}
	return p.analyses[s.Playbook.Analysed]
}

// task returns a step's task, or nil.
func (p playbooks) task(step string, id int) *evidence.Task {
	at, found := slices.BinarySearchFunc(p.tasks[step], id, func(task *evidence.Task, id int) int { return task.ID - id })
	if !found {
		return nil
	}
	return p.tasks[step][at]
}

// playOf returns the play of a task of the step, or nil.
func playOf(s *step, task *evidence.Task) *evidence.Play {
	if s.Playbook == nil || task.PlayNumber < 1 || task.PlayNumber > len(s.Playbook.Plays) {
		return nil
	}
	return &s.Playbook.Plays[task.PlayNumber-1]
}

func ran(task *evidence.Task) bool {
	return task.Outcome != evidence.TaskSkipped && task.Outcome != evidence.TaskUnreachable
}

// isBookkeeping reports whether a task only prepares Ansible for other tasks.
func isBookkeeping(task *evidence.Task) bool {
	return slices.Contains([]string{"gather_facts", "setup", "include", "include_tasks", "include_role", "include_vars", "validate_argument_spec"}, task.Action)
}

// actsOn reports whether a task ran on a node, as its own host or through delegate_to.
func actsOn(task *evidence.Task, node string) bool {
	hosts := task.Delegates
	if len(hosts) == 0 {
		hosts = []string{task.Host}
	}
	return ran(task) && slices.ContainsFunc(hosts, func(host string) bool { return host == node || host == "localhost" && node == controller })
}
