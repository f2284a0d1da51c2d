package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/project"
	"github.com/proxygate/proxygate/harness/internal/project/ansible"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
)

// projects has an entry for each local folder that has been copied to the controller:
// the step during which it was analysed, or "" if none has got that far.
type projects map[string]string

// playbook runs the step's playbook on the controller, and saves what Ansible reports about it.
func (a action) playbook(ctx context.Context, watched []*member) (ending, error) {
	job, err := a.job(ctx)
	if err != nil {
		return ending{}, err
	}
	run, err := job.Prepare()
	if err == nil {
		err = send(ctx, a.link, wire.Controller, run.Files...)
	}
	if err != nil {
		return ending{}, err
	}
	// Of two values for one variable the later wins, so ansible.env can override these.
	run.Command.Env = append(a.chosenAnsibleEnv(), run.Command.Env...)
	e, err := a.execute(ctx, wire.Controller, run.Command, "", watched)
	if err == nil {
		err = a.feed.flush(ctx)
	}
	reported := a.feed.playbookOutcome()
	if err = cmp.Or(err, reported.Err, a.saveReported(job.Project, reported)); err != nil {
		return ending{}, err
	}
	if reported.Loaded {
		e.playbook = &reported.Playbook
		e.playbook.Project, e.playbook.Analysed = project.InWorkTree(job.Project.Local), a.projects[job.Project.Local]
		e.playbook.Tags, e.playbook.Filtered = a.step.Tags, len(a.step.Tags)+len(a.step.SkipTags) > 0
		e.playbook.Until = a.step.Until.Task
	}
	return nameTasks(e, reported)
}

// job describes the step to Ansible, and makes sure that the controller has its project.
func (a action) job(ctx context.Context) (ansible.Job, error) {
	folder, err := ansible.ProjectOf(a.scenario.Dir, a.step)
	if err != nil {
		return ansible.Job{}, err
	}
	job := ansible.Job{Scenario: a.scenario, Step: a.step, Project: folder, Lab: labVariables(a.scenario), Analyse: a.projects[folder.Local] == ""}
	job.Survey = a.survey
	vars, err := ask(ctx, a.link, wire.ContentVariables, wire.Gateway, wire.None{})
	if err != nil {
		return ansible.Job{}, err
	}
	maps.Copy(vars, a.scenario.Ansible.Vars)
	job.Scenario = new(*a.scenario)
	job.Scenario.Ansible.Vars = vars
	for _, m := range a.nodes("") {
		job.Hosts = append(job.Hosts, ansible.Host{Node: m.node, Address: m.Prefixes[0].Addr().String(), Lab: m.variables(a.scenario)})
	}
	return job, a.sendProject(ctx, folder)
}

// sendProject gives the controller a fresh copy of a project, the first time that this process needs it.
func (a action) sendProject(ctx context.Context, folder ansible.Project) error {
	if _, sent := a.projects[folder.Local]; sent {
		return nil
	}
	// In a kept lab, a file that the user has deleted since must go.
	if _, err := a.link.Run(ctx, wire.Controller, wire.Command{Args: []string{"rm", "-rf", folder.Remote()}}, a.output); err != nil {
		return err
	}
	a.projects[folder.Local] = ""
	return send(ctx, a.link, wire.Controller, tarball.Entry{From: folder.Local, To: folder.Remote(), Skip: a.isClutter})
}

func (a action) saveReported(folder ansible.Project, reported ansible.Outcome) error {
	writer := a.feed.record.writer
	for _, task := range reported.Tasks {
		task.Step = a.step.Name
		if err := rundir.Tasks.Add(writer, task); err != nil {
			return err
		}
	}
	if reported.Analysis == nil {
		return nil
	}
	reported.Analysis.Step, a.projects[folder.Local] = a.step.Name, a.step.Name
	return rundir.Analyses.Add(writer, *reported.Analysis)
}

// isClutter picks what is often found in a project, is large, and is of no use to a playbook.
func (a action) isClutter(path string) bool {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(path, name))
		return err == nil
	}
	mirror := a.scenario.Internet.Mirror
	return filepath.Base(path) == ".git" || has("pyvenv.cfg") || has(rundir.RunFile) && has(rundir.Flows.Name) ||
		mirror != "" && path == ansible.Resolve(a.scenario.Dir, mirror)
}

// nameTasks adds to the ending of ansible-playbook the tasks that failed, hung or ended the step early.
func nameTasks(e ending, reported ansible.Outcome) (ending, error) {
	switch last, started := reported.Unfinished(); {
	case e.outcome == evidence.TimedOut && started:
		hung := &e.failures[0]
		hung.Node, hung.Task, hung.Role, hung.TaskID = last.Host, last.Name, last.Role, last.ID
	case e.outcome == evidence.Failed && len(reported.Failures) > 0:
		e.failures = reported.Failures
	case !e.outcome.Successful():
	case !reported.Loaded:
		return ending{}, errors.New("the controller's Ansible did not load proxygate's callback plugin, so tasks cannot be named")
	case reported.Reached:
		e.outcome = evidence.Stopped
	case reported.Unstarted != "" && e.outcome != evidence.Stopped:
		e.outcome, e.failures = evidence.Failed, []evidence.Failure{{
			Reason: fmt.Sprintf("Ansible ended before the play %q and reported no error; "+
				"under any_errors_fatal it can do that once each host of a play has been rescued", reported.Unstarted),
		}}
	}
	return e, nil
}
