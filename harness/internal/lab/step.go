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
	"github.com/proxygate/proxygate/harness/internal/ansible"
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
	l.inForce = cmp.Or(step.Proxy, l.inForce)
	result := evidence.Step{Name: step.Name, Started: time.Now(), Proxy: l.inForce, Expect: step.Expect, Outcome: evidence.Interrupted}
	l.options.Progress(Progress{Step: step.Name})

	guarded, cancel := l.guard(ctx)
	defer cancel()
	err := l.runStep(guarded, step, &result)
	if err = cmp.Or(err, context.Cause(l.sound)); err != nil {
		// Whatever the step did, it may have been the lab's fault.
		result.Outcome, result.Failures = evidence.Interrupted, nil
	}
	result.Seconds = time.Since(result.Started).Round(time.Millisecond).Seconds()
	l.record(result)
	if err == nil {
		err = l.save(true)
	}
	if err != nil {
		err = l.giveUp(ctx, fmt.Sprintf("step %q was not finished", step.Name), err)
	}
	l.options.Progress(Progress{Ended: &result})
	return result, err
}

// record enters a step in the run, in place of an earlier one of its name.
func (l *Lab) record(result evidence.Step) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.run.Steps = append(slices.DeleteFunc(l.run.Steps, func(s evidence.Step) bool { return s.Name == result.Name }), result)
}

// forget drops the evidence of a step that runs a second time.
func (l *Lab) forget(name string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.ContainsFunc(l.run.Steps, func(s evidence.Step) bool { return s.Name == name }) {
		return nil
	}
	l.run.Misses = slices.DeleteFunc(l.run.Misses, func(miss evidence.Miss) bool { return miss.Step == name })
	return l.writer.Forget(name)
}

func (l *Lab) runStep(ctx context.Context, step scenario.Step, result *evidence.Step) error {
	if err := errors.Join(l.flush(ctx), l.forget(step.Name)); err != nil {
		return err
	}
	log, logPath, err := l.writer.Log(step.Name)
	if err != nil {
		return err
	}
	defer log.Close()
	result.Log = logPath
	l.record(*result)
	if err := l.save(false); err != nil {
		return err
	}

	l.feed.mu.Lock()
	l.feed.step, l.feed.playbook = step.Name, ansible.Outcome{}
	l.feed.mu.Unlock()
	if _, err := ask(ctx, l, wire.Begin, wire.Gateway, wire.Phase{Step: step.Name, Proxy: l.inForce}); err != nil {
		return err
	}
	joining := l.pick(func(m *member) bool {
		return !m.started && (m.node.Joins == step.Name || m.controller() && step.Playbook != "")
	})
	if err := l.ensureImages(ctx, joining); err != nil {
		return err
	}
	if err := l.boot(ctx, joining, step.Name, nil); err != nil {
		return err
	}

	a := action{Lab: l, step: step, output: &stepOutput{log: log, echo: l.options.Output}}
	if result.Outcome, result.Failures, err = a.perform(ctx); err != nil {
		return err
	}
	return errors.Join(l.snapshot(ctx, step.Name), log.Close())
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
		reading := wire.Reading{Watch: l.scenario.Watch}
		if auth := l.scenario.Proxy.Auth; auth != nil {
			reading.Password = auth.Password
		}
		if snapshot, err = ask(ctx, l, wire.ReadSettings, m.Name, reading); err != nil {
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
