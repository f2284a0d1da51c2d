package node

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"

	"github.com/vishvananda/netlink"

	"github.com/proxygate/proxygate/harness/internal/agent/observer"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// Probe tries one of the things that a lab needs of the kernel, in a container that has nothing but the helper.
func Probe(what wire.Probe) error {
	switch what {
	case wire.ProbeMounts:
		return probeMounts()
	case wire.ProbeNetwork:
		return probeNetwork()
	case wire.ProbeObserver:
		return probeObserver()
	}
	return fmt.Errorf("no such probe: %s", what)
}

// probeMounts sets up a node's file systems and creates a cgroup, as systemd does for each unit.
func probeMounts() error {
	legacy, err := prepareMounts()
	if err != nil {
		return err
	}
	group := "/sys/fs/cgroup/probe"
	if legacy {
		group = "/sys/fs/cgroup/pids/probe"
	}
	if err := os.Mkdir(group, 0o755); err != nil {
		return err
	}
	_, err = os.Stat(group + "/cgroup.procs")
	return errors.Join(err, os.Remove(group))
}

func probeNetwork() error {
	bridge := &netlink.Bridge{LinkAttrs: netlink.NewLinkAttrs()}
	bridge.Name = "probe"
	if err := netlink.LinkAdd(bridge); err != nil {
		return fmt.Errorf("create a bridge: %w", err)
	}
	veth := netlink.NewVeth(netlink.NewLinkAttrs())
	veth.Name, veth.PeerName, veth.MasterIndex = "probe0", "probe1", bridge.Index
	if err := netlink.LinkAdd(veth); err != nil {
		return fmt.Errorf("create a veth pair: %w", err)
	}
	return nil
}

// probeObserver starts a process under the filter and lets it connect to this one.
func probeObserver() error {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() { _ = http.Serve(server, http.NotFoundHandler()) }()
	filters, err := net.ListenUnix("unix", &net.UnixAddr{Name: observerSocket})
	if err != nil {
		return err
	}
	a := new(agent)
	if a.observer, err = observer.New(nil, nil); err != nil {
		return err
	}
	go a.acceptFilters(filters)

	address := server.Addr().String()
	output, err := helper(wire.EnterRole, wire.Self(wire.CanaryRole, address, address)...).CombinedOutput()
	switch seen := a.observer.Drain(true); {
	case seen.Lost != "":
		return errors.New(seen.Lost)
	case err != nil:
		return fmt.Errorf("a process could not connect under the filter (%w): %s", err, output)
	case len(seen.Attempts) == 0:
		return errors.New("a process connected, but the kernel did not report it")
	}
	return nil
}
