package gateway

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/internal/policy/zone"
)

// doors are the ways into the fake internet that need no proxy. The
// intranet's are always open. Behind a shut one the kernel refuses the connection.
type doors struct {
	world *world
	ports map[string]bool

	mu      sync.Mutex
	outside []net.Listener
}

func newDoors(w *world, endpoints []string) (*doors, error) {
	d := &doors{world: w, ports: map[string]bool{"80": true, "443": true}}
	for _, endpoint := range endpoints {
		host, port, err := net.SplitHostPort(endpoint)
		if err != nil {
			return nil, err
		}
		d.ports[port] = true
		if _, own := w.nodeAddress(zone.Host(host)); own || !w.zone.Internal(host) {
			continue
		}
		var addresses []netip.Addr
		if literal, err := netip.ParseAddr(host); err == nil {
			addresses = append(addresses, literal)
		} else {
			addresses = w.dns.Resolve(host)
		}
		for _, address := range addresses {
			if _, err := d.listen(net.JoinHostPort(address.String(), port)); err != nil {
				return nil, err
			}
		}
	}
	return d, nil
}

// setOpen opens or shuts the doors of all outside hosts.
func (d *doors) setOpen(open bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !open {
		for _, listener := range d.outside {
			_ = listener.Close()
		}
		d.outside = nil
		return nil
	}
	if d.outside != nil {
		return nil
	}
	for port := range d.ports {
		listener, err := d.listen(":" + port)
		if errors.Is(err, unix.EADDRINUSE) {
			continue // the proxies' port or the DNS server's
		}
		if err != nil {
			return err
		}
		d.outside = append(d.outside, listener)
	}
	return nil
}

func (d *doors) listen(address string) (net.Listener, error) {
	// One host's door and every host's door share a port.
	config := net.ListenConfig{Control: func(_, _ string, conn syscall.RawConn) error {
		return conn.Control(func(fd uintptr) {
			_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1)
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_FREEBIND, 1)
		})
	}}
	listener, err := config.Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, err
	}
	go acceptEach(listener, func(conn net.Conn) {
		defer conn.Close()
		dialled := conn.LocalAddr().(*net.TCPAddr).AddrPort()
		host, named := d.world.dns.Name(dialled.Addr().Unmap())
		if !named {
			host = dialled.Addr().Unmap().String()
		}
		d.world.internet.ServeConn(conn, net.JoinHostPort(host, strconv.Itoa(int(dialled.Port()))), conn.RemoteAddr().(*net.TCPAddr).AddrPort())
	})
	return listener, nil
}
