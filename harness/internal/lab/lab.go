// Package lab runs a scenario's steps in sealed containers and writes the
// evidence into an output folder. It only collects: it judges nothing.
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

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/internet/mirror"
	"github.com/proxygate/proxygate/harness/internal/lab/helperimage"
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
	// Command reproduces the run, for the reports. File is the scenario's file, for Attach to read again.
	Command, File string
	// Keep leaves the containers up at Close.
	Keep bool
	// Record lets the host fetch what the scenario's mirror lacks.
	Record bool
	// Progress is told what is going on. Calls may be concurrent.
	Progress func(Progress)
	// Output gets the steps' output as it comes, redacted.
	Output io.Writer
}

// Progress is a piece of news. One field is set, or Step and Task.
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

// InputError is a fault in what the user gave, not trouble with the lab.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

// Lab is a running lab. Its methods are not safe for concurrent use.
type Lab struct {
	id       string
	scenario *scenario.Scenario
	options  Options
	redactor *redact.Redactor
	engine   *engine.Engine
	helper   helperimage.Image
	mirror   *mirror.Mirror
	link     *wire.Link
	writer   *rundir.Writer
	members  []*member
	// inForce is the proxy that the steps so far have named.
	inForce scenario.ProxyChoice
	// projects holds the local folders that the controller has been given.
	projects map[string]bool

	// sound is cancelled, with the cause, as soon as evidence is known to be missing.
	sound  context.Context
	broken context.CancelCauseFunc
	// background is what Close has to wait for.
	background sync.WaitGroup
	closed     bool

	feed feed

	// mu guards run while a step is under way.
	mu  sync.Mutex
	run evidence.Run
}

// Start brings a lab up and proves that it sees. If it fails after the output
// folder was made, the folder says why, and no container is left.
func Start(ctx context.Context, sc *scenario.Scenario, options Options) (*Lab, error) {
	id := make([]byte, 4)
	_, _ = rand.Read(id)
	l, err := newLab(hex.EncodeToString(id), sc, options)
	if err != nil {
		return nil, err
	}
	if err := l.write(rundir.Create); err != nil {
		return nil, err
	}
	l.run = evidence.Run{Proxygate: version.String(), Lab: l.id, Started: time.Now(), Command: options.Command, Proxies: proxiesOf(sc)}
	if err = l.save(false); err == nil {
		err = l.start(ctx)
	}
	if err != nil {
		l.options.Keep = false
		return nil, errors.Join(l.giveUp(ctx, "the lab did not start", err), l.Close())
	}
	return l, nil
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
	l := &Lab{id: id, scenario: &own, options: options, inForce: scenario.FirstProxy, projects: map[string]bool{}}
	l.feed.seen = map[string][]evidence.Holder{}
	l.sound, l.broken = context.WithCancelCause(context.Background())
	l.members = membersOf(l.scenario)
	if auth := sc.Proxy.Auth; auth != nil {
		l.redactor = redact.New(auth.User, auth.Password)
	}
	if l.mirror, err = openMirror(l.scenario, options.Record); err != nil {
		return nil, InputError{err}
	}
	return l, nil
}

// write opens the output folder, or closes the lab.
func (l *Lab) write(open func(string, *scenario.Scenario) (*rundir.Writer, error)) (err error) {
	if l.writer, err = open(l.options.Out, l.scenario); err == nil {
		return nil
	}
	if errors.Is(err, rundir.ErrBusy) {
		err = InputError{err}
	}
	return errors.Join(err, l.Close())
}

// Check finds what is wrong with a scenario without asking the engine.
func Check(sc *scenario.Scenario, record bool) error {
	if err := cmp.Or(sc.Validate(), sc.ValidateSteps(sc.Steps...)); err != nil {
		return err
	}
	var errs []error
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

// ID names the lab among others on its engine.
func (l *Lab) ID() string { return l.id }

// save writes run.json. Only a complete run can pass.
func (l *Lab) save(complete bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.run.Complete = complete
	return l.writer.Save(l.run)
}

// gap records that evidence is missing, and stops whatever is under way.
func (l *Lab) gap(why string) {
	l.mu.Lock()
	if !slices.Contains(l.run.Gaps, why) {
		l.run.Gaps = append(l.run.Gaps, why)
	}
	l.mu.Unlock()
	l.broken(errors.New(why))
}

// giveUp saves what has been recorded so far, with the reason why there is no more, and returns that reason.
func (l *Lab) giveUp(ctx context.Context, what string, cause error) error {
	if ctx.Err() != nil {
		cause = fmt.Errorf("interrupted (%w)", context.Cause(ctx))
	}
	if l.link != nil {
		// The gateway may know the true cause, and holds the last flows.
		salvage, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		_ = l.flush(salvage)
		cancel()
		if l.link.Lost() {
			l.gatewayLost()
		}
	}
	if l.sound.Err() == nil {
		l.gap(l.redactor.String(fmt.Sprintf("%s: %v", what, cause)))
	}
	_ = l.save(false) // the run is already marked as incomplete
	return context.Cause(l.sound)
}

// guard gives a context that also ends when the lab breaks.
func (l *Lab) guard(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(l.sound, func() { cancel(context.Cause(l.sound)) })
	return ctx, func() { stop(); cancel(nil) }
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
			_, _ = wire.Begin.Call(ctx, l.link, wire.Gateway, wire.Phase{Proxy: l.inForce})
			cancel()
		}
		_ = l.link.Close()
	}
	if l.engine != nil && !l.options.Keep {
		errs = append(errs, Remove(context.Background(), l.engine, l.id))
	}
	l.background.Wait()
	if l.engine != nil {
		_ = l.engine.Close()
	}
	if l.mirror != nil {
		errs = append(errs, l.mirror.Close())
	}
	if l.writer != nil {
		errs = append(errs, l.writer.Close())
	}
	return errors.Join(errs...)
}
