package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/project"
	"github.com/proxygate/proxygate/harness/internal/project/script"
	"github.com/proxygate/proxygate/harness/internal/settings"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

const defaultTimeout = 30 * time.Minute

// Run runs one step and saves its evidence. A step that fails is a result; an
// error means that the lab is in trouble, and the saved run then has a gap.
func (l *Lab) Run(ctx context.Context, step scenario.Step) (evidence.Step, error) {
	if l.closed {
		return evidence.Step{}, InputError{errors.New("the lab is closed")}
	}
	if err := l.scenario.ValidateSteps(step); err != nil {
		return evidence.Step{}, InputError{err}
	}
	if err := l.record.err(); err != nil {
		return evidence.Step{}, err
	}
	guarded, cancel := l.record.untilGap(ctx)
	defer cancel()
	unfinished := evidence.Gap{Kind: evidence.GapStepUnfinished, Step: step.Name, Message: fmt.Sprintf("step %q was not finished", step.Name)}
	// What happened since the last step belongs to that one.
	if err := cmp.Or(l.record.writer.Withdraw(), l.feed.flush(guarded), l.record.forget(step.Name)); err != nil {
		return evidence.Step{}, l.giveUp(ctx, unfinished, err)
	}
	l.activeProxy = cmp.Or(step.Proxy, l.activeProxy)
	result := evidence.Step{Name: step.Name, Started: time.Now(), Proxy: l.activeProxy, Expect: step.Expect, Outcome: evidence.Interrupted}
	result.Source = project.StepSource(l.options.File, step.Name)
	result.Commands = script.Outline(l.scenario.Dir, step.Copy)
	l.record.beginStep(result)
	l.options.Progress(Progress{Step: step.Name})

	stop := l.feed.poll(l.containers.whyGatewayIsLost)
	e, err := l.runStep(guarded, step, &result)
	stop()
	// After any trouble the step stays Interrupted: whatever it did may have been the lab's fault.
	if err = cmp.Or(err, l.record.err()); err == nil {
		result.Outcome, result.Failures, result.Playbook = e.outcome, e.failures, e.playbook
	}
	result.Seconds = time.Since(result.Started).Round(time.Millisecond).Seconds()
	l.record.updateStep(result)
	l.recordMirrorUse()
	if err == nil {
		err = l.record.save(true)
	}
	if err != nil {
		err = l.giveUp(ctx, unfinished, err)
	}
	l.options.Progress(Progress{Ended: new(result)})
	return result, err
}

// Steps lists the steps that have begun, in order.
func (l *Lab) Steps() []evidence.Step { return l.record.steps() }

// SavePlan replaces the saved scenario, for a caller that decides on its steps while the lab runs.
// The rules read the saved scenario to learn which steps never ran, and which choose a proxy.
func (l *Lab) SavePlan(sc *scenario.Scenario) error { return l.record.writer.SaveScenario(sc) }

// Pause records that the scenario's remaining steps, if it has any, are left out on purpose for now.
func (l *Lab) Pause() error {
	if !slices.ContainsFunc(l.scenario.Steps, func(planned scenario.Step) bool { return !l.record.began(planned.Name) }) {
		return nil
	}
	return l.record.pause()
}

func (l *Lab) runStep(ctx context.Context, step scenario.Step, result *evidence.Step) (e ending, err error) {
	log, logPath, err := l.record.writer.Log(step.Name)
	if err != nil {
		return e, err
	}
	defer log.Close()
	result.Log = logPath
	l.record.updateStep(*result)
	if err := l.record.save(false); err != nil {
		return e, err
	}

	l.feed.beginStep(step.Name)
	if _, err := ask(ctx, l.link, wire.Begin, wire.Gateway, wire.Phase{Step: step.Name, Proxy: l.activeProxy}); err != nil {
		return e, err
	}
	l.onController = l.onController || step.Node == wire.Controller
	joining := l.pick(func(m *member) bool {
		return !m.started && (m.node.Joins == step.Name || m.controller() && needsController(step))
	})
	if err := l.ensureImages(ctx, joining); err != nil {
		return e, err
	}
	if err := l.boot(ctx, joining, step.Name, nil); err != nil {
		return e, err
	}

	if e, err = l.action(step, log).perform(ctx); err != nil {
		return e, err
	}
	if err := l.checkGuards(ctx); err != nil {
		return e, err
	}
	// A step that its until has stopped is meant to go no further.
	goesOn := e.outcome == evidence.Succeeded || e.outcome == evidence.Failed && step.MayFail != scenario.MayFail{}
	if goesOn && needsSettling(l.scenario.Steps, step.Name, l.activeProxy) {
		if result.Pending, err = l.settle(ctx); err != nil {
			return e, err
		}
	}
	return e, errors.Join(l.snapshot(ctx, step.Name), log.Close())
}

// action prepares a step for the members that are running now. Its output goes to log.
func (l *Lab) action(step scenario.Step, log io.Writer) action {
	return action{
		step: step, scenario: l.scenario, members: l.running(), link: l.link, feed: l.feed, projects: l.projects,
		redactor: l.redactor, output: &stepOutput{log: log, echo: l.options.Output}, survey: l.options.Survey,
	}
}

// snapshot reads every node's settings, and adds those of the processes that used the network during the step.
func (l *Lab) snapshot(ctx context.Context, step string) error {
	running := l.running()
	snapshots := make([]evidence.Snapshot, len(running))
	group, groupCtx := errgroup.WithContext(ctx)
	for i, m := range running {
		group.Go(func() (err error) {
			snapshots[i], err = l.readSettings(groupCtx, m)
			return err
		})
	}
	if err := cmp.Or(group.Wait(), l.feed.flush(ctx)); err != nil {
		return err
	}
	seen := l.feed.takeSeen()
	for _, snapshot := range snapshots {
		snapshot.Step = step
		snapshot.Holders = append(snapshot.Holders, seen[snapshot.Node]...)
		if err := l.record.writer.Snapshot(snapshot); err != nil {
			return err
		}
	}
	return nil
}

// readsSettingsOf leaves out a controller that only runs Ansible, whose files are the lab's and not the deployment's.
func (l *Lab) readsSettingsOf(m *member) bool { return !m.controller() || l.onController }

func (l *Lab) readSettings(ctx context.Context, m *member) (snapshot evidence.Snapshot, err error) {
	if l.readsSettingsOf(m) {
		reading := wire.Reading{Watch: l.scenario.Watch, Named: settings.NamedBy(l.scenario.Components)}
		if auth := l.scenario.Proxy.Auth; auth != nil {
			reading.User, reading.Password = auth.User, auth.Password
		}
		if snapshot, err = ask(ctx, l.link, wire.ReadSettings, m.Name, reading); err != nil {
			return snapshot, fmt.Errorf("read the settings of %s: %w", m.Name, err)
		}
	}
	snapshot.Node = m.Name
	return snapshot, nil
}

// SaveJournal puts a unit's journal into the output folder.
func (l *Lab) SaveJournal(ctx context.Context, node, unit string) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	var text strings.Builder
	command := wire.Command{Args: []string{"journalctl", "--no-pager", "--output=short-precise", "--lines=2000", "--unit=" + unit}}
	if _, err := l.link.Run(ctx, node, command, &text); err != nil {
		return err
	}
	return l.record.writer.Journal(node, unit, text.String())
}
