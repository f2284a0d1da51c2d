package fakeproxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
)

// Server is a Proxy on a loopback port that remembers its exchanges, for tests.
type Server struct {
	*Proxy
	// URL is the value for http_proxy, with the credentials if Config.Auth is set.
	URL string

	client    *http.Client
	mu        sync.Mutex
	exchanges map[uint64]Exchange
}

// NewServer starts a proxy, which the caller must Close. Like httptest.NewServer, it panics if it cannot.
func NewServer(config Config) *Server {
	s := &Server{exchanges: map[uint64]Exchange{}}
	record := config.Record
	config.Record = func(x Exchange) {
		s.remember(x)
		if record != nil {
			record(x)
		}
	}
	var err error
	if s.Proxy, err = New(config); err != nil {
		panic("fakeproxy: " + err.Error())
	}
	s.journal.answered = s.remember
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic("fakeproxy: " + err.Error())
	}
	go func() { _ = s.Serve(l) }()

	u := &url.URL{Scheme: "http", Host: l.Addr().String()}
	if config.TLS != nil {
		u.Scheme = "https"
	}
	if config.Auth != nil {
		u.User = url.UserPassword(config.Auth.User, config.Auth.Password)
	}
	s.URL = u.String()
	s.client = &http.Client{Transport: &http.Transport{
		Proxy:             http.ProxyURL(u),
		TLSClientConfig:   &tls.Config{RootCAs: trustAll(config)},
		ForceAttemptHTTP2: true,
	}}
	return s
}

// trustAll returns nil, which stands for the system's roots, if config names no certificate.
func trustAll(config Config) *x509.CertPool {
	var pool *x509.CertPool
	if config.Roots != nil {
		pool = config.Roots.Clone()
	}
	for _, own := range []*tls.Certificate{config.Intercept, config.TLS} {
		if own == nil {
			continue
		}
		if pool == nil {
			pool = x509.NewCertPool()
		}
		if certificate, err := x509.ParseCertificate(own.Certificate[0]); err == nil {
			pool.AddCert(certificate)
		}
	}
	return pool
}

func (s *Server) remember(x Exchange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.exchanges[x.ID] = x
}

// Client returns a client that sends everything through the proxy, loopback included.
// It trusts Config.Roots and the proxy's own certificates.
func (s *Server) Client() *http.Client { return s.client }

// Exchanges returns what the proxy has seen, oldest first. An exchange has its status before
// the client does; its sizes are known when it is no longer Open, at the latest after Close.
func (s *Server) Exchanges() []Exchange {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.exchanges), func(a, b Exchange) int { return cmp.Compare(a.ID, b.ID) })
}

// DialTo returns a Config.Dial that takes every connection to one server, such as an httptest.Server's Listener.Addr().
func DialTo(server net.Addr) func(ctx context.Context, network, addr string) (net.Conn, error) {
	return func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, server.Network(), server.String())
	}
}
