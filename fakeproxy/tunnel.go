package fakeproxy

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
)

// A tunnel is a CONNECT that the proxy has accepted. goproxy has no hook for a tunnel's bytes or
// its end, so it is handed two connections that report both.
type tunnel struct {
	proxy                  *Proxy
	client                 *client
	entry                  *entry
	target                 string
	clientSide, originSide *side

	// copying is read-locked while bytes are on their way and not yet counted.
	copying sync.RWMutex
	once    sync.Once
	// closed, if set, runs before the entry ends.
	closed func()
}

// connect dials before it answers, with interception too, so that a 200 means that the origin was reached.
func (p *Proxy) connect(w http.ResponseWriter, r *http.Request, c *client, e *entry, fault Fault) {
	t := &tunnel{proxy: p, client: c, entry: e, target: e.x.Target}
	origin, err := p.dialTunnel(c.ctx, t.target, r.Header["Via"])
	if err != nil {
		if e.markIfClosing() {
			e.end()
			panic(http.ErrAbortHandler)
		}
		dialRefusal(err).send(w, e)
		return
	}
	context.AfterFunc(c.ctx, func() { _ = origin.Close() })
	_, rw, err := w.(http.Hijacker).Hijack()
	if err != nil {
		e.end()
		panic(http.ErrAbortHandler)
	}
	t.clientSide = &side{Conn: c.Conn, tunnel: t, pending: buffered(rw.Reader), got: &e.sent, put: &e.received, shaper: newShaper(c, fault)}
	t.originSide = &side{Conn: origin, tunnel: t}
	e.setStatus(http.StatusOK)

	// Nothing that goproxy keeps may point to http.Server's buffers for this connection.
	r = r.WithContext(c.ctx)
	g := newGoproxy()
	g.ConnectDialWithReq = func(*http.Request, string, string) (net.Conn, error) { return t.originSide, nil }
	if p.authority != nil && t.sniffTLS() {
		t.intercept(g, r)
	}
	g.ServeHTTP(hijacked{conn: t.clientSide}, r)
}

func (t *tunnel) close() {
	t.once.Do(func() {
		t.entry.markIfClosing()
		_ = t.client.Close()
		_ = t.originSide.Conn.Close()
		t.copying.Lock()
		defer t.copying.Unlock()
		if t.closed != nil {
			t.closed()
		}
		t.entry.end()
	})
}

// hijacked is all the ResponseWriter that goproxy needs for a CONNECT.
type hijacked struct {
	http.ResponseWriter
	conn net.Conn
}

func (h hijacked) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return h.conn, &bufio.ReadWriter{}, nil
}

// A side is one end of a tunnel. Only the client's side counts bytes and has faults injected.
type side struct {
	net.Conn
	tunnel   *tunnel
	got, put *atomic.Int64
	shaper   *shaper

	pending []byte
	// ahead, if set, is closed when a read that was started early has filled pending.
	ahead chan struct{}
	// replied is set once goproxy has written its status line, and answered if one went out before that.
	replied, answered bool
	// afterRead, if set, may fail a read.
	afterRead func(n int) error
}

// readAhead starts to wait for this side's first bytes.
func (s *side) readAhead() <-chan struct{} {
	done := make(chan struct{})
	s.ahead = done
	if len(s.pending) > 0 {
		close(done)
		return done
	}
	go func() {
		defer close(done)
		first := make([]byte, smallBuffer)
		n, _ := s.Conn.Read(first) // the next read fails too
		s.pending = first[:n]
	}()
	return done
}

func (s *side) Read(p []byte) (n int, err error) {
	if s.ahead != nil {
		<-s.ahead
		s.ahead = nil
	}
	if len(s.pending) > 0 {
		n = copy(p, s.pending)
		s.pending = s.pending[n:]
	} else {
		n, err = s.Conn.Read(p)
	}
	add(s.got, int64(n))
	if err == nil && s.afterRead != nil {
		err = s.afterRead(n)
	}
	return n, err
}

func (s *side) Write(p []byte) (n int, err error) {
	switch {
	case s == s.tunnel.clientSide && !s.replied:
		if s.replied = true; s.answered {
			return len(p), nil
		}
		return s.Conn.Write(p)
	case s.shaper != nil:
		n, err = s.shaper.write(p, s.Conn.Write)
	default:
		n, err = s.Conn.Write(p)
	}
	add(s.put, int64(n))
	return n, err
}

func add(counter *atomic.Int64, n int64) {
	if counter != nil {
		counter.Add(n)
	}
}

// smallBuffer is all that a quiet tunnel holds in each direction.
const smallBuffer = 2 << 10

// WriteTo is what goproxy's io.Copy calls. It uses splice(2), which a wrapped connection would otherwise
// lose, but only once the stream has proved busy, because splice holds a pipe open even while it is idle.
func (s *side) WriteTo(w io.Writer) (int64, error) {
	s.tunnel.copying.RLock()
	defer s.tunnel.copying.RUnlock()
	var total int64
	for buffer := make([]byte, smallBuffer); ; {
		n, err := s.Read(buffer)
		if n > 0 {
			written, err := w.Write(buffer[:n])
			if total += int64(written); err != nil {
				return total, err
			}
		}
		if errors.Is(err, io.EOF) {
			return total, nil
		}
		if err != nil {
			return total, err
		}
		if n < len(buffer) || len(s.pending) > 0 {
			continue
		}
		if to, ok := w.(*side); ok && to.shaper == nil && isTCP(s.Conn) && isTCP(to.Conn) {
			out := to.Conn.(*net.TCPConn)
			disablePacing(out)
			spliced, err := out.ReadFrom(s.Conn)
			add(s.got, spliced)
			add(to.put, spliced)
			return total + spliced, err
		}
		if len(buffer) == smallBuffer {
			buffer = make([]byte, 16*smallBuffer)
		}
	}
}

func isTCP(conn net.Conn) bool {
	_, ok := conn.(*net.TCPConn)
	return ok
}

// CloseWrite and CloseRead must both exist for goproxy to half-close.
func (s *side) CloseWrite() error { return closeWrite(s.Conn) }

func (s *side) CloseRead() error { return nil }

func (s *side) Close() error {
	s.tunnel.close()
	return nil
}
