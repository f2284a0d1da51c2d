package lab

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/lab/helperimage"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
	"github.com/proxygate/proxygate/harness/scenario"
)

// bootTimeout allows for a hundred nodes on a small machine. One node alone boots in a second or two.
const bootTimeout = 5 * time.Minute

func (l *Lab) start(ctx context.Context) (err error) {
	if l.containers.engine, err = engine.Connect(ctx); err != nil {
		return err
	}
	l.record.update(func(run *evidence.Run) { run.Engine = l.containers.engine.Version })
	l.background.Go(func() { sweep(context.WithoutCancel(ctx), l.containers.engine) })

	needed := func(m *member) bool { return !m.controller() || slices.ContainsFunc(l.scenario.Steps, needsController) }
	// This includes the nodes that join later, so that a missing image is reported before the deploy and not after it.
	if err := l.ensureImages(ctx, l.pick(needed)); err != nil {
		return err
	}
	if l.containers.helper, err = helperimage.Ensure(ctx, l.containers.engine); err != nil {
		return err
	}
	gateway, err := l.containers.createGateway(ctx)
	if err != nil {
		return err
	}
	first := l.pick(func(m *member) bool { return m.node.Joins == "" && needed(m) })
	configure := func(ctx context.Context) (err error) {
		if l.link, err = l.containers.startGateway(ctx, gateway); err != nil {
			return err
		}
		go serveGateway(l.link, l.containers.engine, l.containers.lab, l.content)
		return l.configureGateway(ctx)
	}
	if err := l.boot(ctx, first, "", configure); err != nil {
		return err
	}
	return l.record.save(false)
}

func usesAnsible(sc *scenario.Scenario) bool {
	return slices.ContainsFunc(sc.Steps, func(step scenario.Step) bool { return step.Playbook != "" })
}

func (l *Lab) configureGateway(ctx context.Context) error {
	sc := l.scenario
	world := wire.World{Network: sc.Network, Proxy: sc.Proxy, Internal: sc.Internal, Keep: l.options.Keep}
	for _, m := range l.members {
		world.Members = append(world.Members, m.Member)
	}
	var err error
	if world.Content, err = l.prepareContent(ctx); err != nil {
		return err
	}
	if _, err := wire.Configure.Call(ctx, l.link, wire.Gateway, world); err != nil {
		return err
	}
	l.feed = newFeed(l.link, l.record, l.options.Progress)
	return nil
}

// prepareContent gets the host and the gateway ready to serve the scenario's fake internet, and describes that to the gateway.
func (l *Lab) prepareContent(ctx context.Context) (wire.Content, error) {
	sc := l.scenario
	// The folder is a new one each time, since the gateway may still be serving from the last.
	content := wire.Content{Folder: "/content/" + newID()}
	if l.mirror != nil {
		content.MirrorHosts = l.mirror.Hosts()
	}
	text, err := sc.YAML()
	if err != nil {
		return content, err
	}
	content.Memo = wire.Memo{Scenario: text, Name: sc.Name, Dir: sc.Dir, Out: absolute(l.options.Out), File: absolute(l.options.File)}
	l.content.set(sc, l.mirror)
	content.Internet, err = l.internetContent(ctx, content.Folder)
	return content, err
}

// absolute is for paths that a command started in another folder will read.
func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil && path != "" {
		return whole
	}
	return path
}

// boot starts members in parallel, checks that each one's traffic is recorded, and reads
// the settings that it starts with. meanwhile, if set, prepares the gateway while they start.
func (l *Lab) boot(ctx context.Context, members []*member, step string, meanwhile func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	ready := make(chan struct{})
	group.Go(func() error {
		if meanwhile != nil {
			if err := meanwhile(ctx); err != nil {
				return err
			}
		}
		close(ready)
		return nil
	})
	for _, m := range members {
		group.Go(func() error {
			if err := l.bootOne(ctx, m, ready); err != nil {
				return fmt.Errorf("%s (image %s): %w", m.Name, m.spec.Name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, m := range members {
		m.started = true
		node := evidence.Node{
			Name: m.Name, Addresses: wire.Addresses(m.Prefixes), Image: m.image.Ref, ImageID: m.image.ID, Joined: step, Controller: m.controller(),
			Distribution: m.image.Distribution, ImitatedBy: m.image.ImitatedBy,
		}
		l.record.update(func(run *evidence.Run) { run.Nodes = append(run.Nodes, node) })
	}
	return nil
}

func (l *Lab) bootOne(ctx context.Context, m *member, gatewayReady <-chan struct{}) error {
	id, err := l.containers.startMember(ctx, m)
	if err != nil {
		return err
	}
	ctx, ended := context.WithCancelCause(ctx)
	defer ended(nil)
	go func() { ended(l.containers.awaitExit(ctx, id)) }()
	select {
	case <-gatewayReady:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	booting, cancel := context.WithTimeoutCause(ctx, bootTimeout, fmt.Errorf("the container has not booted after %v", bootTimeout))
	defer cancel()
	if _, err := wire.Prove.Call(booting, l.link, wire.Gateway, m.Name); err != nil {
		// If the container is ending, its output explains more than this error does.
		select {
		case <-booting.Done():
			return context.Cause(booting)
		case <-time.After(time.Second):
			return err
		}
	}
	if err := errors.Join(l.installStandIns(booting, m), l.installGuard(booting, m)); err != nil {
		return err
	}
	if !l.readsSettingsOf(m) {
		return nil
	}
	snapshot, err := l.readSettings(booting, m)
	if err != nil {
		return err
	}
	return l.record.writer.Snapshot(snapshot)
}

// send copies files to a member or the gateway.
func send(ctx context.Context, link *wire.Link, to string, files ...tarball.Entry) error {
	if len(files) == 0 {
		return nil
	}
	archive := tarball.Pack(files...)
	defer archive.Close()
	response, err := link.Stream(ctx, to, wire.Unpack, archive)
	if err != nil {
		return fmt.Errorf("copy files: %w", err)
	}
	return response.Body.Close()
}
