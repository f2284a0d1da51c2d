// Package wire is what the host, the gateway and the nodes agree on: the
// address plan, the messages, and the links that carry them.
//
// A link is many streams over one pipe, each carrying HTTP. A stream starts
// with a line that names its destination, so the gateway can pass a stream
// from the host on to a node without reading it.
package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// The destinations that are not nodes. No node can have these names.
const (
	Gateway = "_gateway"
	Host    = "_host"
)

// Link is one end of a pipe between two of the lab's programs.
type Link struct {
	session   *yamux.Session
	transport *http.Transport
}

// NewLink speaks over pipe. Exactly one end must be the caller.
func NewLink(pipe io.ReadWriteCloser, caller bool) (*Link, error) {
	config := yamux.DefaultConfig()
	// A busy machine must not look like a dead peer: calls have deadlines of their own.
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = 5 * time.Minute
	config.StreamOpenTimeout = 0
	config.MaxStreamWindowSize = 4 << 20
	config.LogOutput = io.Discard
	open := yamux.Server
	if caller {
		open = yamux.Client
	}
	session, err := open(pipe, config)
	if err != nil {
		return nil, err
	}
	l := &Link{session: session}
	l.transport = &http.Transport{
		DisableCompression: true,
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			stream, err := l.Open(strings.TrimSuffix(address, ":80"))
			if err != nil {
				return nil, err
			}
			return callStream{stream}, nil
		},
	}
	return l, nil
}

// closeTimeout lets a node kill a command that was given up, and say so, before its settings are read.
const closeTimeout = 5 * time.Second

// callStream is a stream whose Close also ends a read, which net/http relies on to give up a call.
// A plain stream closes only its own half, and would wait on a frozen peer.
type callStream struct{ net.Conn }

func (s callStream) Close() error {
	return errors.Join(s.SetReadDeadline(time.Now().Add(closeTimeout)), s.Conn.Close())
}

// Open starts a stream to a destination.
func (l *Link) Open(to string) (net.Conn, error) {
	stream, err := l.session.Open()
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(stream, to+"\n"); err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	return stream, nil
}

// Done is closed when the link is lost.
func (l *Link) Done() <-chan struct{} { return l.session.CloseChan() }

// Lost reports whether the link is gone.
func (l *Link) Lost() bool { return l.session.IsClosed() }

// Close ends the link and all its streams.
func (l *Link) Close() error { return l.session.Close() }

// Serve answers the streams addressed to self, hands the others to forward, and returns when the link is lost.
func (l *Link) Serve(self string, handler http.Handler, forward func(to string, stream net.Conn)) {
	own := &streams{link: l, accepted: make(chan net.Conn)}
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(own) }()
	for {
		stream, err := l.session.Accept()
		if err != nil {
			return
		}
		go func() {
			switch to, err := readLine(stream); {
			case err == nil && to == self:
				select {
				case own.accepted <- stream:
				case <-l.Done():
				}
			case err == nil && forward != nil:
				forward(to, stream)
			default:
				_ = stream.Close()
			}
		}()
	}
}

// readLine reads byte by byte, so that nothing after the line is consumed.
func readLine(r io.Reader) (string, error) {
	var line []byte
	for next := make([]byte, 1); ; line = append(line, next[0]) {
		if _, err := io.ReadFull(r, next); err != nil || next[0] == '\n' {
			return string(line), err
		}
	}
}

type streams struct {
	link     *Link
	accepted chan net.Conn
}

func (s *streams) Accept() (net.Conn, error) {
	select {
	case stream := <-s.accepted:
		return stream, nil
	case <-s.link.Done():
		return nil, net.ErrClosed
	}
}

func (s *streams) Close() error   { return nil }
func (s *streams) Addr() net.Addr { return s.link.session.Addr() }

// Splice copies between two streams until both have ended.
func Splice(a, b io.ReadWriteCloser) {
	var both sync.WaitGroup
	for _, pair := range [][2]io.ReadWriteCloser{{a, b}, {b, a}} {
		both.Go(func() {
			_, _ = io.Copy(pair[0], pair[1])
			_ = pair[0].Close()
		})
	}
	both.Wait()
}

// Stream posts body to a destination's path. The caller closes the response.
func (l *Link) Stream(ctx context.Context, to, path string, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+to+path, body)
	if err != nil {
		return nil, err
	}
	response, err := l.transport.RoundTrip(request)
	if err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, fmt.Errorf("lost contact with %s: %w", strings.TrimPrefix(to, "_"), err)
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<16))
		return nil, errors.New(string(bytes.TrimSpace(text)))
	}
	return response, nil
}

// Transport sends requests over the link, to the destination in their URL's host.
func (l *Link) Transport() http.RoundTripper { return l.transport }

// Method is a call whose request and response are JSON.
type Method[In, Out any] string

// None is the request or response of a method that has none.
type None struct{}

// Call makes the call at a destination.
func (m Method[In, Out]) Call(ctx context.Context, l *Link, to string, in In) (out Out, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	response, err := l.Stream(ctx, to, string(m), bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	// Reading to the end lets the stream be used again.
	if body, err = io.ReadAll(response.Body); err != nil {
		return out, fmt.Errorf("lost contact with %s: %w", strings.TrimPrefix(to, "_"), err)
	}
	return out, json.Unmarshal(body, &out)
}

// Handle answers the call with answer.
func (m Method[In, Out]) Handle(mux *http.ServeMux, answer func(context.Context, In) (Out, error)) {
	mux.HandleFunc(string(m), func(w http.ResponseWriter, r *http.Request) {
		in, ok := Decode[In](w, r)
		if !ok {
			return
		}
		out, err := answer(r.Context(), in)
		if err != nil {
			Fail(w, err)
			return
		}
		_ = json.NewEncoder(w).Encode(out)
	})
}

// Decode reads a request to its end, which is what lets the server notice a caller that gives up.
func Decode[In any](w http.ResponseWriter, r *http.Request) (in In, ok bool) {
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(body, &in)
	}
	if err != nil {
		Fail(w, err)
	}
	return in, err == nil
}

// Fail makes err the caller's error.
func Fail(w http.ResponseWriter, err error) {
	http.Error(w, err.Error(), http.StatusInternalServerError)
}
