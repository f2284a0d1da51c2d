package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/netip"
	"net/url"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// stallTimeout is how long a real server may stay silent.
const stallTimeout = 2 * time.Minute

// upstream is the only part of the mirror that opens connections.
type upstream struct {
	transport *http.Transport
	cookies   http.CookieJar // those that redirects have set, which clients never see
	realms    sync.Map       // the token services that challenges have named, by realmKey
	hops      sync.Map       // the hop that each masked URL stands for, by key.id
}

func newUpstream() *upstream {
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	dialer := &net.Dialer{Timeout: 30 * time.Second, Control: func(_, address string, _ syscall.RawConn) error {
		host, _, _ := net.SplitHostPort(address)
		return checkHost(host)
	}}
	cookies, _ := cookiejar.New(nil) // It cannot fail.
	return &upstream{cookies: cookies, transport: &http.Transport{
		Proxy:                 func(req *http.Request) (*url.URL, error) { return proxy(req.URL) },
		DialContext:           dialer.DialContext,
		DisableCompression:    true,
		ForceAttemptHTTP2:     true,
		IdleConnTimeout:       30 * time.Second,
		TLSHandshakeTimeout:   30 * time.Second,
		ResponseHeaderTimeout: stallTimeout,
	}}
}

// checkHost keeps an installer that probes for a cloud's metadata service from recording the host's credentials.
func checkHost(host string) error {
	if addr, err := netip.ParseAddr(host); err == nil && addr.Unmap().IsLinkLocalUnicast() {
		return fmt.Errorf("%s is link-local, and is never recorded", host)
	}
	return nil
}

// get fetches the whole of one hop, even if the client sent a HEAD: a URL that is signed for GET refuses
// other methods. It answers token challenges, and follows no redirect.
func (u *upstream) get(ctx context.Context, client *http.Request, h hop) (*http.Response, error) {
	req := &http.Request{Method: http.MethodGet, URL: h.url, Header: http.Header{}}
	if isGitFetch(client) {
		req.Method, req.GetBody, req.ContentLength = http.MethodPost, client.GetBody, client.ContentLength
		req.Header.Set("Content-Type", gitRequestType)
	}
	copyHeaders(req.Header, client.Header, forwardedHeaders)
	if h.url.Scheme == h.first.Scheme && h.url.Host == h.first.Host {
		copyHeaders(req.Header, client.Header, credentialHeaders)
	}
	if user := h.url.User; user != nil && req.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	for _, cookie := range u.cookies.Cookies(h.url) {
		req.AddCookie(cookie)
	}
	resp, err := u.sendWithToken(ctx, req)
	if err != nil {
		return nil, fmt.Errorf("fetching from %s: %w", h.url.Host, err)
	}
	return resp, nil
}

func (u *upstream) send(ctx context.Context, req *http.Request) (*http.Response, error) {
	if err := checkHost(req.URL.Hostname()); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	req = req.WithContext(ctx)
	if req.GetBody != nil {
		req.Body, _ = req.GetBody() // It is in memory.
	}
	resp, err := u.transport.RoundTrip(req)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	resp.Body = &watchedBody{ReadCloser: resp.Body, cancel: cancel}
	return resp, nil
}

// watchedBody gives up on a server that stalls, as every later request for the URL would wait for it too.
type watchedBody struct {
	io.ReadCloser
	cancel context.CancelCauseFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	timer := time.AfterFunc(stallTimeout, func() { b.cancel(errors.New("the server stalled")) })
	defer timer.Stop()
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
