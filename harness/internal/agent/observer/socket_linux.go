package observer

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

// destinations reads the IP addresses that a held call names, or the path of its Unix socket, out of its process's memory.
func destinations(held *notification) (targets []netip.AddrPort, socketPath string, err error) {
	type span struct{ at, size uint64 }
	var spans []span
	switch held.number {
	case unix.SYS_CONNECT:
		spans = []span{{held.args[1], held.args[2]}}
	case unix.SYS_SENDTO:
		spans = []span{{held.args[4], held.args[5]}}
	default:
		// A struct mmsghdr is a struct msghdr, which starts with the address and its length, and 8 bytes more.
		const stride = unix.SizeofMsghdr + 8
		count := uint64(1)
		if held.number == unix.SYS_SENDMMSG {
			count = min(uint64(uint32(held.args[2])), 1024)
		}
		for i := range count {
			header, err := Peek(held.thread, held.args[1]+i*stride, 12)
			if len(header) < 12 {
				return nil, "", err
			}
			spans = append(spans, span{binary.NativeEndian.Uint64(header), uint64(binary.NativeEndian.Uint32(header[8:]))})
		}
	}
	for _, s := range spans {
		raw, err := Peek(held.thread, s.at, min(uint64(uint32(s.size)), unix.SizeofSockaddrUnix))
		if err != nil {
			return nil, "", err
		}
		if len(raw) > 2 && binary.NativeEndian.Uint16(raw) == unix.AF_UNIX {
			return nil, unix.ByteSliceToString(raw[2:]), nil
		}
		if to, ok := parseSockaddr(raw); ok && !slices.Contains(targets, to) {
			targets = append(targets, to)
		}
	}
	return targets, "", nil
}

// Peek reads another process's memory. A bad pointer gives nothing, as the call itself will fail on it.
func Peek(thread uint32, at, size uint64) ([]byte, error) {
	if at == 0 || size == 0 {
		return nil, nil
	}
	buffer := make([]byte, size)
	n, err := unix.ProcessVMReadv(int(thread),
		[]unix.Iovec{{Base: unsafe.SliceData(buffer), Len: size}}, []unix.RemoteIovec{{Base: uintptr(at), Len: int(size)}}, 0)
	if errors.Is(err, unix.EFAULT) {
		return nil, nil
	}
	return buffer[:max(n, 0)], err
}

func parseSockaddr(raw []byte) (netip.AddrPort, bool) {
	if len(raw) < 8 {
		return netip.AddrPort{}, false
	}
	port := binary.BigEndian.Uint16(raw[2:])
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == unix.AF_INET:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port), true
	case family == unix.AF_INET6 && len(raw) >= 24:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])).Unmap(), port), true
	}
	return netip.AddrPort{}, false
}

// socket is our own descriptor for a held process's socket.
type socket int

func borrowSocket(pid, fd int) (socket, error) {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(process)
	borrowed, err := unix.PidfdGetfd(process, int(int32(fd)), 0)
	return socket(borrowed), err
}

func (s socket) close() { _ = unix.Close(int(s)) }

// protocol names the socket's protocol, and reports whether a call on it can start a new exchange.
func (s socket) protocol() (name string, matters bool) {
	number, err := unix.GetsockoptInt(int(s), unix.SOL_SOCKET, unix.SO_PROTOCOL)
	switch {
	case err != nil:
		return "", false
	case number == unix.IPPROTO_UDP:
		// What a DNS server sends is an answer to a lookup.
		_, port := s.local()
		return wire.UDP, port == nil || *port != 53
	case number == unix.IPPROTO_ICMP, number == unix.IPPROTO_ICMPV6:
		return wire.ICMP, true
	}
	// Some programs call connect again to learn how the first call went.
	info, err := unix.GetsockoptTCPInfo(int(s), unix.IPPROTO_TCP, unix.TCP_INFO)
	return "", err != nil || info.State == unix.BPF_TCP_CLOSE
}

func (s socket) local() (unix.Sockaddr, *int) {
	address, _ := unix.Getsockname(int(s))
	switch a := address.(type) {
	case *unix.SockaddrInet4:
		return a, &a.Port
	case *unix.SockaddrInet6:
		return a, &a.Port
	}
	return nil, nil
}

// reservePort picks the source port now instead of at connect, so that the
// proxy's record of the connection, or a captured DNS query, can be tied to this process. It gives 0 if it cannot.
func (s socket) reservePort() uint16 {
	address, port := s.local()
	if port != nil && *port == 0 {
		_ = unix.SetsockoptInt(int(s), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 0)
		_ = unix.Bind(int(s), address)
		_, port = s.local()
	}
	if port == nil {
		return 0
	}
	return uint16(*port)
}
