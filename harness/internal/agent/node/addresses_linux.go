package node

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

// addressWatcher reports the addresses that the deployment adds to the node and removes from it.
type addressWatcher struct {
	// own are the addresses that the lab gave the node.
	own     []netip.Addr
	updates chan netlink.AddrUpdate
}

func watchAddresses(own []netip.Addr) (*addressWatcher, error) {
	w := &addressWatcher{own: own, updates: make(chan netlink.AddrUpdate, 4096)}
	return w, netlink.AddrSubscribe(w.updates, nil)
}

func (w *addressWatcher) next(ctx context.Context, _ wire.None) (wire.AddressChange, error) {
	for {
		select {
		case <-ctx.Done():
			return wire.AddressChange{}, ctx.Err()
		case update, open := <-w.updates:
			if !open {
				return wire.AddressChange{}, errors.New("the kernel stopped reporting address changes")
			}
			address, _ := netip.AddrFromSlice(update.LinkAddress.IP)
			bits, _ := update.LinkAddress.Mask.Size()
			if address = address.Unmap(); address.IsGlobalUnicast() && !slices.Contains(w.own, address) {
				return wire.AddressChange{Prefix: netip.PrefixFrom(address, bits), Removed: !update.NewAddr}, nil
			}
		}
	}
}

// hostsFileSince reads /etc/hosts. It returns nil if the file still has the modification time known, or cannot be read.
func hostsFileSince(known time.Time) *wire.HostsFile {
	info, err := os.Stat("/etc/hosts")
	if err != nil || info.ModTime().Equal(known) {
		return nil
	}
	text, err := os.ReadFile("/etc/hosts")
	if err != nil {
		return nil
	}
	return &wire.HostsFile{Modified: info.ModTime(), Addresses: parseHosts(string(text))}
}

func parseHosts(text string) map[string]netip.Addr {
	addresses := map[string]netip.Addr{}
	for line := range strings.Lines(strings.ToLower(text)) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		}
		// An entry for 0.0.0.0 blocks a name. It does not say where the host is.
		address, err := netip.ParseAddr(fields[0])
		if err != nil || address.IsUnspecified() {
			continue
		}
		for _, name := range fields[1:] {
			if _, known := addresses[name]; !known {
				addresses[name] = address
			}
		}
	}
	return addresses
}
