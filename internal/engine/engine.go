// Package engine finds the container engine and connects to it.
package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	tclog "github.com/testcontainers/testcontainers-go/log"
)

// answerWithin is long enough for a busy engine. One that is absent refuses at once.
const answerWithin = 10 * time.Second

// Engine is a Docker or Podman service that has answered.
type Engine struct {
	Client *client.Client
	// Provider shares Client. It starts no reaper and joins containers to no network of its own.
	Provider *testcontainers.DockerProvider
	// Version is the engine's release, such as 20.10.24.
	Version string
	// Host is its address, as DOCKER_HOST would give it.
	Host string
	// Arch is its architecture, as GOARCH would give it.
	Arch string
}

// Connect returns the engine that the user chose, else the first that answers at a usual place.
// A chosen engine that does not answer is an error: a lab must not start somewhere else instead.
func Connect(ctx context.Context) (*Engine, error) {
	environ.Lock()
	defer environ.Unlock()

	e, err := find(ctx, os.Getenv, usualSockets(os.Getenv))
	if err != nil {
		return nil, err
	}
	if e.Provider, err = newProvider(e); err != nil {
		_ = e.Close()
		return nil, fmt.Errorf("container engine at %s: %w", e.Host, err)
	}
	return e, nil
}

// Close drops the idle connections.
func (e *Engine) Close() error { return e.Client.Close() }

func find(ctx context.Context, getenv func(string) string, sockets []string) (*Engine, error) {
	host, chosenBy, err := chosenHost(getenv)
	if err != nil {
		return nil, err
	}
	if host != "" {
		e, err := dial(ctx, host)
		if err != nil {
			return nil, fmt.Errorf("cannot use the container engine at %s, chosen by %s: %w", host, chosenBy, err)
		}
		return e, nil
	}

	var tried strings.Builder
	for _, socket := range sockets {
		if _, err := os.Stat(socket); err != nil {
			continue
		}
		e, err := dial(ctx, "unix://"+socket)
		if err == nil {
			return e, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		fmt.Fprintf(&tried, "\n  %s: %v", socket, err)
	}
	return nil, fmt.Errorf("no container engine answers: start Docker, set DOCKER_HOST, or run `make engine` in proxygate's checkout%s", &tried)
}

func dial(ctx context.Context, host string) (*Engine, error) {
	// Not client.FromEnv: once a transport has seen a tcp:// host, it keeps the host's proxy even for a socket.
	options := []client.Opt{client.WithHost(host), client.WithAPIVersionFromEnv()}
	switch {
	case strings.HasPrefix(host, "unix://"):
	case strings.HasPrefix(host, "tcp://"):
		options = append([]client.Opt{client.WithTLSClientConfigFromEnv()}, options...)
	case strings.HasPrefix(host, "ssh://"):
		return nil, errors.New("ssh:// is not supported: forward the engine's socket with `ssh -L` and name that in DOCKER_HOST")
	default:
		return nil, errors.New("the address must start with unix:// or tcp://")
	}
	c, err := client.New(options...)
	if err != nil {
		return nil, err
	}

	limited, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	var version client.ServerVersionResult
	if _, err = c.Ping(limited, client.PingOptions{NegotiateAPIVersion: true}); err == nil {
		version, err = c.ServerVersion(limited, client.ServerVersionOptions{})
	}
	switch {
	case err == nil && version.Os == "linux":
		return &Engine{Client: c, Version: version.Version, Host: host, Arch: version.Arch}, nil
	case err == nil:
		err = fmt.Errorf("it runs %q containers, and the lab needs Linux ones", version.Os)
	case ctx.Err() == nil && limited.Err() != nil:
		err = fmt.Errorf("no answer within %s", answerWithin)
	case strings.Contains(err.Error(), "permission denied"):
		err = errors.New("permission denied: join the docker group and log in again")
	}
	_ = c.Close()
	return nil, err
}

// environ keeps one Connect from reading the variables that another has lent to testcontainers.
var environ sync.Mutex

// newProvider configures testcontainers, which takes its settings from the environment alone,
// once per process, and panics when it dislikes them.
func newProvider(e *Engine) (provider *testcontainers.DockerProvider, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("testcontainers: %v", cause)
		}
	}()
	// Ryuk is a pulled image. The lab sweeps up by its own labels.
	defer lend("TESTCONTAINERS_RYUK_DISABLED", "true")()
	defer lend("DOCKER_HOST", e.Host)()
	if strings.HasPrefix(e.Host, "unix://") {
		defer lend("DOCKER_CERT_PATH", "")()
	}
	tclog.SetDefault(tclog.NewNoopLogger())

	// With any other default network, containers would silently join "bridge" or "reaper_default".
	provider, err = testcontainers.NewDockerProvider(testcontainers.WithDefaultBridgeNetwork(noNetwork))
	if err != nil {
		return nil, err
	}
	provider.SetClient(networkless{e.Client})
	return provider, nil
}

const noNetwork = "none"

// networkless shows testcontainers no network but "none". Podman takes that as a mode yet does not
// list it, and testcontainers would then create a bridge and attach every container to it.
type networkless struct{ *client.Client }

func (networkless) NetworkList(context.Context, client.NetworkListOptions) (client.NetworkListResult, error) {
	return client.NetworkListResult{Items: []network.Summary{{Network: network.Network{Name: noNetwork}}}}, nil
}

func lend(name, value string) (restore func()) {
	old, had := os.LookupEnv(name)
	_ = os.Setenv(name, value)
	if had {
		return func() { _ = os.Setenv(name, old) }
	}
	return func() { _ = os.Unsetenv(name) }
}
