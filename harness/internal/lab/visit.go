package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/lab/helperimage"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Visit is a connection to a lab that another command started.
type Visit struct {
	Summary
	// Scenario is the one that the lab was started with, and Out is the run's folder.
	Scenario *scenario.Scenario
	Out      string

	file    string
	engine  *engine.Engine
	helper  helperimage.Image
	link    *wire.Link
	content *hostContent
}

// Open connects to a lab's gateway.
func Open(ctx context.Context, e *engine.Engine, lab Summary) (*Visit, error) {
	if lab.State == Dead {
		return nil, fmt.Errorf("lab %s cannot be used, because its gateway container has stopped: remove it with proxygate down %s", lab.ID, lab.ID)
	}
	gateway, err := e.Client.ContainerInspect(ctx, containerName(lab.ID, wire.Gateway), client.ContainerInspectOptions{})
	if err != nil {
		return nil, err
	}
	v := &Visit{Summary: lab, engine: e, content: new(hostContent), helper: helperimage.Image{Command: gateway.Container.Config.Entrypoint}}
	_, streams, err := v.exec(ctx, wire.Gateway, client.ExecCreateOptions{Cmd: []string{string(wire.DialRole)}})
	if err != nil {
		return nil, err
	}
	if v.link, err = helperimage.Link(streams, io.Discard); err != nil {
		return nil, err
	}
	memo, err := ask(ctx, v.link, wire.Recall, wire.Gateway, wire.None{})
	if err == nil {
		v.Scenario, err = scenario.Parse(memo.Scenario, memo.Name)
	}
	if err != nil {
		return nil, errors.Join(err, v.link.Close())
	}
	v.Scenario.Dir, v.Out, v.file = memo.Dir, memo.Out, memo.File
	// The gateway sends its mirror requests to whoever connected last. On another machine the mirror's folder does not exist.
	recorded, _ := openMirror(v.Scenario, false)
	v.content.set(v.Scenario, recorded)
	go serveGateway(v.link, e, lab.ID, v.content)
	return v, nil
}

// Close leaves the lab as it is.
func (v *Visit) Close() error { return v.link.Close() }

// exec starts the helper in one of the lab's containers, in the role that options.Cmd gives.
func (v *Visit) exec(ctx context.Context, member string, options client.ExecCreateOptions) (string, client.HijackedResponse, error) {
	options.Cmd = slices.Concat(v.helper.Command, options.Cmd)
	options.AttachStdin, options.AttachStdout, options.AttachStderr = true, true, true
	created, err := v.engine.Client.ExecCreate(ctx, containerName(v.ID, member), options)
	if err != nil {
		return "", client.HijackedResponse{}, err
	}
	attached, err := v.engine.Client.ExecAttach(ctx, created.ID, client.ExecAttachOptions{TTY: options.TTY})
	return created.ID, attached.HijackedResponse, err
}

// Flows shows the lab's flows so far, redacted. With follow, it also shows new ones until ctx ends or the lab is removed.
func (v *Visit) Flows(ctx context.Context, follow bool, show func(evidence.Flow) error) error {
	scrub := rundir.SecretsOf(v.Scenario).Flow
	for offset := int64(0); ; {
		page, err := ask(ctx, v.link, wire.Events, wire.Gateway, offset)
		if err != nil && follow && (ctx.Err() != nil || v.link.Lost()) {
			return nil
		} else if err != nil {
			return err
		}
		for _, event := range page.Events {
			if event.Flow != nil {
				if err := show(scrub(*event.Flow)); err != nil {
					return err
				}
			}
		}
		if offset = page.Next; !page.More && !follow {
			return nil
		} else if !page.More {
			time.Sleep(pollEvery)
		}
	}
}
