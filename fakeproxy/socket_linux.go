package fakeproxy

import (
	"net"

	"golang.org/x/sys/unix"
)

// unsent is the number of written bytes that the kernel has not yet put on the wire.
func unsent(conn *net.TCPConn) (n int) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = unix.IoctlGetInt(int(fd), unix.SIOCOUTQNSD) })
	}
	return n
}

// disablePacing exists only for speed. It switches a connection to a loopback peer to the congestion control
// reno. On a host that defaults to BBR, pacing costs a timer for every segment, and on loopback it gains nothing.
// In make bench-proxy this makes a tunnel 1.13 times as fast, without which it only just meets its target.
func disablePacing(conn *net.TCPConn) {
	if raw, err := conn.SyscallConn(); err == nil && addrPort(conn.RemoteAddr()).Addr().IsLoopback() {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") })
	}
}
