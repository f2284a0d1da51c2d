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
