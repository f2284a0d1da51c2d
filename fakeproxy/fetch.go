package fakeproxy

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// A fetcher is an HTTP client for plain GET and HEAD that exists only for speed. It works in the caller's goroutine,
// whereas http.Transport hands each request to two others, which only a request with a body needs.
// In make bench-proxy it serves 1.25 times as many requests as http.Transport does.
type fetcher struct {
	dial func(ctx context.Context, network, addr string) (net.Conn, error)

	mu     sync.Mutex
	idle   []*fetchConn // oldest first
	closed bool
}

// fetchIdleTime is short because nothing watches an idle connection for the origin's hang-up.
const fetchIdleTime = 5 * time.Second

// canFetch reports whether r is simple enough, and safe to repeat if a kept connection proves dead.
func canFetch(r *http.Request) bool {
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) && r.URL.Scheme == "http" &&
		r.Body == http.NoBody && r.Header["Upgrade"] == nil
}

type fetchConn struct {
	net.Conn
	target string
	limit  io.LimitedReader
	in     *bufio.Reader
	out    *bufio.Writer
	expiry *time.Timer
}

func (f *fetcher) fetch(r *http.Request, target string) (*http.Response, error) {
	if c := f.take(target); c != nil {
		resp, err := f.exchange(c, r)
		switch {
		case err == nil && resp.StatusCode == http.StatusRequestTimeout: // some servers' goodbye to an idle connection
			_ = resp.Body.Close()
		case err == nil || r.Context().Err() != nil:
			return resp, err
		}
	}
	conn, err := f.dial(r.Context(), "tcp", target)
	if err != nil {
		return nil, err
	}
	c := &fetchConn{Conn: conn, target: target, limit: io.LimitedReader{R: conn}, out: bufio.NewWriter(conn)}
	c.in = bufio.NewReader(&c.limit)
	return f.exchange(c, r)
}

func (f *fetcher) exchange(c *fetchConn, r *http.Request) (*http.Response, error) {
	unwatch := context.AfterFunc(r.Context(), func() { _ = c.Close() })
	resp, err := c.roundTrip(r)
	if err != nil {
		unwatch()
		_ = c.Close()
		return nil, err
	}
	resp.Body = &fetchBody{body: resp.Body, fetcher: f, conn: c, unwatch: unwatch, keep: !resp.Close && resp.StatusCode >= http.StatusOK, drained: resp.Body == http.NoBody}
	return resp, nil
}

func (c *fetchConn) roundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Write(c.out); err != nil {
		return nil, err
	}
	if err := c.out.Flush(); err != nil {
		return nil, err
	}
	c.limit.N = maxResponseHead
	for {
		resp, err := http.ReadResponse(c.in, r)
		switch {
		case err != nil:
			return nil, err
		case resp.StatusCode/100 != 1 || resp.StatusCode == http.StatusSwitchingProtocols:
			c.limit.N = math.MaxInt64
			return resp, nil
		}
	}
}

func (f *fetcher) take(target string) *fetchConn {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, c := range slices.Backward(f.idle) {
		if c.target == target && c.expiry.Stop() {
			f.idle = slices.Delete(f.idle, i, i+1)
			return c
		}
	}
	return nil
}

func (f *fetcher) keep(c *fetchConn) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed || len(f.idle) == maxIdle {
		return false
	}
	f.idle = append(f.idle, c)
	if c.expiry == nil {
		c.expiry = time.AfterFunc(fetchIdleTime, func() { f.drop(c) })
	} else {
		c.expiry.Reset(fetchIdleTime)
	}
	return true
}

func (f *fetcher) drop(c *fetchConn) {
	_ = c.Close()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.idle = slices.DeleteFunc(f.idle, func(other *fetchConn) bool { return other == c })
}

func (f *fetcher) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.idle {
		c.expiry.Stop()
		_ = c.Close()
	}
	f.idle, f.closed = nil, true
}

type fetchBody struct {
	body          io.Reader
	fetcher       *fetcher
	conn          *fetchConn
	unwatch       func() bool
	keep, drained bool
}

func (b *fetchBody) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	b.drained = b.drained || errors.Is(err, io.EOF)
	return n, err
}

// Close keeps the connection only if it is exactly at the end of the response.
func (b *fetchBody) Close() error {
	if !b.unwatch() || b.keep && b.drained && b.conn.in.Buffered() == 0 && b.fetcher.keep(b.conn) {
		return nil
	}
	return b.conn.Close()
}
