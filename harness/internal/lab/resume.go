package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Withdraw removes the reports of the lab's run, which a rerun outdates even if it is then refused.
func (v *Visit) Withdraw() error {
	if saved, _ := rundir.Open(v.Out); v.State != Kept || saved == nil || saved.Run.Lab != v.ID {
		return nil // Resume says why the run cannot go on
	}
	err := rundir.RemoveReports(v.Out)
	if errors.Is(err, rundir.ErrRefused) {
		return InputError{err}
	}
	return err
}

// Reload reads the scenario's file again, for edits to its steps, its fake internet and its policy.
func (v *Visit) Reload() error {
	if v.file == "" {
		return nil
	}
	edited, err := scenario.Load(v.file)
	if err != nil {
		return InputError{err}
	}
	if edited, err = afterEdit(v.Scenario, edited); err != nil {
		return InputError{err}
	}
	v.Scenario = edited
	return nil
}

// skipEvents returns the offset after what the user did by hand, which is not part of any step.
func (v *Visit) skipEvents(ctx context.Context) (int64, error) {
	if _, err := ask(ctx, v.link, wire.Flush, wire.Gateway, wire.None{}); err != nil {
		return 0, err
	}
	page, err := ask(ctx, v.link, wire.Events, wire.Gateway, -1)
	return page.Next, err
}

// Resume returns a Lab that runs more steps and adds them to the same output folder. Closing it leaves the containers up.
func (v *Visit) Resume(ctx context.Context, options Options) (*Lab, error) {
	if v.State != Kept {
		return nil, InputError{fmt.Errorf("lab %s is in use by the command that started it", v.ID)}
	}
	saved, err := rundir.Open(v.Out)
	if err != nil {
		return nil, InputError{fmt.Errorf("the evidence of lab %s is needed to run more steps: %w", v.ID, err)}
	}
	if saved.Run.Lab != v.ID {
		return nil, InputError{fmt.Errorf("a later run has replaced the evidence of lab %s in %s", v.ID, v.Out)}
	}
	options.Keep, options.Out, options.File = true, v.Out, v.file
	l, err := newLab(v.ID, v.Scenario, options)
	if err != nil {
		return nil, err
	}
	// This comes before the lab gets the link. If the folder is busy the lab is closed, which would otherwise disturb the rerun that holds it.
	if err := l.openRecord(rundir.Append); err != nil {
		return nil, err
	}
	// Read the run again now that the folder is locked: another rerun may have added to it meanwhile.
	if saved, err = rundir.Open(v.Out); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	end, err := v.skipEvents(ctx)
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	l.content = v.content
	l.containers.engine, l.containers.helper, l.link, l.record.run = v.engine, v.helper, v.link, saved.Run
	l.feed = newFeed(l.link, l.record, l.options.Progress)
	l.feed.offset, l.feed.flows = end, saved.Run.Flows
	for _, m := range l.members {
		m.started = slices.ContainsFunc(saved.Run.Nodes, func(node evidence.Node) bool { return node.Name == m.Name })
	}
	if len(saved.Run.Steps) > 0 {
		l.activeProxy = saved.Run.Steps[len(saved.Run.Steps)-1].Proxy
	}
	// Even if the scenario is the same, the files that it serves may have been edited.
	if err := l.reconfigureGateway(ctx); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}
