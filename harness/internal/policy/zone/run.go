package zone

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Of is the zone of a run: the scenario's internal entries, its nodes, started or not, and the addresses that they gave themselves.
func Of(sc *scenario.Scenario, run evidence.Run) *Zone {
	z := New(sc.Internal)
	for _, node := range sc.Nodes {
		z.AddNode(node.Name)
	}
	for _, node := range run.Nodes {
		z.AddNode(node.Name, node.Addresses...)
		for _, address := range node.Addresses {
			z.segments = append(z.segments, segmentOf(address))
		}
	}
	for _, added := range run.AddedAddresses {
		// A bridge's subnet holds the node's containers. A subnet as wide as the internet holds no such thing.
		if added.Prefix.Bits() >= 8 {
			z.prefixes = append(z.prefixes, added.Prefix.Masked())
		} else {
			z.AddNode("", added.Prefix.Addr())
		}
	}
	return z
}

// segmentOf gives the subnet of an address that the lab assigned.
func segmentOf(address netip.Addr) netip.Prefix {
	if address.Is4() {
		return netip.PrefixFrom(address, 24).Masked()
	}
	return netip.PrefixFrom(address, 64).Masked()
}

// Inside reports whether a flow stays within the site: its target is listed, or it is dialled directly on the nodes' own segment.
func (z *Zone) Inside(flow *evidence.Flow) bool {
	if z.Lists(flow) {
		return true
	}
	address, err := netip.ParseAddr(Host(cmp.Or(flow.Address, flow.Target)))
	return err == nil && flow.Route == evidence.Direct && slices.ContainsFunc(z.segments, func(segment netip.Prefix) bool { return segment.Contains(address) })
}

// Lists reports whether a flow's target is internal by its name, by the address that was dialled, or by the node's /etc/hosts.
func (z *Zone) Lists(flow *evidence.Flow) bool {
	return slices.ContainsFunc([]string{flow.Target, flow.Address, flow.HostsEntry}, func(host string) bool { return host != "" && z.Internal(host) })
}
