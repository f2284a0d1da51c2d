package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/project/ansible"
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
	if l.sound.Err() != nil {
		return evidence.Step{}, context.Cause(l.sound)
	}
	guarded, cancel := l.guard(ctx)
	defer cancel()
	// What happened since the last step belongs to that one.
	if err := cmp.Or(l.writer.Withdraw(), l.flush(guarded), l.forget(step.Name)); err != nil {
		return evidence.Step{}, l.giveUp(ctx, unfinished(step.Name), err)
	}
	l.inForce = cmp.Or(step.Proxy, l.inForce)
	l.run.Paused = false
	l.run.Steps = append(l.run.Steps, evidence.Step{
		Name: step.Name, Started: time.Now(), Proxy: l.inForce, Expect: step.Expect, Outcome: evidence.Interrupted,
	})
	result := &l.run.Steps[len(l.run.Steps)-1]
	l.options.Progress(Progress{Step: step.Name})

	stop := l.follow()
	e, err := l.runStep(guarded, step, result)
	stop()
	// After any trouble the step stays Interrupted: whatever it did may have been the lab's fault.
	if err = cmp.Or(err, context.Cause(l.sound)); err == nil {
		result.Outcome, result.Failures = e.outcome, e.failures
	}
	result.Seconds = time.Since(result.Started).Round(time.Millisecond).Seconds()
	if err == nil {
		err = l.save(true)
	}
	if err != nil {
		err = l.giveUp(ctx, unfinished(step.Name), err)
	}
	l.options.Progress(Progress{Ended: new(*result)})
	return *result, err
}

// Pause says that the scenario's other steps are left out on purpose, so far.
func (l *Lab) Pause() error {
	ran := func(planned scenario.Step) bool { return l.ran(planned.Name) }
	if len(slices.DeleteFunc(slices.Clone(l.scenario.Steps), ran)) == 0 {
		return nil
	}
	l.run.Paused = true
	return l.save(l.run.Complete)
}

func (l *Lab) ran(name string) bool {
	return slices.ContainsFunc(l.run.Steps, func(s evidence.Step) bool { return s.Name == name })
}

func unfinished(step string) string { return fmt.Sprintf("step %q was not finished", step) }

// forget drops the evidence of a step that runs a second time.
func (l *Lab) forget(name string) error {
	if !l.ran(name) {
		return nil
	}
	l.run.Gaps = slices.DeleteFunc(l.run.Gaps, func(gap string) bool { return strings.HasPrefix(gap, unfinished(name)) })
	l.run.Misses = slices.DeleteFunc(l.run.Misses, func(miss evidence.Miss) bool { return miss.Step == name })
	return l.writer.Forget(name)
}

func (l *Lab) runStep(ctx context.Context, step scenario.Step, result *evidence.Step) (e ending, err error) {
	log, logPath, err := l.writer.Log(step.Name)
	if err != nil {
		return e, err
	}
	defer log.Close()
	result.Log = logPath
	if err := l.save(false); err != nil {
		return e, err
	}

	l.feed.mu.Lock()
	l.feed.step, l.feed.playbook = step.Name, ansible.Outcome{}
	l.feed.mu.Unlock()
	if _, err := ask(ctx, l.link, wire.Begin, wire.Gateway, wire.Phase{Step: step.Name, Proxy: l.inForce}); err != nil {
		return e, err
	}
	joining := l.pick(func(m *member) bool {
		return !m.started && (m.node.Joins == step.Name || m.controller() && step.Playbook != "")
	})
	if err := l.ensureImages(ctx, joining); err != nil {
		return e, err
	}
	if err := l.boot(ctx, joining, step.Name, nil); err != nil {
		return e, err
	}

	a := action{Lab: l, step: step, output: &stepOutput{log: log, echo: l.options.Output}}
	if e, err = a.perform(ctx); err != nil {
		return e, err
	}
	return e, errors.Join(l.snapshot(ctx, step.Name), log.Close())
}

// snapshot reads every node's settings, and adds those of the processes that the step showed on the network.
func (l *Lab) snapshot(ctx context.Context, step string) error {
	running := l.pick(func(m *member) bool { return m.started })
	snapshots := make([]evidence.Snapshot, len(running))
	group, groupCtx := errgroup.WithContext(ctx)
	for i, m := range running {
		group.Go(func() (err error) {
			snapshots[i], err = l.readSettings(groupCtx, m)
			return err
		})
	}
	if err := cmp.Or(group.Wait(), l.flush(ctx)); err != nil {
		return err
	}
	l.feed.mu.Lock()
	defer l.feed.mu.Unlock()
	for _, snapshot := range snapshots {
		snapshot.Step = step
		snapshot.Holders = append(snapshot.Holders, l.feed.seen[snapshot.Node]...)
		if err := l.writer.Snapshot(snapshot); err != nil {
			return err
		}
	}
	clear(l.feed.seen)
	return nil
}

func (l *Lab) readSettings(ctx context.Context, m *member) (snapshot evidence.Snapshot, err error) {
	// The controller's files are the lab's, not the deployment's.
	if !m.controller() {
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
	return l.writer.Journal(node, unit, text.String())
}
