// Package netcfg holds the network set-up and the packet capture that the gateway and the nodes share.
package netcfg

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// CheckSealed fails if the engine has given this container any way out.
// Kernels put idle tunnel devices in every namespace; those are down.
func CheckSealed() error {
	links, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("the lab is not sealed: the engine attached the interface %s to a container that asked for no network", link.Name)
		}
	}
	return nil
}

// Up gives a link its addresses and starts it.
func Up(link netlink.Link, prefixes []netip.Prefix) error {
	var errs []error
	for _, prefix := range prefixes {
		// Nobody else can have the address, so there is no need to wait a second to find that out.
		errs = append(errs, netlink.AddrAdd(link, &netlink.Addr{IPNet: IPNet(prefix), Flags: unix.IFA_F_NODAD}))
	}
	if err := errors.Join(append(errs, netlink.LinkSetUp(link))...); err != nil {
		return fmt.Errorf("configure %s: %w", link.Attrs().Name, err)
	}
	return nil
}

// IPNet is prefix as netlink wants it.
func IPNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}
}
