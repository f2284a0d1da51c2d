package fakeproxy

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

var (
	errNoDial = errors.New("this proxy dials no real host")
	errLoop   = errors.New("the request would loop back to this proxy")
)

const (
	dialTimeout     = 30 * time.Second
	maxResponseHead = 1 << 20
	// maxIdle is how many upstream connections are kept. Go's 2 for each host would have parallel clients redial all the time.
	maxIdle = 256
)

func dialRefusal(err error) *refusal {
	if errors.Is(err, errLoop) {
		return &refusal{http.StatusLoopDetected, Denied, errLoop.Error()}
	}
	// The error may quote a whole line from an origin that does not speak HTTP.
	return &refusal{http.StatusBadGateway, Unreachable, fmt.Sprintf("%.1000s", err)}
}

// newTransport never looks at the environment, and leaves bodies as they are.
func (p *Proxy) newTransport(dial func(ctx context.Context, network, addr string) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DialContext:            dial,
		TLSClientConfig:        &tls.Config{RootCAs: p.config.Roots},
		TLSHandshakeTimeout:    dialTimeout,
		DisableCompression:     true,
		MaxIdleConns:           maxIdle,
		MaxIdleConnsPerHost:    maxIdle,
		IdleConnTimeout:        time.Minute,
		ExpectContinueTimeout:  time.Second,
		MaxResponseHeaderBytes: maxResponseHead,
	}
}

// dial is the only way out of the proxy.
func (p *Proxy) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if p.config.Dial == nil {
		return nil, errNoDial
	}
	conn, err := p.config.Dial(ctx, network, addr)
	if err == nil && p.isSelf(conn) {
		_ = conn.Close()
		return nil, errLoop
	}
	return conn, err
}

// isSelf reports whether conn leads back to this proxy. It looks at addresses rather than the name, since any name may resolve to the proxy.
func (p *Proxy) isSelf(conn net.Conn) bool {
	local, remote := addrPort(conn.LocalAddr()), addrPort(conn.RemoteAddr())
	if !remote.IsValid() {
		return false
	}
	onThisHost := remote.Addr().IsLoopback() || remote.Addr() == local.Addr()
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.listeners, func(l net.Listener) bool {
		own := addrPort(l.Addr())
		return own == remote || own.Port() == remote.Port() && own.Addr().IsUnspecified() && onThisHost
	})
}

// sentByUs finds a loop that runs through other proxies.
func (p *Proxy) sentByUs(r *http.Request) bool {
	return slices.ContainsFunc(r.Header["Via"], func(via string) bool { return strings.Contains(via, p.via) })
}

// dialTunnel opens a stream to target, through Upstream if there is one. via is the client's Via header.
func (p *Proxy) dialTunnel(ctx context.Context, target string, via []string) (net.Conn, error) {
	upstream := p.config.Upstream
	if upstream == nil {
		return p.dial(ctx, "tcp", target)
	}
	to, refused := parseTarget(http.MethodGet, upstream)
	if refused != nil {
		return nil, errors.New("upstream proxy: " + refused.detail)
	}
	raw, err := p.dial(ctx, "tcp", to.String())
	if err != nil {
		return nil, fmt.Errorf("upstream proxy: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()

	conn := raw
	if upstream.Scheme == "https" {
		conn = tls.Client(raw, &tls.Config{RootCAs: p.config.Roots, ServerName: to.host})
	}
	header := http.Header{"Via": append(slices.Clone(via), p.via)}
	if user := upstream.User; user != nil {
		password, _ := user.Password()
		header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if conn, err = askForTunnel(conn, target, header); err != nil {
		_ = raw.Close()
		return nil, fmt.Errorf("upstream proxy: %w", err)
	}
	return conn, nil
}

// askForTunnel stands in for goproxy's own dialer, which cannot be cancelled and drops a server's greeting.
func askForTunnel(conn net.Conn, target string, header http.Header) (net.Conn, error) {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: header}
	if err := req.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(io.LimitReader(conn, maxHead))
	resp, err := http.ReadResponse(reader, req) //nolint:bodyclose // The body is the tunnel.
	switch {
	case err != nil:
		return nil, err
	case resp.StatusCode == http.StatusLoopDetected:
		return nil, errLoop
	case resp.StatusCode/100 != 2:
		return nil, errors.New("CONNECT was answered with " + resp.Status)
	case reader.Buffered() == 0:
		return conn, nil
	}
	return &replayConn{Conn: conn, pending: buffered(reader)}, nil
}

func buffered(r *bufio.Reader) []byte {
	pending, _ := r.Peek(r.Buffered())
	return bytes.Clone(pending)
}
