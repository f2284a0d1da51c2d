// Package fakeproxy is a recording forward proxy for tests, built on goproxy.
// It can be as strict as a corporate one: it can demand credentials, intercept
// TLS, deny hosts and inject faults. It reaches only what Config.Dial gives
// it, and the process's own proxy variables have no effect on it.
//
// NewServer starts one for a test; New and Serve give full control.
package fakeproxy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/elazarl/goproxy"

	"github.com/proxygate/proxygate/fakeproxy/ca"
)

// Proxy is a forward proxy. It is safe for concurrent use.
type Proxy struct {
	config    Config
	policy    policy
	faults    faults
	journal   journal
	authority *ca.Authority // nil unless it intercepts
	// via is this proxy's Via header in requests to Upstream, by which it recognises a request that loops back.
	via string

	server    *http.Server
	forwarder *goproxy.ProxyHttpServer
	fetcher   fetcher

	ctx    context.Context // ends at Close
	cancel context.CancelFunc

	mu        sync.Mutex
	listeners []net.Listener
}

// New checks config and returns a proxy that is ready to Serve.
func New(config Config) (*Proxy, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	if config.StallTimeout == 0 {
		config.StallTimeout = defaultStallTimeout
	}
	if config.Record == nil {
		config.Record = func(Exchange) {}
	}
	p := &Proxy{config: config, policy: newPolicy(config), via: "1.1 fakeproxy-" + rand.Text()}
	if config.Intercept != nil {
		var err error
		if p.authority, err = ca.From(*config.Intercept); err != nil {
			return nil, fmt.Errorf("intercept: %w", err)
		}
	}
	p.faults.set(config.Faults)
	p.journal.record, p.journal.idle.L = config.Record, &p.journal.mu
	p.journal.open = map[uint64]*entry{}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.forwarder, p.fetcher.dial = p.newForwarder(), p.dial
	p.server = &http.Server{
		Handler:                      http.HandlerFunc(p.handle),
		ReadHeaderTimeout:            config.StallTimeout,
		MaxHeaderBytes:               maxHead,
		DisableGeneralOptionsHandler: true,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, clientKey{}, conn)
		},
		ConnState: func(conn net.Conn, state http.ConnState) {
			switch state {
			case http.StateIdle:
				conn.(*client).awaitRequest()
			case http.StateHijacked:
				conn.(*client).hijacked.Store(true)
				p.journal.release()
			case http.StateClosed:
				p.journal.release()
			}
		},
	}
	return p, nil
}

// newGoproxy returns a goproxy without its defaults, which are to chain through
// HTTPS_PROXY, dial the real network, strip Accept-Encoding and log to stderr.
func newGoproxy() *goproxy.ProxyHttpServer {
	g := goproxy.NewProxyHttpServer()
	g.Tr, g.ConnectDial = nil, nil
	g.ConnectDialWithReq = func(*http.Request, string, string) (net.Conn, error) { return nil, errNoDial }
	g.KeepAcceptEncoding = true
	g.Logger = discardLog
	return g
}

var discardLog = log.New(io.Discard, "", 0)

// Serve answers l's connections until Close, and then returns nil. It closes l.
// One Proxy may serve several listeners.
func (p *Proxy) Serve(l net.Listener) error {
	p.mu.Lock()
	p.listeners = append(p.listeners, l)
	p.mu.Unlock()
	if p.ctx.Err() != nil {
		_ = l.Close()
		return nil
	}
	err := p.server.Serve(listener{l, p})
	if p.ctx.Err() != nil {
		return nil
	}
	return err
}

// SetStep names the step that later exchanges belong to, and that faults may be limited to.
func (p *Proxy) SetStep(name string) {
	p.journal.mu.Lock()
	defer p.journal.mu.Unlock()
	p.journal.step = name
}

// Close stops listening and cuts every connection. When it returns, every exchange has been recorded as ended.
func (p *Proxy) Close() error {
	p.journal.closing.Store(true)
	p.cancel()
	var errs []error
	p.mu.Lock()
	for _, l := range p.listeners {
		if err := l.Close(); !errors.Is(err, net.ErrClosed) {
			errs = append(errs, err)
		}
	}
	p.mu.Unlock()
	p.journal.seal()
	p.forwarder.Tr.CloseIdleConnections()
	p.fetcher.close()
	return errors.Join(errs...)
}

// ClientAddr returns the client that Config.Dial is dialling for, given Dial's context. A connection for a tunnel
// is used by that client alone. A connection for plain HTTP is later reused for other clients.
func ClientAddr(ctx context.Context) netip.AddrPort {
	if c, ok := ctx.Value(clientKey{}).(*client); ok {
		return c.addr
	}
	return netip.AddrPort{}
}

func (p *Proxy) pauseTimeout() time.Duration { return pauseFactor * p.config.StallTimeout }

// handle passes a request on, or refuses it with a response of the proxy's own.
func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	c := r.Context().Value(clientKey{}).(*client)
	c.awaiting.Store(false)

	to, refused := parseTarget(r.Method, r.URL)
	x := Exchange{Target: to.String(), Method: r.Method, UserAgent: r.UserAgent()}
	if r.Method != http.MethodConnect {
		x.URL = withoutUser(r.URL)
	}
	e := p.journal.begin(c, x)
	if refused == nil {
		refused = p.policy.check(r, to)
	}
	if refused == nil && p.sentByUs(r) {
		refused = dialRefusal(errLoop)
	}
	if refused != nil {
		refused.send(w, e)
		return
	}

	fault := p.faults.take(to.host, e.x.Step)
	if fault != (Fault{}) {
		e.setProblem(Injected, fault.describe())
		if !sleep(c.ctx, fault.Delay) || fault.Outage {
			e.markIfClosing()
			e.end()
			c.reset()
			panic(http.ErrAbortHandler)
		}
		if fault.Status != 0 {
			(&refusal{fault.Status, Injected, fault.describe()}).send(w, e)
			return
		}
	}
	if r.Method == http.MethodConnect {
		p.connect(w, r, c, e, fault)
	} else {
		p.forward(w, r, c, e, fault)
	}
}
