package node

import (
	"encoding/json"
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

func configureNetwork(welcome wire.Welcome) error {
	if slices.ContainsFunc(welcome.Gateways, netip.Addr.Is6) {
		for name, value := range map[string]string{"all/disable_ipv6": "0", wire.Interface + "/accept_dad": "0"} {
			if err := os.WriteFile("/proc/sys/net/ipv6/conf/"+name, []byte(value), 0); err != nil {
				return fmt.Errorf("turn IPv6 on: %w", err)
			}
		}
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
