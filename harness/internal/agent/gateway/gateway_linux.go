// Package gateway is the lab's helper inside the gateway container. It is the
// nodes' switch, router, DNS server, proxies and internet, and it keeps the
// log of events that the host turns into evidence.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/proxygate/proxygate/harness/internal/agent/netcfg"
	"github.com/proxygate/proxygate/harness/internal/internet"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
	"github.com/proxygate/proxygate/harness/scenario"
)

// controlSocket is outside the shared volume, so no node can reach it.
const controlSocket = "/control.sock"

type gateway struct {
	mux *http.ServeMux
	log *eventLog
	// configured is closed once the fields below it are set.
	configured chan struct{}
	world      *world
	recorder   *recorder
	members    *members

	keep atomic.Bool
	mu   sync.Mutex
	// hosts are the attached host processes; the newest that is alive answers for the mirror.
	hosts []*wire.Link
}

// Main serves the host on the standard streams. When that link is lost the
// gateway ends, unless the lab is to be kept; a later run then sweeps the lab away.
func Main() error {
	if err := netcfg.CheckSealed(); err != nil {
		return err
	}
	log, err := newEventLog()
	if err != nil {
		return err
	}
	g := &gateway{mux: http.NewServeMux(), log: log, configured: make(chan struct{})}
	g.route()
	control, err := net.Listen("unix", controlSocket)
	if err != nil {
		return err
	}
	go acceptEach(control, func(conn net.Conn) { g.serveHost(conn) })
	g.serveHost(stdio{os.Stdin, os.Stdout})
	if g.keep.Load() {
		select {}
	}
	return nil
}

// Dial joins the standard streams to a running gateway.
func Dial() error {
	conn, err := net.Dial("unix", controlSocket)
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.Close()
	}()
	_, _ = io.Copy(os.Stdout, conn)
	return nil
}

type stdio struct {
	io.Reader
	io.Writer
}

func (stdio) Close() error { return nil }

func acceptEach(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors, for now
			continue
		}
		go serve(conn)
	}
}

func (g *gateway) serveHost(pipe io.ReadWriteCloser) {
	link, err := wire.NewLink(pipe, false)
	if err != nil {
		return
	}
	g.mu.Lock()
	g.hosts = append(g.hosts, link)
	g.mu.Unlock()
	link.Serve(wire.Gateway, g.mux, func(to string, stream net.Conn) {
		<-g.configured
		onward, err := g.members.open(to)
		if err != nil {
			_ = stream.Close()
			return
		}
		wire.Splice(stream, onward)
	})
}

func (g *gateway) route() {
	g.mux.HandleFunc(wire.Unpack, tarball.ServeUnpack)
	wire.Configure.Handle(g.mux, func(_ context.Context, description wire.World) (wire.None, error) {
		return wire.None{}, g.configure(description)
	})
	wire.Reconfigure.Handle(g.mux, func(_ context.Context, content wire.Content) (wire.None, error) {
		return wire.None{}, g.world.serve(content)
	})
	wire.ContentVariables.Handle(g.mux, func(context.Context, wire.None) (scenario.Vars, error) {
		return g.world.content.Load().internet.Variables()
	})
	wire.Prove.Handle(g.mux, func(ctx context.Context, name string) (wire.None, error) {
		return wire.None{}, g.prove(ctx, name)
	})
	wire.Begin.Handle(g.mux, func(_ context.Context, phase wire.Phase) (wire.None, error) {
		g.recorder.begin(phase, g.world.proxies)
		return wire.None{}, g.world.begin(phase)
	})
	wire.Flush.Handle(g.mux, func(context.Context, wire.None) (wire.None, error) {
		g.recorder.flush(g.world.proxies)
		return wire.None{}, nil
	})
	wire.Recall.Handle(g.mux, func(ctx context.Context, _ wire.None) (wire.Memo, error) {
		select {
		case <-g.configured:
			return g.world.content.Load().Memo, nil
		case <-ctx.Done():
			return wire.Memo{}, ctx.Err()
		}
	})
	wire.Events.Handle(g.mux, func(_ context.Context, offset int64) (wire.Page, error) { return g.log.read(offset) })
}

func (g *gateway) configure(description wire.World) error {
	g.keep.Store(description.Keep)
	bridge, err := makeBridge(description.Network)
	if err != nil {
		return fmt.Errorf("make the lab's network (the engine's kernel needs bridge and veth): %w", err)
	}
	g.members = newMembers(description.Members, bridge)
	if g.recorder, err = newRecorder(g.log, g.members, description.Network); err != nil {
		return err
	}
	added := &addedAddresses{bridge: bridge, owners: map[netip.Addr][]*member{}}
	fromHost := internet.Config{Fallback: hostMirror{g}, ImageFile: g.imageFile, Git: g.uploadPack}
	if g.world, err = newWorld(description, g.recorder, added, fromHost); err != nil {
		return err
	}
	g.recorder.start(description, g.world)
	welcome, err := g.world.welcome()
	if err != nil {
		return err
	}
	if err := g.members.acceptJoins(welcome); err != nil {
		return err
	}
	for _, m := range g.members.all {
		go added.follow(m, g.recorder)
	}
	close(g.configured)
	return nil
}

// prove shows that a node's connections are seen and named, before any step relies on that.
func (g *gateway) prove(ctx context.Context, name string) error {
	link, err := g.members.await(ctx, name)
	if err != nil {
		return err
	}
	if _, err := wire.Booted.Call(ctx, link, name, wire.None{}); err != nil {
		return err
	}
	var output strings.Builder
	canary := wire.Command{Args: wire.Self(wire.CanaryRole, g.world.proxyAddresses[0].String(), g.world.canaryAddress().String())}
	if status, err := link.Run(ctx, name, canary, &output); err != nil || status != 0 {
		return errors.Join(fmt.Errorf("the canary failed: %s", strings.TrimSpace(output.String())), err)
	}
	if proof := g.recorder.proof(name); !proof.Direct || !proof.OnWire || !proof.Proxied {
		return fmt.Errorf("the observer missed one of the lab's test connections: it saw %+v", proof)
	}
	return nil
}
