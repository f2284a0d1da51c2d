//go:build !linux

package fakeproxy

import "net"

// unsent cannot be known here, so a reset may overtake the last bytes before it.
func unsent(*net.TCPConn) int { return 0 }

func disablePacing(*net.TCPConn) {}
