package fakeproxy

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/elazarl/goproxy"
)

// A trip is one request on its way to the origin and back. It is goproxy's
// RoundTripper, because goproxy's response handlers miss upstream errors.
type trip struct {
	entry *entry
	ctx   context.Context
	send  func(*http.Request) (*http.Response, error)
	// ended, if set, takes over ending the entry when the response's body is closed.
	ended func()
	// abort, if set, is called when the origin breaks off, and does not return. goproxy
	// would end the response in good order, and a cut download would look complete.
	abort func()
	// client is set where pauses in the request's body can be timed.
	client *client

	// clientFailed marks a request whose client did not send the whole body.
	clientFailed atomic.Bool
}

type tripKey struct{}

func (p *Proxy) newForwarder() *goproxy.ProxyHttpServer {
	g := newGoproxy()
	g.Tr = p.newTransport(p.dial)
	if p.config.Upstream != nil {
		g.Tr.Proxy = http.ProxyURL(p.config.Upstream)
	}
	g.OnRequest().DoFunc(func(r *http.Request, ctx *goproxy.ProxyCtx) (*http.Request, *http.Response) {
		ctx.RoundTripper = r.Context().Value(tripKey{}).(*trip)
		prepareHeader(r.Header)
		if p.config.Upstream != nil {
			r.Header.Add("Via", p.via)
		}
		return r, nil
	})
	return g
}

// forward relays a request in absolute form.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, c *client, e *entry, fault Fault) {
	defer e.end()
	out := &responseWriter{ResponseWriter: w, shaper: newShaper(c, fault)}
	t := &trip{entry: e, ctx: c.ctx, send: p.forwarder.Tr.RoundTrip, client: c, abort: func() {
		out.Flush()
		panic(http.ErrAbortHandler)
	}}
	if p.config.Upstream == nil && canFetch(r) {
		t.send = func(r *http.Request) (*http.Response, error) { return p.fetcher.fetch(r, e.x.Target) }
	}
	p.forwarder.ServeHTTP(out, r.WithContext(context.WithValue(c.ctx, tripKey{}, t)))
	if out.hijacked {
		// goproxy leaves a WebSocket's client open.
		e.markIfClosing()
		_ = c.Close()
	}
}

// RoundTrip never fails: goproxy would answer 500, or nothing at all.
func (t *trip) RoundTrip(r *http.Request, _ *goproxy.ProxyCtx) (*http.Response, error) {
	out := r.WithContext(t.ctx)
	out.Close = false
	if r.Body != nil && r.Body != http.NoBody {
		out.Body = &requestBody{ReadCloser: r.Body, trip: t, timed: t.client != nil && r.ContentLength > 0}
	}
	resp, err := t.send(out)
	if err == nil && resp.StatusCode < http.StatusOK && (resp.StatusCode != http.StatusSwitchingProtocols || r.Header["Upgrade"] == nil) {
		_ = resp.Body.Close()
		err = errors.New("the origin answered with " + resp.Status)
	}
	if err != nil {
		resp = t.failure(err).response(t.entry)
		resp.Request = r
	} else {
		t.entry.setStatus(resp.StatusCode)
	}
	if stream, ok := resp.Body.(io.ReadWriteCloser); ok && resp.StatusCode == http.StatusSwitchingProtocols {
		resp.Body = &upgradedBody{stream, t, context.AfterFunc(t.ctx, func() { _ = stream.Close() })}
		return resp, nil
	}
	removeHopHeaders(resp.Header)
	if _, ok := resp.Header["Content-Type"]; !ok {
		resp.Header["Content-Type"] = nil // or net/http would guess one
	}
	resp.Body = &responseBody{ReadCloser: resp.Body, trip: t, length: resp.ContentLength}
	return resp, nil
}

func (t *trip) failure(err error) *refusal {
	switch {
	case t.entry.markIfClosing():
		return &refusal{status: http.StatusServiceUnavailable, detail: "the proxy is closing"}
	case t.clientFailed.Load():
		return &refusal{status: http.StatusBadRequest, detail: "the request's body was not complete"}
	case t.ctx.Err() != nil:
		return &refusal{status: http.StatusGatewayTimeout, detail: "the client left before the origin answered"}
	}
	return dialRefusal(err)
}

func (t *trip) end() {
	if t.ended != nil {
		t.ended()
	}
}

// prepareHeader leaves only what is meant for the origin. goproxy relays no upgrade but WebSocket, so no other is offered.
func prepareHeader(h http.Header) {
	webSocket := strings.EqualFold(h.Get("Upgrade"), "websocket")
	trailers := strings.Contains(h.Get("Te"), "trailers")
	removeHopHeaders(h)
	if webSocket {
		h["Connection"], h["Upgrade"] = []string{"Upgrade"}, []string{"websocket"}
	}
	if trailers {
		h["Te"] = []string{"trailers"} // gRPC insists on it
	}
	if _, ok := h["User-Agent"]; !ok {
		h["User-Agent"] = nil // or net/http would add its own
	}
}

