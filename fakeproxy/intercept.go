package fakeproxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/elazarl/goproxy"
)

// sniffTLS answers the CONNECT and reports whether the client begins TLS. goproxy would take
// anything else for HTTP, and wait for ever where the server speaks first.
func (t *tunnel) sniffTLS() bool {
	t.clientSide.answered = true
	_, _ = io.WriteString(t.clientSide.Conn, "HTTP/1.1 200 Connection established\r\n\r\n")
	fromClient, fromOrigin := t.clientSide.readAhead(), t.originSide.readAhead()
	select {
	case <-fromClient:
	case <-fromOrigin:
		return false
	}
	return len(t.clientSide.pending) > 0 && t.clientSide.pending[0] == tlsHandshake
}

// An interception is a tunnel whose TLS goproxy terminates. It has a goproxy to itself,
// because goproxy reports a failed handshake only to its logger, and does not say which tunnel it was.
type interception struct {
	*tunnel
	userAgent string
	via       []string
	// serverName is what the client asked for in its handshake, and so what the origin must prove to be.
	serverName string

	setUp           sync.Once
	transport       *http.Transport
	originSideTaken atomic.Bool
	used            atomic.Bool
	// headBudget is how much more may be read before the next request is complete. goproxy has no limit.
	headBudget atomic.Int64
}

// maxInnerHead leaves room for the handshake and TLS's framing.
const maxInnerHead = 2 * maxHead

var errHeadTooLarge = errors.New("head too large")

func (t *tunnel) intercept(g *goproxy.ProxyHttpServer, r *http.Request) {
	host, _, _ := net.SplitHostPort(t.target)
	i := &interception{tunnel: t, userAgent: r.UserAgent(), via: r.Header["Via"], serverName: host}
	i.headBudget.Store(maxInnerHead)
	t.clientSide.afterRead = func(n int) error {
		if i.headBudget.Add(-int64(n)) < 0 {
			return errHeadTooLarge
		}
		return nil
	}
	t.closed = i.finish
	_ = t.clientSide.SetReadDeadline(time.Now().Add(t.proxy.pauseTimeout()))

	action := &goproxy.ConnectAction{Action: goproxy.ConnectMitm, TLSConfig: func(string, *goproxy.ProxyCtx) (*tls.Config, error) {
		// A ticket could not be redeemed: each tunnel has its own keys.
		return &tls.Config{GetCertificate: i.certificate, SessionTicketsDisabled: true}, nil
	}}
	g.AllowHTTP2, g.Logger = true, i
	g.OnRequest().HandleConnectFunc(func(host string, _ *goproxy.ProxyCtx) (*goproxy.ConnectAction, string) { return action, host })
	g.OnRequest().DoFunc(i.request)
}

func (i *interception) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if hello.ServerName != "" {
		i.serverName = hello.ServerName
	}
	return i.proxy.authority.Leaf(i.serverName)
}

// dial goes to the CONNECT's target whatever a request's Host says, so that a client cannot get round the allow and deny lists.
func (i *interception) dial(context.Context, string, string) (net.Conn, error) {
	if i.originSideTaken.CompareAndSwap(false, true) {
		select {
		case <-i.originSide.ahead: // the origin has closed the idle connection
		default:
			return originConn{i.originSide}, nil
		}
	}
	return i.proxy.dialTunnel(i.client.ctx, i.target, i.via)
}

// An originConn can be closed without ending the tunnel.
type originConn struct{ *side }

func (c originConn) Close() error { return c.Conn.Close() }

