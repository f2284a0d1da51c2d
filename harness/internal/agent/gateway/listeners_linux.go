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

// listeners accept direct connections to the fake internet. Those of internal
// hosts always run. With no listener, the kernel refuses the connection.
type listeners struct {
	world *world

	mu sync.Mutex
	// endpoints has each host:port that was added, and ports has their ports.
	endpoints, ports map[string]bool
	outside          []net.Listener
}

func newListeners(w *world) *listeners {
	return &listeners{world: w, endpoints: map[string]bool{}, ports: map[string]bool{"80": true, "443": true}}
}

// add starts the listeners of an internal host:port. For an outside one, it notes the port for serveOutside.
func (l *listeners) add(endpoint string) error {
	host, port, err := net.SplitHostPort(endpoint)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.endpoints[endpoint] {
		return nil
	}
	l.endpoints[endpoint], l.ports[port] = true, true
	if _, own := l.world.nodeAddress(zone.Host(host)); own || !l.world.zone.Internal(host) {
		return nil
	}
	var addresses []netip.Addr
	if literal, err := netip.ParseAddr(host); err == nil {
		addresses = append(addresses, literal)
	} else {
		addresses = l.world.dns.Resolve(host)
	}
	for _, address := range addresses {
		if _, err := l.listen(net.JoinHostPort(address.String(), port)); err != nil {
			return err
		}
	}
	return nil
}

// serveOutside starts or stops the listeners that serve all outside hosts.
func (l *listeners) serveOutside(open bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !open {
		for _, listener := range l.outside {
			_ = listener.Close()
		}
		l.outside = nil
		return nil
	}
	if l.outside != nil {
		return nil
	}
	for port := range l.ports {
		listener, err := l.listen(":" + port)
		if errors.Is(err, unix.EADDRINUSE) {
			continue // the proxies' port or the DNS server's
		}
		if err != nil {
			return err
		}
		l.outside = append(l.outside, listener)
	}
	return nil
}

func (l *listeners) listen(address string) (net.Listener, error) {
	// An internal host's listener shares its port with the one for all outside hosts.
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
		host, named := l.world.dns.Name(dialled.Addr().Unmap())
		if !named {
			host = dialled.Addr().Unmap().String()
		}
		l.world.content.Load().internet.ServeConn(conn, net.JoinHostPort(host, strconv.Itoa(int(dialled.Port()))), conn.RemoteAddr().(*net.TCPAddr).AddrPort())
	})
	return listener, nil
}
