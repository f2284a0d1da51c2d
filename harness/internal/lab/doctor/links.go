package doctor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/moby/moby/api/types/container"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/internal/lab/image"
)

// checkLinks makes the lab's kinds of link in a container with no network: the API does not list them.
func checkLinks(ctx context.Context, e *engine.Engine, images []image.Status) Check {
	built := slices.IndexFunc(images, func(status image.Status) bool { return status.Image.ID != "" })
	if built < 0 {
		return Check{"network", Warning, "veth and bridge were not tried, as no image is built", "proxygate images " + image.DefaultNode + ", then doctor again"}
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	id, remove, err := e.Create(ctx,
		&container.Config{Image: images[built].Image.ID, Cmd: []string{"sh", "-exc", "ip link add br0 type bridge; ip link add type veth"}},
		&container.HostConfig{NetworkMode: "none", CapAdd: []string{"NET_ADMIN"}})
	if err == nil {
		defer remove()
		err = e.Run(ctx, id)
	}
	return linksOutcome(err)
}

func linksOutcome(err error) Check {
	if _, ran := errors.AsType[engine.ExitError](err); ran {
		return Check{"network", Failed, "a container could not make a bridge and a veth pair: " + err.Error(), "on the engine's host: modprobe -a bridge veth"}
	}
	if err != nil {
		return Check{"network", Failed, "the engine could not run a container: " + err.Error(), "look at the engine's log and settings"}
	}
	return Check{Name: "network", State: OK, Found: "a container made a bridge and a veth pair"}
}