func (i *interception) request(r *http.Request, ctx *goproxy.ProxyCtx) (*http.Request, *http.Response) {
	i.setUp.Do(func() {
		i.used.Store(true)
		_ = i.clientSide.SetReadDeadline(time.Time{})
		i.transport = i.proxy.newTransport(i.dial)
		i.transport.TLSClientConfig.ServerName = i.serverName
		i.transport.ForceAttemptHTTP2 = r.ProtoMajor == 2
		context.AfterFunc(i.client.ctx, i.transport.CloseIdleConnections)
	})
	i.headBudget.Store(math.MaxInt64)
	e := i.proxy.journal.begin(i.client, Exchange{
		Tunnel: i.entry.x.ID, Target: i.target, Method: r.Method, URL: withoutUser(r.URL), UserAgent: r.UserAgent(),
	})
	t := &trip{entry: e, ctx: i.client.ctx, send: i.transport.RoundTrip}
	if r.ProtoMajor == 2 {
		t.ctx, t.ended = r.Context(), e.end
		t.abort = func() { panic(http.ErrAbortHandler) }
	} else {
		t.ended = func() {
			// The rest of an unread body is not the next head.
			if e.sent.Load() == r.ContentLength {
				i.headBudget.Store(maxInnerHead)
			}
			e.end()
		}
	}
	prepareHeader(r.Header)
	ctx.RoundTripper = t
	return r, nil
}

// Printf is goproxy's logger. goproxy has no typed error for these failures, so its format string tells them apart.
func (i *interception) Printf(format string, args ...any) {
	handshake := strings.Contains(format, "Cannot handshake client")
	if !handshake && !strings.Contains(format, "Cannot read request") {
		return
	}
	err, ok := args[len(args)-1].(error)
	switch {
	case !ok:
	case rejectsCertificate(err) && !i.used.Load():
		i.entry.setProblem(CARejected, "the client rejected the intercepting CA's certificate for "+i.serverName)
	case errors.Is(err, errHeadTooLarge) || i.headBudget.Load() < 0:
		i.entry.setProblem(HeaderTooLarge, fmt.Sprintf("an intercepted request's head is over %d KiB", maxInnerHead>>10))
	case errors.Is(err, os.ErrDeadlineExceeded):
		if handshake {
			i.entry.setProblem(Stalled, "the client stopped in the middle of the TLS handshake")
		}
	case hungUp(err):
	case handshake:
		i.entry.setProblem(Malformed, "the TLS handshake failed: "+err.Error())
	default:
		// The error quotes the client's bytes, which may be a secret.
		i.entry.setProblem(Malformed, "what the client sent inside TLS is not HTTP")
	}
}

// silentVerifiers are clients that hang up without an alert when they distrust a certificate, as
// programs on GnuTLS do. They never open a spare connection, so their hanging up can only mean that.
var silentVerifiers = []string{"Wget/", "git/", "Debian APT-"}

// finish records why a tunnel carried no request.
func (i *interception) finish() {
	if i.used.Load() || i.entry.markIfClosing() || i.entry.hasProblem() {
		return
	}
	if slices.ContainsFunc(silentVerifiers, func(prefix string) bool { return strings.HasPrefix(i.userAgent, prefix) }) {
		i.entry.setProblem(CARejected, "the client hung up on seeing the intercepting CA's certificate for "+i.serverName)
	} else {
		i.entry.setProblem("", "the client began TLS and left without a request")
	}
}

// rejectsCertificate reports whether a handshake failed because the peer distrusted our certificate.
func rejectsCertificate(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	if !ok {
		return false
	}
	// crypto/tls does not export the type of its alerts.
	alert := op.Err.Error()
	switch op.Op {
	case "remote error":
		return strings.Contains(alert, "certificate") || strings.Contains(alert, "error decrypting message")
	case "local error":
		// In TLS 1.3, OpenSSL sends its alert before it has switched to the handshake's keys.
		return strings.Contains(alert, "bad record MAC")
	}
	return false
}

func hungUp(err error) bool {
	for _, gone := range []error{io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe, net.ErrClosed, context.Canceled, syscall.ECONNRESET, syscall.EPIPE, errInjectedReset} {
		if errors.Is(err, gone) {
			return true
		}
	}
	return false
}
