package node

import (
	"fmt"
	"io"
	"net"
	"time"
)

// Canary opens one connection to the proxy and one to an outside address. It runs under Enter, like any step.
func Canary(proxy, outside string) error {
	const timeout = 30 * time.Second
	// Refused or answered, the attempt is all that matters.
	if conn, err := net.DialTimeout("tcp", outside, timeout); err == nil {
		_ = conn.Close()
	}
	conn, err := net.DialTimeout("tcp", proxy, timeout)
	if err != nil {
		return fmt.Errorf("the proxy cannot be reached: %w", err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(timeout))
	// A request that names no host is recorded like any other, but cannot use up a scenario's counted faults.
	if _, err := io.WriteString(conn, "GET /canary HTTP/1.0\r\n\r\n"); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, conn)
	return nil
}
