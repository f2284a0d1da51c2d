package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/internet/mirror"
	"github.com/proxygate/proxygate/harness/internal/lab/helperimage"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Visit is a link to a lab that another command started.
type Visit struct {
	Summary
	// Scenario is as the lab was started with it, and Out is the run's folder.
	Scenario *scenario.Scenario
	Out      string

	file   string
	engine *engine.Engine
	helper helperimage.Image
	link   *wire.Link
	mirror atomic.Pointer[mirror.Mirror]
}

// Open links up with a lab's gateway.
func Open(ctx context.Context, e *engine.Engine, lab Summary) (*Visit, error) {
	if lab.State == Dead {
		return nil, fmt.Errorf("lab %s has lost its gateway: remove it with proxygate down %s", lab.ID, lab.ID)
	}
	gateway, err := e.Client.ContainerInspect(ctx, containerName(lab.ID, wire.Gateway), client.ContainerInspectOptions{})
	if err != nil {
		return nil, err
	}
	v := &Visit{Summary: lab, engine: e, helper: helperimage.Image{Command: gateway.Container.Config.Entrypoint}}
	_, streams, err := v.exec(ctx, wire.Gateway, client.ExecCreateOptions{Cmd: []string{string(wire.DialRole)}})
	if err != nil {
		return nil, err
	}
	if v.link, err = linkOver(streams, io.Discard); err != nil {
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
	// The gateway asks its newest visitor for what the mirror has. On another machine there is none.
	if recorded, err := openMirror(v.Scenario, false); err == nil {
		v.mirror.Store(recorded)
	}
	go v.link.Serve(wire.Host, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mirrorHandler{v.mirror.Load()}.ServeHTTP(w, r)
	}), nil)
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

// Flows shows the lab's flows so far, redacted, and with follow those to come, until ctx ends or the lab does.
func (v *Visit) Flows(ctx context.Context, follow bool, show func(evidence.Flow) error) error {
	scrub := rundir.Scrubber(v.Scenario.Proxy.Auth)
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

// Reload reads the scenario's file again, for edits to its steps and its policy.
func (v *Visit) Reload() error {
	if v.file == "" {
		return nil
	}
	edited, err := scenario.Load(v.file)
	if err != nil {
		return InputError{err}
	}
	old := v.Scenario
	edited.Name, edited.Dir, edited.Internet.Mirror = old.Name, old.Dir, old.Internet.Mirror
	if fixedPart(edited) != fixedPart(old) {
		return InputError{fmt.Errorf("the nodes, network, proxy, internet or internal of %s have changed, which needs a new lab", v.file)}
	}
	v.Scenario = edited
	return nil
}

// fixedPart is what a running lab cannot change, in a form that does not tell nil from empty.
func fixedPart(sc *scenario.Scenario) string {
	nodes := slices.Clone(sc.Nodes)
	for i := range nodes {
		nodes[i].Vars, nodes[i].Groups = nil, nil
	}
	part := scenario.Scenario{Nodes: nodes, Network: sc.Network, Proxy: sc.Proxy, Internet: sc.Internet, Internal: sc.Internal}
	text, _ := json.Marshal(part) // without Vars, nothing in it can fail to encode
	return string(text)
}

// skipEvents returns the offset after what the user did by hand, which is no evidence.
func (v *Visit) skipEvents(ctx context.Context) (int64, error) {
	if _, err := ask(ctx, v.link, wire.Flush, wire.Gateway, wire.None{}); err != nil {
		return 0, err
	}
	page, err := ask(ctx, v.link, wire.Events, wire.Gateway, -1)
	return page.Next, err
}

// Resume makes the visit a lab that runs steps into the same output folder. Closing that lab keeps it.
func (v *Visit) Resume(ctx context.Context, options Options) (*Lab, error) {
	if v.State != Kept {
		return nil, InputError{fmt.Errorf("lab %s is in use by the command that started it", v.ID)}
	}
	saved, err := rundir.Open(v.Out)
	if err != nil {
		return nil, InputError{fmt.Errorf("the evidence of lab %s is needed to go on: %w", v.ID, err)}
	}
	if saved.Run.Lab != v.ID {
		return nil, InputError{fmt.Errorf("a later run has replaced the evidence of lab %s in %s", v.ID, v.Out)}
	}
	options.Keep, options.Out = true, v.Out
	l, err := newLab(v.ID, v.Scenario, options)
	if err != nil {
		return nil, err
	}
	// Before it has the link: closing that would disturb a rerun that is under way.
	if err := l.write(rundir.Append); err != nil {
		return nil, err
	}
	// Only with the folder locked is no other rerun adding to the run, or to the gateway's events.
	if saved, err = rundir.Open(v.Out); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	end, err := v.skipEvents(ctx)
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	v.mirror.Store(l.mirror)
	l.engine, l.helper, l.link, l.run = v.engine, v.helper, v.link, saved.Run
	l.feed.recording, l.feed.offset, l.feed.flows = true, end, saved.Run.Flows
	for _, m := range l.members {
		m.started = slices.ContainsFunc(l.run.Nodes, func(node evidence.Node) bool { return node.Name == m.Name })
	}
	if len(l.run.Steps) > 0 {
		l.inForce = l.run.Steps[len(l.run.Steps)-1].Proxy
	}
	return l, nil
}
