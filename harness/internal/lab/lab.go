// Package lab runs a scenario's steps in sealed containers and writes the
// evidence into an output folder. It only collects: it judges nothing.
//
// A Lab puts four parts together: containers talks to the engine, an action
// performs one step, the feed brings the gateway's events to the host, and
// the record keeps the output folder. A Visit reconnects to a lab that was kept.
package lab

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/internet/mirror"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
	"github.com/proxygate/proxygate/harness/internal/version"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Options says where a lab reports to. Only Out is required.
type Options struct {
	// Out is the run's own folder.
	Out string
	// Command reproduces the run, for the reports. File is the scenario's file, which Visit.Reload reads again.
	Command, File string
	// Base is saved with the run, if it is to be compared with an earlier commit.
	Base *evidence.Base
	// Keep leaves the containers up at Close.
	Keep bool
	// Record lets the host fetch what the scenario's mirror lacks.
	Record bool
	// Survey makes playbooks go on after a task that lacks something, so that one run shows more needs. The step still fails.
	Survey bool
	// Progress is told what is going on. Calls may be concurrent.
	Progress func(Progress)
	// Output gets the steps' output as it comes, redacted.
	Output io.Writer
}

// Progress is one update on what a lab is doing. One field is set, or Step and Task.
type Progress struct {
	// Note is a slow thing that the lab is doing, such as building an image.
	Note string
	// Step has begun or, with Task, has reached that Ansible task.
	Step, Task string
	// Flows is how many there are so far.
	Flows int
	// Ended is a step that is over.
	Ended *evidence.Step
}

// InputError is a mistake in what the user gave, as opposed to a problem with the lab.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

// Lab is a running lab. Its methods are not safe for concurrent use.
type Lab struct {
	scenario *scenario.Scenario
	options  Options
	redactor *redact.Redactor
	mirror   *mirror.Mirror
	content  *hostContent
	members  []*member

	containers containers
	record     *record
	// link and feed are nil until the gateway runs.
	link *wire.Link
	feed *feed

	// activeProxy is the proxy that the steps so far have chosen.
	activeProxy scenario.ProxyChoice
	projects    projects
	// onController is set if a step acts on the controller, whether it is in the scenario or was given later.
	onController bool
	// background is the work that Close has to wait for.
	background sync.WaitGroup
	closed     bool
}

// Start starts a lab and checks that every node's traffic is recorded. If it fails after
// the output folder was made, the folder says why, and no container is left.
func Start(ctx context.Context, sc *scenario.Scenario, options Options) (*Lab, error) {
	l, err := newLab(newID(), sc, options)
	if err == nil {
		err = l.open(ctx)
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

func newID() string {
	id := make([]byte, 4)
	_, _ = rand.Read(id)
	return hex.EncodeToString(id)
}

// open starts the output folder and then the containers. If either fails, it closes the lab.
func (l *Lab) open(ctx context.Context) (err error) {
	if err := l.openRecord(rundir.Create); err != nil {
		return err
	}
	l.record.run = evidence.Run{
		Proxygate: version.String(), Lab: l.containers.lab, Started: time.Now(), Command: l.options.Command, Proxies: proxiesOf(l.scenario),
		Base: l.options.Base,
	}
	if err = l.record.save(false); err == nil {
		err = l.start(ctx)
	}
	if err != nil {
		l.options.Keep = false
		gap := evidence.Gap{Kind: evidence.GapNotStarted, Message: "the lab did not start"}
		return errors.Join(l.giveUp(ctx, gap, err), l.Close())
	}
	return nil
}

func newLab(id string, sc *scenario.Scenario, options Options) (*Lab, error) {
	if err := Check(sc, options.Record); err != nil {
		return nil, InputError{err}
	}
	own := *sc
	own.Steps = slices.Clone(sc.Steps)
	var err error
	if own.Dir, err = filepath.Abs(sc.Dir); err != nil {
		return nil, err
	}
	if options.Progress == nil {
		options.Progress = func(Progress) {}
	}
	l := &Lab{scenario: &own, options: options, content: new(hostContent), activeProxy: scenario.FirstProxy, projects: projects{}, onController: actsOnController(sc)}
	l.containers.lab, l.containers.scenario, l.containers.keep = id, l.scenario, options.Keep
	l.members = membersOf(l.scenario)
	if l.mirror, err = openMirror(l.scenario, options.Record); err != nil {
		return nil, InputError{err}
	}
	return l, nil
}

// openRecord opens the output folder. If that fails, it closes the lab.
func (l *Lab) openRecord(open func(string, *scenario.Scenario) (*rundir.Writer, error)) error {
	writer, err := open(l.options.Out, l.scenario)
	if err == nil {
		l.redactor = &writer.Secrets().Redactor
		l.record = newRecord(writer, l.redactor)
		return nil
	}
	if errors.Is(err, rundir.ErrRefused) {
		err = InputError{err}
	}
	return errors.Join(err, l.Close())
}

// Check finds what is wrong with a scenario without asking the engine.
func Check(sc *scenario.Scenario, record bool) error {
	if err := cmp.Or(sc.Validate(), sc.ValidateSteps(sc.Steps...)); err != nil {
		return err
	}
	errs := []error{checkBuiltInController(sc), checkGit(sc)}
	for _, m := range membersOf(sc) {
		if err := m.spec.Validate(); err != nil {
			errs = append(errs, fmt.Errorf("%s: %s: %w", sc.Name, m.Name, err))
		}
	}
	recorded, err := openMirror(sc, record)
	if recorded != nil {
		err = recorded.Close()
	}
	return errors.Join(append(errs, err)...)
}

// giveUp saves what has been recorded so far, with a gap that says why there is no more, and returns that reason.
// If the record already has a gap, that one is the true reason and is returned instead.
func (l *Lab) giveUp(ctx context.Context, gap evidence.Gap, cause error) error {
	if ctx.Err() != nil {
		cause = fmt.Errorf("interrupted (%w)", context.Cause(ctx))
	}
	if l.feed != nil {
		// The gateway may know the true cause, and holds the last flows.
		salvage, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		_ = l.feed.flush(salvage)
		cancel()
	}
	if l.link != nil && l.link.Lost() {
		l.record.addGap(l.containers.whyGatewayIsLost())
	}
	if l.record.err() == nil {
		gap.Message = fmt.Sprintf("%s: %v", gap.Message, cause)
		l.record.addGap(gap)
	}
	_ = l.record.save(false) // the run is already marked as incomplete
	return l.record.err()
}

// Close removes the lab, unless it is to be kept. It works after any failure or interruption.
func (l *Lab) Close() error {
	if l.closed {
		return nil
	}
	l.closed = true
	var errs []error
	if l.link != nil {
		if l.options.Keep {
			// What the user now does by hand is no part of the last step.
			ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
			_, _ = wire.Begin.Call(ctx, l.link, wire.Gateway, wire.Phase{Proxy: l.activeProxy})
			cancel()
		}
		_ = l.link.Close()
	}
	if l.containers.engine != nil && !l.options.Keep {
		errs = append(errs, Remove(context.Background(), l.containers.engine, l.containers.lab))
	}
	l.background.Wait()
	if l.containers.engine != nil {
		_ = l.containers.engine.Close()
	}
	if l.mirror != nil {
		errs = append(errs, l.mirror.Close())
	}
	if l.record != nil {
		errs = append(errs, l.record.writer.Close())
	}
	return errors.Join(errs...)
}
