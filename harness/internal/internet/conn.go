package internet

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// tlsHandshake is the first byte of every TLS connection, and of no HTTP request.
	tlsHandshake = 0x16
	// requestTimeout is how long a client may take to begin a request.
	requestTimeout = 2 * time.Minute
)

type connKey struct{}

func (in *Internet) start() {
	in.ctx, in.cancel = context.WithCancel(context.Background())
	in.queue = &connQueue{conns: make(chan net.Conn), closed: in.ctx.Done()}
	in.server = &http.Server{
		Handler:           http.HandlerFunc(in.serveHTTP),
		ReadHeaderTimeout: requestTimeout,
		ErrorLog:          log.New(io.Discard, "", 0), // Clients that hang up or distrust the CA are routine.
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if secured, ok := conn.(*tls.Conn); ok {
				conn = secured.NetConn()
			}
			return context.WithValue(ctx, connKey{}, conn)
		},
	}
	go in.server.Serve(in.queue) //nolint:errcheck // It ends only through Close.
}

// Close ends every connection.
func (in *Internet) Close() error {
	in.cancel()
	return in.server.Close()
}

// ServeConn serves HTTP or HTTPS on conn, which client opened to reach target
// (host:port). It returns when the connection is over, and closes it.
func (in *Internet) ServeConn(conn net.Conn, target string, client netip.AddrPort) {
	served := &servedConn{Conn: conn, reader: bufio.NewReader(conn), target: target, client: client, done: make(chan struct{})}
	defer served.Close()
	defer context.AfterFunc(in.ctx, func() { served.Close() })()

	_ = conn.SetReadDeadline(time.Now().Add(requestTimeout))
	first, err := served.reader.Peek(1)
	if err != nil {
		return
	}
	_ = conn.SetReadDeadline(time.Time{})
	var next net.Conn = served
	if first[0] == tlsHandshake {
		next = tls.Server(served, &tls.Config{
			NextProtos: []string{"h2", "http/1.1"},
			GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
				host := hello.ServerName
				if host == "" { // As for every literal address.
					host, _, _ = net.SplitHostPort(target)
				}
				return in.config.CA.Leaf(canonicalHost(host))
			},
		})
	}
	select {
	case in.queue.conns <- next:
		<-served.done
	case <-served.done:
	}
}

// Dial connects client to target (host:port) within this process. Every host
// listens on 80 and 443, and on the ports that it has content for. With a
// Fallback every port is open, since only a request can show whether the Fallback has content there.
func (in *Internet) Dial(ctx context.Context, target string, client netip.AddrPort) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if in.ctx.Err() != nil {
		return nil, net.ErrClosed
	}
	host, port, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	if port != "80" && port != "443" && in.config.Fallback == nil && !in.endpoints[net.JoinHostPort(canonicalHost(host), port)] {
		return nil, fmt.Errorf("the fake internet has nothing at %s: %w", target, syscall.ECONNREFUSED)
	}
	near, far, err := socketPair()
	if err != nil {
		return nil, fmt.Errorf("connecting to the fake %s: %w", target, err)
	}
	go in.ServeConn(far, target, client)
	return near, nil
}

// socketPair has what net.Pipe lacks: buffers, and half-close.
func socketPair() (near, far net.Conn, err error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	a, b := os.NewFile(uintptr(fds[0]), "near"), os.NewFile(uintptr(fds[1]), "far")
	defer a.Close()
	defer b.Close()
	if near, err = net.FileConn(a); err != nil {
		return nil, nil, err
	}
	if far, err = net.FileConn(b); err != nil {
		return nil, nil, errors.Join(err, near.Close())
	}
	return near, far, nil
}

// servedConn is a connection together with its client and its target. Reads include the byte that was peeked at.
type servedConn struct {
	net.Conn
	reader *bufio.Reader
	target string
	client netip.AddrPort
	once   sync.Once
	done   chan struct{}
}

func (c *servedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// CloseWrite lets net/http end a response cleanly while the client is still sending.
func (c *servedConn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

func (c *servedConn) Close() (err error) {
	c.once.Do(func() {
		err = c.Conn.Close()
		close(c.done)
	})
	return err
}

// connQueue is the net.Listener through which connections reach the one http.Server.
type connQueue struct {
	conns  chan net.Conn
	closed <-chan struct{}
}

func (q *connQueue) Accept() (net.Conn, error) {
	select {
	case conn := <-q.conns:
		return conn, nil
	case <-q.closed:
		return nil, net.ErrClosed
	}
}

func (q *connQueue) Close() error   { return nil }
func (q *connQueue) Addr() net.Addr { return &net.TCPAddr{} }

func canonicalHost(host string) string {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap().String()
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}
