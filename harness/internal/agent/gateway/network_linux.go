package gateway

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/internal/agent/netcfg"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

// makeBridge makes the lab's only network. It lives in the gateway's
// namespace, which has no other interface, so no packet can leave it.
func makeBridge(network scenario.Network) (netlink.Link, error) {
	attributes := netlink.NewLinkAttrs()
	attributes.Name = "lab"
	// A bridge with no fixed MAC address changes it as ports are added, and earlier nodes would lose their gateway.
	attributes.HardwareAddr = []byte{2, 0, 0, 0, 0, 1}
	snooping := false
	bridge := &netlink.Bridge{LinkAttrs: attributes, MulticastSnooping: &snooping}
	if err := netlink.LinkAdd(bridge); err != nil {
		return nil, err
	}
	subnets := slices.Concat(wire.Main.Prefixes(network, wire.GatewayHost), wire.Second.Prefixes(network, wire.GatewayHost))
	own := slices.Clone(subnets)
	for _, proxy := range wire.Proxies {
		own = append(own, wire.Main.Prefixes(network, proxy.Host)...)
	}
	if err := netcfg.Up(bridge, own); err != nil {
		return nil, err
	}
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return nil, err
	}

	// Every address outside the lab's subnets is local to the gateway. So it can answer
	// as any host, and a connection to a host that it does not serve is refused at once.
	var errs []error
	route := func(prefix netip.Prefix, link netlink.Link, kind int, scope netlink.Scope) {
		errs = append(errs, netlink.RouteAdd(&netlink.Route{
			Dst: netcfg.IPNet(prefix.Masked()), LinkIndex: link.Attrs().Index, Type: kind, Scope: scope, Table: unix.RT_TABLE_LOCAL,
		}))
	}
	if wire.HasIPv6(network) {
		subnets = append(subnets, netip.MustParsePrefix("fe80::/64"))
	}
	for _, subnet := range subnets {
		route(subnet, bridge, unix.RTN_UNICAST, netlink.SCOPE_LINK)
	}
	for _, gateway := range wire.Main.Addresses(network, wire.GatewayHost) {
		route(netip.PrefixFrom(gateway, 0), loopback, unix.RTN_LOCAL, netlink.SCOPE_HOST)
	}
	return bridge, errors.Join(errs...)
}

// macOf is the MAC address of the node on a port of the bridge.
func macOf(port int) net.HardwareAddr {
	return net.HardwareAddr{2, 0, 0, 1, byte(port >> 8), byte(port)}
}

// plug connects a node's network namespace to the bridge with a veth pair.
func plug(bridge netlink.Link, port, netns int) error {
	attributes := netlink.NewLinkAttrs()
	attributes.Name = fmt.Sprintf("port%d", port)
	attributes.MasterIndex = bridge.Attrs().Index
	veth := netlink.NewVeth(attributes)
	veth.PeerName, veth.PeerNamespace, veth.PeerHardwareAddr = wire.Interface, netlink.NsFd(netns), macOf(port)
	if err := netlink.LinkAdd(veth); err != nil {
		return err
	}
	return netlink.LinkSetUp(veth)
}
