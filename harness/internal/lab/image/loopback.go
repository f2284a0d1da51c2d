package image

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/harness/internal/agent/relay"
	"github.com/proxygate/proxygate/harness/internal/lab/helperimage"
	"github.com/proxygate/proxygate/harness/internal/text/tail"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// rewriteLoopback finds the proxies and pip indexes that are on loopback, which in a container would name the
// container itself. It returns a map from the address that the build will dial to the one on this machine.
func (a *access) rewriteLoopback() (routes map[string]string) {
	routes = map[string]string{}
	for _, name := range []string{"http_proxy", "https_proxy", "PIP_PROXY", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"} {
		for address := range strings.FieldsSeq(a.env[name]) {
			u, err := url.Parse(address)
			if err != nil {
				continue
			}
			host, port := u.Hostname(), cmp.Or(u.Port(), map[string]string{"https": "443"}[u.Scheme], "80")
			ip := net.ParseIP(host)
			inside := net.JoinHostPort("127.0.0.1", port)
			switch {
			case strings.EqualFold(host, "localhost"):
			case ip.IsLoopback() && ip.To4() != nil:
				inside = net.JoinHostPort(host, port)
			case ip.IsLoopback() || ip.IsUnspecified():
				// A container may have no IPv6, not even on loopback.
				a.env[name] = strings.ReplaceAll(a.env[name], u.Host, inside)
			default:
				continue
			}
			routes[inside] = net.JoinHostPort(host, port)
		}
	}
	return routes
}

// buildNetwork returns a network in which a build container reaches the engine's own network, and the loopback addresses in routes.
func (b builder) buildNetwork(ctx context.Context, routes map[string]string) (network container.NetworkMode, release func(), err error) {
	if len(routes) == 0 {
		return "", func() {}, nil
	}
	var refusal error
	for _, address := range routes {
		conn, err := net.DialTimeout("tcp", address, 5*time.Second)
		if err == nil {
			_ = conn.Close()
			return b.startRelay(ctx, routes)
		}
		refusal = err
	}
	// Docker's client configuration can name a proxy on a remote engine's loopback, for docker build --network=host.
	b.logf("your proxy or pip index does not answer on this machine (%v): trying the loopback of the engine's machine", refusal)
	return "host", func() {}, nil
}

func (b builder) startRelay(ctx context.Context, routes map[string]string) (network container.NetworkMode, release func(), err error) {
	helper, err := helperimage.Ensure(ctx, b.engine)
	if err != nil {
		return "", nil, err
	}
	// The relay ends when its standard input closes, even if this process is killed.
	id, remove, err := b.engine.Create(ctx, &container.Config{
		Image: helper.Ref, Entrypoint: helper.Command, Cmd: []string{string(wire.RelayRole)}, Hostname: buildHostname,
		OpenStdin: true, StdinOnce: true, AttachStdin: true,
	}, &container.HostConfig{AutoRemove: true, LogConfig: container.LogConfig{Type: "none"}})
	if err != nil {
		return "", nil, err
	}
	var stderr tail.Buffer
	defer func() {
		if err != nil {
			remove()
			err = withOutput(fmt.Errorf("pass this machine's loopback on to the build: %w", err), stderr.String())
		}
	}()
	attached, err := b.engine.Client.ContainerAttach(ctx, id, client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return "", nil, err
	}
	link, err := helperimage.Link(attached.HijackedResponse, &stderr)
	if err != nil {
		return "", nil, err
	}
	if _, err = b.engine.Client.ContainerStart(ctx, id, client.ContainerStartOptions{}); err == nil {
		err = relay.Forward(ctx, link, routes)
	}
	if err != nil {
		_ = link.Close()
		return "", nil, err
	}
	return container.NetworkMode("container:" + id), func() { remove(); _ = link.Close() }, nil
}
