package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/project/ansible"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Analyse finds the proxy sites of other versions of a scenario's projects. It starts only the controller, and runs no step.
// versions gives, by the name of a playbook step, the folder to read in place of that step's project.
func Analyse(ctx context.Context, sc *scenario.Scenario, versions map[string]string, options Options) (found []evidence.Analysis, err error) {
	l, err := newLab(newID(), sc, options)
	if err != nil {
		return nil, err
	}
	var hosts []ansible.Host
	for _, m := range l.pick(func(m *member) bool { return !m.controller() }) {
		hosts = append(hosts, ansible.Host{Node: m.node, Address: m.Prefixes[0].Addr().String(), Lab: m.variables(sc)})
	}
	l.members = l.pick((*member).controller)
	if err := l.open(ctx); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	ctx, cancel := l.record.untilGap(ctx)
	defer cancel()
	for _, step := range sc.Steps {
		if versions[step.Name] == "" {
			continue
		}
		folder, err := ansible.ProjectOf(l.scenario.Dir, step)
		if err != nil {
			return nil, err
		}
		folder.Local = versions[step.Name]
		// The step's timeout and until are about its tasks, of which none runs.
		a := l.action(scenario.Step{Name: step.Name}, io.Discard)
		analysis, err := a.analyse(ctx, ansible.Job{Scenario: l.scenario, Step: step, Project: folder, Hosts: hosts, Lab: labVariables(sc)})
		if err != nil {
			return nil, fmt.Errorf("analyse the project of step %q: %w", step.Name, err)
		}
		found = append(found, analysis)
	}
	return found, nil
}

func (a action) analyse(ctx context.Context, job ansible.Job) (evidence.Analysis, error) {
	a.feed.beginStep(a.step.Name)
	run, err := job.PrepareAnalysis()
	if err == nil {
		err = cmp.Or(a.sendProject(ctx, job.Project), send(ctx, a.link, wire.Controller, run.Files...))
	}
	if err != nil {
		return evidence.Analysis{}, err
	}
	e, err := a.execute(ctx, wire.Controller, run.Command, "", nil)
	if err = cmp.Or(err, a.feed.flush(ctx)); err != nil {
		return evidence.Analysis{}, err
	}
	if reported := a.feed.playbookOutcome(); reported.Analysis != nil {
		return *reported.Analysis, nil
	}
	why := "Ansible reported nothing"
	if len(e.failures) > 0 {
		why = "Ansible failed: " + cmp.Or(e.failures[0].Output, e.failures[0].Reason)
	}
	return evidence.Analysis{Error: why}, nil
}
