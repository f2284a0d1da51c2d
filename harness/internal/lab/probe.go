package lab

import (
	"context"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/internal/lab/helperimage"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// Probe tries one thing that a lab needs, in a container with a node's privileges. It needs no node image.
// If the attempt itself fails, as opposed to the engine, the error is an engine.ExitError.
func Probe(ctx context.Context, e *engine.Engine, what wire.Probe) error {
	helper, err := helperimage.Ensure(ctx, e)
	if err != nil {
		return err
	}
	host := &container.HostConfig{Mounts: []mount.Mount{{Type: mount.TypeVolume, Target: wire.Scratch}}}
	isolate(host)
	allowSystemd(host)
	id, remove, err := e.Create(ctx,
		&container.Config{Image: helper.Ref, Entrypoint: helper.Command, Cmd: []string{string(wire.ProbeRole), string(what)}}, host)
	if err != nil {
		return err
	}
	defer remove()
	return e.Run(ctx, id)
}
