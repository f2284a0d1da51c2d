package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/proxygate/proxygate/harness/internal/agent/netcfg"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// joinTimeout covers a gateway that starts late on a busy engine.
const joinTimeout = 2 * time.Minute

// join hands this container's network namespace to the gateway, which connects it to the lab's bridge.
func join(name string) (*net.UnixConn, wire.Welcome, error) {
	var welcome wire.Welcome
	if err := netcfg.CheckSealed(); err != nil {
		return nil, welcome, err
	}
	address := &net.UnixAddr{Name: wire.JoinSocket}
	conn, err := net.DialUnix("unix", nil, address)
	for deadline := time.Now().Add(joinTimeout); err != nil; conn, err = net.DialUnix("unix", nil, address) {
		if time.Now().After(deadline) {
			return nil, welcome, fmt.Errorf("the gateway does not answer: %w", err)
		}
		time.Sleep(10 * time.Millisecond)
	}
	netns, err := os.Open("/proc/self/ns/net")
	if err != nil {
		return nil, welcome, err
	}
	defer netns.Close()
	if err := wire.SendFD(conn, name, int(netns.Fd())); err != nil {
		return nil, welcome, err
	}
	// The gateway says no more until it is answered, so the decoder cannot read ahead.
	if err := json.NewDecoder(conn).Decode(&welcome); err != nil {
		return nil, welcome, fmt.Errorf("the gateway refused this node: %w", err)
	}
	return conn, welcome, configureNetwork(welcome)
}

// switchIPv6 gives a node IPv6 only if the lab has it. Engines differ in what a new network namespace starts with.
func switchIPv6(on bool) error {
	const conf = "/proc/sys/net/ipv6/conf/"
	if on {
		return errors.Join(os.WriteFile(conf+wire.Interface+"/accept_dad", []byte("0"), 0), os.WriteFile(conf+"all/disable_ipv6", []byte("0"), 0))
	}
	if !exists(conf) {
		return nil // the kernel has no IPv6
	}
	return os.WriteFile(conf+"all/disable_ipv6", []byte("1"), 0)
}

func configureNetwork(welcome wire.Welcome) error {
	if err := switchIPv6(slices.ContainsFunc(welcome.Gateways, netip.Addr.Is6)); err != nil {
		return fmt.Errorf("set up IPv6: %w", err)
	}
	link, err := netlink.LinkByName(wire.Interface)
	if err != nil {
		return err
	}
	if err := netcfg.Up(link, welcome.Prefixes); err != nil {
		return err
	}
	for _, gateway := range welcome.Gateways {
		// Naming the source keeps a second address from becoming the node's default one.
		own := slices.IndexFunc(welcome.Prefixes, func(p netip.Prefix) bool { return p.Contains(gateway) })
		route := &netlink.Route{LinkIndex: link.Attrs().Index, Gw: gateway.AsSlice(), Src: welcome.Prefixes[own].Addr().AsSlice()}
		if err := netlink.RouteAdd(route); err != nil {
			return fmt.Errorf("add the default route: %w", err)
		}
	}
	return nil
}
