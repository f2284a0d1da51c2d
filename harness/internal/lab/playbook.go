package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/project/ansible"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
)

// playbook runs the step's playbook on the controller.
func (a action) playbook(ctx context.Context, watched []*member) (ending, error) {
	project, err := ansible.ProjectOf(a.scenario.Dir, a.step)
	if err != nil {
		return ending{}, err
	}
	var hosts []ansible.Host
	for _, m := range a.nodes("") {
		hosts = append(hosts, ansible.Host{Node: m.node, Address: m.Prefixes[0].Addr().String(), Lab: m.variables(a.scenario)})
	}
	run, err := ansible.Prepare(a.scenario, a.step, project, hosts, labVariables(a.scenario))
	if err != nil {
		return ending{}, err
	}
	if err := errors.Join(a.sendProject(ctx, project), send(ctx, a.link, wire.Controller, run.Files...)); err != nil {
		return ending{}, err
	}
	e, err := a.execute(ctx, wire.Controller, run.Command, "", watched)
	if err == nil {
		err = a.feed.flush(ctx)
	}
	if err != nil {
		return ending{}, err
	}
	return a.explain(e, a.feed.playbookOutcome())
}

// sendProject gives the controller a fresh copy of a project, the first time that this process needs it.
func (a action) sendProject(ctx context.Context, project ansible.Project) error {
	if a.projects[project.Local] {
		return nil
	}
	// In a kept lab, a file that the user has deleted since must go.
	if _, err := a.link.Run(ctx, wire.Controller, wire.Command{Args: []string{"rm", "-rf", project.Remote()}}, a.output); err != nil {
		return err
	}
	a.projects[project.Local] = true
	return send(ctx, a.link, wire.Controller, tarball.Entry{From: project.Local, To: project.Remote(), Skip: a.isClutter})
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

// explain sets the command's ending against what Ansible said of its tasks.
func (a action) explain(e ending, playbook ansible.Outcome) (ending, error) {
	switch until := a.step.Until.Task; {
	case e.outcome == evidence.TimedOut && playbook.Last.State == wire.TaskStarted:
		e.failures[0].Node, e.failures[0].Task, e.failures[0].Role = playbook.Last.Host, playbook.Last.Task, playbook.Last.Role
	case e.outcome == evidence.Failed && len(playbook.Failures) > 0:
		e.failures = playbook.Failures
	case !e.outcome.Successful():
	case !playbook.Loaded:
		return ending{}, errors.New("the controller's Ansible did not load proxygate's callback plugin, so tasks cannot be named")
	case playbook.Reached, e.outcome == evidence.Stopped:
		e.outcome = evidence.Stopped
	case !playbook.Ran:
		// Ansible calls this a success, and nothing would have been tested.
		return failed(wire.Controller, "the playbook ran no task that the step asked for: check its hosts against the nodes' groups, and the step's tags and limit", ""), nil
	case until != "":
		return failed(wire.Controller, fmt.Sprintf("the playbook ended without running a task named %q", until), ""), nil
	}
	return e, nil
}
