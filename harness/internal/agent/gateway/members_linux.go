package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

// members are the nodes and the controller, which join as their containers start.
type members struct {
	bridge netlink.Link
	all    []*member
	byName map[string]*member
	// byMAC names a packet's node whatever its source address, which may be a container's.
	byMAC map[string]*member
}

type member struct {
	wire.Member
	port    int
	claimed atomic.Bool
	// joined is closed once link or err is set.
	joined chan struct{}
	link   *wire.Link
	err    error
	// observerLost says why the member's observer can no longer be reached. It is empty while all is well.
	observerLost string
}

func newMembers(list []wire.Member, bridge netlink.Link) *members {
	m := &members{bridge: bridge, byName: map[string]*member{}, byMAC: map[string]*member{}}
	for i, description := range list {
		m.all = append(m.all, &member{Member: description, port: i, joined: make(chan struct{})})
		m.byName[description.Name], m.byMAC[macOf(i).String()] = m.all[i], m.all[i]
	}
	return m
}

// acceptJoins starts answering the members that ask to join.
func (m *members) acceptJoins(welcome wire.Welcome) error {
	for _, member := range m.all {
		welcome.Members = append(welcome.Members, member.Member)
	}
	listener, err := net.Listen("unix", wire.JoinSocket)
	if err != nil {
		return err
	}
	go acceptEach(listener, func(conn net.Conn) {
		name, netns, err := wire.ReceiveFD(conn.(*net.UnixConn))
		if err != nil {
			_ = conn.Close()
			return
		}
		defer unix.Close(netns)
		joiner := m.byName[name]
		// A node that starts a second time has lost its observer in between.
		if joiner == nil || joiner.claimed.Swap(true) {
			_ = conn.Close()
			return
		}
		if joiner.link, joiner.err = m.greet(joiner, conn, netns, welcome); joiner.err != nil {
			fmt.Fprintln(os.Stderr, joiner.err)
			_ = conn.Close()
		}
		close(joiner.joined)
	})
	return nil
}

func (m *members) greet(joiner *member, conn net.Conn, netns int, welcome wire.Welcome) (*wire.Link, error) {
	if err := plug(m.bridge, joiner.port, netns); err != nil {
		return nil, fmt.Errorf("connect %s to the lab: %w", joiner.Name, err)
	}
	welcome.Member = joiner.Member
	greeting, err := json.Marshal(welcome)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write(greeting); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(conn, make([]byte, 1)); err != nil {
		return nil, fmt.Errorf("%s ended while it was being set up", joiner.Name)
	}
	return wire.NewLink(conn, true)
}

// await waits for a member to join.
func (m *members) await(ctx context.Context, name string) (*wire.Link, error) {
	awaited := m.byName[name]
	if awaited == nil {
		return nil, fmt.Errorf("the lab has no node %q", name)
	}
	select {
	case <-awaited.joined:
		return awaited.link, awaited.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// open starts a stream to a member that has joined.
func (m *members) open(name string) (net.Conn, error) {
	if target := m.byName[name]; target != nil && target.present() {
		return target.link.Open(name)
	}
	return nil, fmt.Errorf("%s is not running", name)
}

func (m *member) present() bool {
	select {
	case <-m.joined:
		return m.err == nil
	default:
		return false
	}
}
