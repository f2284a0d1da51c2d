package fakeproxy

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

type listener struct {
	net.Listener
	proxy *Proxy
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	if !l.proxy.journal.hold() {
		_ = conn.Close()
		return nil, net.ErrClosed
	}
	c := &client{Conn: conn, raw: conn, proxy: l.proxy, addr: addrPort(conn.RemoteAddr()), accepted: time.Now()}
	c.ctx, c.cancel = context.WithCancel(context.WithValue(l.proxy.ctx, clientKey{}, c))
	c.awaiting.Store(true)
	// http.Server forgets hijacked connections, so each one watches for Close itself.
	context.AfterFunc(c.ctx, func() { _ = conn.Close() })
	return c, nil
}

func addrPort(addr net.Addr) netip.AddrPort {
	if addr == nil {
		return netip.AddrPort{}
	}
	parsed, _ := netip.ParseAddrPort(addr.String())
	return netip.AddrPortFrom(parsed.Addr().Unmap(), parsed.Port())
}

type clientKey struct{}

// A client is an accepted connection. http.Server rejects an invalid request without
// calling any handler, so the connection itself watches what is read and written between requests.
type client struct {
	net.Conn // raw, or TLS over it; only the first Read changes it
	raw      net.Conn
	proxy    *Proxy
	addr     netip.AddrPort
	accepted time.Time
	// ctx ends with the connection. A request's own context will not do: it ends when the client half-closes.
	ctx    context.Context
	cancel context.CancelFunc

	// awaiting is set while http.Server reads a request's head. Only its goroutine uses the fields below meanwhile.
	awaiting      atomic.Bool
	gotFirstBytes bool
	reused        bool
	refused       bool
	head          []byte // the first bytes of the awaited request

	written  atomic.Int64
	watching sync.Once
	// hijacked marks a tunnel or a WebSocket, which may be quiet for any time.
	hijacked atomic.Bool
}

func (c *client) awaitRequest() {
	c.head, c.reused = c.head[:0], true
	c.awaiting.Store(true)
}

func (c *client) Read(p []byte) (int, error) {
	// http.Server watches for a hang-up with a one-byte read, which it starts before it calls the handler.
	if len(p) > 1 && c.awaiting.Load() {
		return c.readHead(p)
	}
	n, err := c.Conn.Read(p)
	switch {
	case errors.Is(err, io.EOF):
		c.watching.Do(c.watchHalfClosed)
	case err != nil && !errors.Is(err, os.ErrDeadlineExceeded):
		c.cancel()
	}
	return n, err
}

// watchHalfClosed drops a client that has closed its sending side, once nothing has been written to it for a
// while either. Without a write, a client that waits for its response looks the same as one that has left.
func (c *client) watchHalfClosed() {
	go func() {
		for before := int64(-1); before != c.written.Load(); {
			before = c.written.Load()
			if !sleep(c.ctx, c.proxy.pauseTimeout()) {
				return
			}
		}
		if !c.hijacked.Load() {
			c.cancel()
		}
	}()
}

func (c *client) Write(p []byte) (int, error) {
	if c.awaiting.Load() {
		return c.writeRejection(p)
	}
	n, err := c.Conn.Write(p)
	c.written.Add(int64(n))
	return n, err
}

func (c *client) CloseWrite() error { return closeWrite(c.Conn) }

func (c *client) Close() error {
	defer c.cancel()
	return c.Conn.Close()
}

// reset ends the connection with an RST. It first waits until what was written has been sent, since an RST discards it.
func (c *client) reset() {
	if tcp, ok := c.raw.(*net.TCPConn); ok {
		for end := time.Now().Add(c.proxy.config.StallTimeout); unsent(tcp) > 0 && time.Now().Before(end); {
			if !sleep(c.ctx, time.Millisecond) {
				break
			}
		}
		_ = tcp.SetLinger(0)
	}
	_ = c.raw.Close()
	c.cancel()
}

// startTLS does the TLS handshake of an https:// proxy. first is what has already been read.
func (c *client) startTLS(first []byte) error {
	conn := tls.Server(&replayConn{Conn: c.raw, pending: first}, &tls.Config{
		Certificates: []tls.Certificate{*c.proxy.config.TLS},
		NextProtos:   []string{"http/1.1"},
	})
	c.Conn = conn
	return conn.HandshakeContext(c.ctx)
}

// closeWrite half-closes conn, or closes it altogether if it cannot be half-closed.
func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// A replayConn returns the bytes that were already read from a connection, and then reads on.
type replayConn struct {
	net.Conn
	pending []byte
}

func (c *replayConn) Read(p []byte) (int, error) {
	if len(c.pending) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.pending)
	c.pending = c.pending[n:]
	return n, nil
}

func (c *replayConn) CloseWrite() error { return closeWrite(c.Conn) }
