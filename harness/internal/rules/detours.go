package rules

import (
	"net/netip"
	"slices"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
)

// detours learns from the flows whether a URL that names no proxy of the lab led to one all the same.
type detours struct {
	judge *judge
	// arrived has the addresses that were the only proxy in the variables of a process whose request reached a proxy.
	arrived map[proxyAddress]bool
	checked map[*holders.Holder]bool
	// dials has the connections of processes to a proxy on loopback, and relayed those that a forwarder may have made for them.
	// They are kept only for nodes on which some process was given such a proxy.
	dials   map[*holders.Holder][]time.Time
	relayed map[string][]relay
}

// proxyAddress is the host and port of a proxy's URL, on one node.
type proxyAddress struct{ node, authority string }

type relay struct {
	exe  string
	time time.Time
}

func newDetours(j *judge) flowReader {
	j.detours = &detours{j, map[proxyAddress]bool{}, map[*holders.Holder]bool{}, map[*holders.Holder][]time.Time{}, map[string][]relay{}}
	for _, h := range j.holders {
		if slices.ContainsFunc(proxiesOf(h), isLoopback) {
			j.detours.relayed[h.State.Node] = nil
		}
	}
	return j.detours
}

// proxiesOf lists the host and port of each proxy URL that a holder has.
func proxiesOf(h *holders.Holder) (authorities []string) {
	for _, set := range h.Effective() {
		if holders.IsProxyURL(set) {
			authorities = include(authorities, splitURL(set.Value).authority)
		}
	}
	return authorities
}

// isLoopback reports whether dialling a host, with or without a port, reaches the node itself.
func isLoopback(target string) bool {
	host := zone.Host(target)
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.Unmap().IsLoopback() || address.IsUnspecified()
}

func (d *detours) read(s observedFlow) {
	h := d.judge.holderOf(s)
	relays, wanted := d.relayed[s.Node]
	switch {
	case s.Route == evidence.Direct:
		if wanted && h != nil && isLoopback(s.Target) {
			d.dials[h] = append(d.dials[h], s.Time)
		}
	case h == nil:
		if wanted {
			d.relayed[s.Node] = append(relays, relay{s.Exe, s.Time})
		}
	case !d.checked[h]:
		d.checked[h] = true
		if _, option := d.judge.configuredProxy(s); option == nil && len(proxiesOf(h)) == 1 {
			d.arrived[proxyAddress{s.Node, proxiesOf(h)[0]}] = true
		}
	}
}

func (d *detours) finish() {}

// wasForwarded reports whether another program dialled the proxy right after a process had dialled loopback. An audit has no flows.
func (d *detours) wasForwarded(h *holders.Holder) bool {
	const promptly = 500 * time.Millisecond
	return d != nil && slices.ContainsFunc(d.dials[h], func(dialled time.Time) bool {
		return slices.ContainsFunc(d.relayed[h.State.Node], func(r relay) bool {
			return r.exe != h.Exe && !r.time.Before(dialled) && r.time.Sub(dialled) < promptly
		})
	})
}