// removeHopHeaders follows RFC 9110, section 7.6.1.
func removeHopHeaders(h http.Header) {
	for _, value := range h["Connection"] {
		for name := range strings.SplitSeq(value, ",") {
			h.Del(strings.TrimSpace(name))
		}
	}
	for _, name := range [...]string{"Connection", "Keep-Alive", "Proxy-Connection", "Te", "Upgrade"} {
		delete(h, name)
	}
}

type requestBody struct {
	io.ReadCloser
	trip *trip
	// timed is not set for a body of unknown length, which may be a stream with long silences.
	timed bool
}

func (b *requestBody) Read(p []byte) (int, error) {
	c, e := b.trip.client, b.trip.entry
	if b.timed {
		_ = c.SetReadDeadline(time.Now().Add(c.proxy.pauseTimeout()))
	}
	n, err := b.ReadCloser.Read(p)
	e.sent.Add(int64(n))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		e.setProblem(Stalled, "the client stopped sending the request's body")
	} else if b.timed {
		_ = c.SetReadDeadline(time.Time{})
	}
	if err != nil {
		b.timed = false
		b.trip.clientFailed.Store(!errors.Is(err, io.EOF))
	}
	return n, err
}

type responseBody struct {
	io.ReadCloser
	trip   *trip
	length int64 // -1 if unknown
	read   int64
	// err is held back until the bytes that came with it have been passed on.
	err error
	// paced is set where the client's writer does the counting.
	paced bool
	// atEnd says that the origin has sent all of it, which a body of unknown length shows in no other way.
	atEnd bool
}

func (b *responseBody) Read(p []byte) (int, error) {
	n, err := 0, b.err
	if err == nil {
		n, err = b.ReadCloser.Read(p)
	}
	b.read += int64(n)
	b.atEnd = errors.Is(err, io.EOF)
	if !b.paced {
		b.trip.entry.received.Add(int64(n))
	}
	// An origin that notices the proxy leaving may still end its stream in good form.
	if b.atEnd && b.length < 0 {
		b.trip.entry.markIfClosing()
	}
	if err == nil || b.atEnd {
		return n, err
	}
	if n > 0 {
		b.err = err
		return n, nil
	}
	if !b.trip.entry.markIfClosing() && b.trip.ctx.Err() == nil {
		b.trip.entry.setProblem(Unreachable, "the origin broke off its response: "+err.Error())
	}
	if b.trip.abort != nil {
		b.trip.abort()
	}
	return 0, err
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// WriteTo saves goproxy's io.Copy from allocating a buffer for each response, and flushes a slow stream as it arrives.
func (b *responseBody) WriteTo(w io.Writer) (written int64, err error) {
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	_, b.paced = w.(*responseWriter)
	flusher, _ := w.(http.Flusher)
	if b.length < 0 && flusher != nil {
		flusher.Flush()
	}
	for {
		n, readErr := b.Read(buffer[:])
		if n > 0 {
			n, err = w.Write(buffer[:n])
			written += int64(n)
			if b.paced {
				b.trip.entry.received.Add(int64(n))
			}
		}
		switch {
		case err != nil:
			b.trip.entry.markIfClosing()
			return written, err
		case errors.Is(readErr, io.EOF):
			return written, nil
		case readErr != nil:
			return written, readErr
		case flusher != nil && b.read != b.length:
			flusher.Flush()
		}
	}
}

func (b *responseBody) Close() error {
	defer b.trip.end()
	if b.length > b.read || b.length < 0 && !b.atEnd {
		b.trip.entry.markIfClosing()
	}
	return b.ReadCloser.Close()
}

// An upgradedBody is the origin's side of a WebSocket.
type upgradedBody struct {
	stream  io.ReadWriteCloser
	trip    *trip
	unwatch func() bool
}

func (b *upgradedBody) Read(p []byte) (int, error) {
	n, err := b.stream.Read(p)
	b.trip.entry.received.Add(int64(n))
	return n, err
}

func (b *upgradedBody) Write(p []byte) (int, error) {
	n, err := b.stream.Write(p)
	b.trip.entry.sent.Add(int64(n))
	return n, err
}

func (b *upgradedBody) Close() error {
	defer b.trip.end()
	b.unwatch()
	b.trip.entry.markIfClosing()
	return b.stream.Close()
}

// A responseWriter applies a fault to a body.
type responseWriter struct {
	http.ResponseWriter
	shaper   *shaper
	hijacked bool
}

func (w *responseWriter) Write(p []byte) (int, error) {
	if w.shaper == nil {
		return w.ResponseWriter.Write(p)
	}
	return w.shaper.write(p, func(p []byte) (int, error) {
		defer w.Flush()
		return w.ResponseWriter.Write(p)
	})
}

func (w *responseWriter) Flush() { w.ResponseWriter.(http.Flusher).Flush() }

func (w *responseWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.hijacked = true
	return w.ResponseWriter.(http.Hijacker).Hijack()
}
