// Package zone tells internal hosts from outside ones.
package zone

import (
	"net"
	"net/netip"
	"slices"
	"strings"
)

// Zone is the set of hosts that are meant to be reached directly.
type Zone struct {
	hosts    map[string]bool
	domains  []string
	prefixes []netip.Prefix
	// segments are the lab's own subnets, which also hold the gateway and the proxies.
	segments []netip.Prefix
}

// New covers loopback, link-local and multicast addresses, and a scenario's internal entries.
func New(internal []string) *Zone {
	z := &Zone{hosts: map[string]bool{}, domains: []string{"localhost"}}
	for _, entry := range internal {
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			z.prefixes = append(z.prefixes, prefix.Masked())
		} else if addr, err := netip.ParseAddr(Host(entry)); err == nil {
			z.AddNode("", addr)
		} else {
			z.domains = append(z.domains, strings.TrimLeft(Host(entry), "*."))
		}
	}
	return z
}

// AddNode covers a node's name, but not its subdomains, and its addresses.
func (z *Zone) AddNode(name string, addresses ...netip.Addr) {
	if name != "" {
		z.hosts[Host(name)] = true
	}
	for _, addr := range addresses {
		addr = addr.Unmap().WithZone("")
		z.prefixes = append(z.prefixes, netip.PrefixFrom(addr, addr.BitLen()))
	}
}

// Internal reports whether a host or host:port is in the zone.
func (z *Zone) Internal(target string) bool {
	host := Host(target)
	if addr, err := netip.ParseAddr(host); err == nil {
		addr = addr.Unmap().WithZone("")
		return onLink(addr) || slices.ContainsFunc(z.prefixes, func(p netip.Prefix) bool { return p.Contains(addr) })
	}
	return z.hosts[host] || slices.ContainsFunc(z.domains, func(domain string) bool {
		rest, ok := strings.CutSuffix(host, domain)
		return ok && (rest == "" || strings.HasSuffix(rest, "."))
	})
}

// onLink reports whether addr is a loopback, link-local or multicast address, to which no proxy could carry traffic.
func onLink(addr netip.Addr) bool {
	return !addr.IsGlobalUnicast()
}

// Host is a target's host: without port, brackets or final dot, in lower case.
func Host(target string) string {
	if host, _, err := net.SplitHostPort(target); err == nil {
		target = host
	}
	return strings.ToLower(strings.TrimSuffix(strings.Trim(target, "[]"), "."))
}
