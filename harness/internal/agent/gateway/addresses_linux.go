package gateway

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/internal/agent/netcfg"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// addedAddresses follows the addresses that nodes give themselves, such as virtual IPs, and routes each to its node.
// Without that route the gateway would take the packets for its own, as it does for every outside address.
type addedAddresses struct {
	bridge netlink.Link

	mu sync.Mutex
	// owners lists the members that have each address now. The last one gets its traffic, as after a failover.
	owners map[netip.Addr][]*member
}

// follow returns when the member's link is lost, which the recorder reports.
func (a *addedAddresses) follow(m *member, recorder *recorder) {
	<-m.joined
	for m.err == nil {
		change, err := wire.NextAddress.Call(context.Background(), m.link, m.Name, wire.None{})
		if err != nil {
			if !m.link.Lost() {
				recorder.gap("the addresses of %s can no longer be followed: %v", m.Name, err)
			}
			return
		}
		if !change.Removed {
			recorder.addedAddress(m.Name, change.Prefix)
		}
		if err := a.apply(m, change); err != nil {
			recorder.gap("the gateway cannot route %s to %s: %v", change.Prefix.Addr(), m.Name, err)
		}
	}
}

func (a *addedAddresses) apply(m *member, change wire.AddressChange) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	address := change.Prefix.Addr()
	owners := slices.DeleteFunc(a.owners[address], func(owner *member) bool { return owner == m })
	if !change.Removed {
		owners = append(owners, m)
	}
	a.owners[address] = owners

	// The lab's own subnets need no route, and an IP version that the lab lacks can have none.
	version := slices.IndexFunc(m.Prefixes, func(own netip.Prefix) bool { return own.Addr().Is4() == address.Is4() })
	if version < 0 || wire.InSubnets(address) {
		return nil
	}
	route := &netlink.Route{
		Dst: netcfg.IPNet(netip.PrefixFrom(address, address.BitLen())), LinkIndex: a.bridge.Attrs().Index, Table: unix.RT_TABLE_LOCAL,
	}
	if len(owners) == 0 {
		if err := netlink.RouteDel(route); !errors.Is(err, unix.ESRCH) {
			return err
		}
		return nil
	}
	route.Gw = owners[len(owners)-1].Prefixes[version].Addr().AsSlice()
	return netlink.RouteReplace(route)
}

// has reports whether a node has the address now.
func (a *addedAddresses) has(address netip.Addr) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.owners[address]) > 0
}
