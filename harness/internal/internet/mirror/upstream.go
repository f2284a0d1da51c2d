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
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"
)

const (
	maxRedirects = 10
	// patience is how long a real server may stay silent.
	patience = 2 * time.Minute
	// opaqueSegment is the length from which a new part of a path may be a signature.
	opaqueSegment = 32
)

// upstream is the only part of the mirror that opens connections.
type upstream struct {
	transport *http.Transport
	realms    sync.Map // the token services that challenges have named, by realmKey
}

func newUpstream() *upstream {
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	dialer := &net.Dialer{Timeout: 30 * time.Second, Control: func(_, address string, _ syscall.RawConn) error {
		host, _, _ := net.SplitHostPort(address)
		return checkHost(host)
	}}
	return &upstream{transport: &http.Transport{
		Proxy:                 func(req *http.Request) (*url.URL, error) { return proxy(req.URL) },
		DialContext:           dialer.DialContext,
		DisableCompression:    true,
		ForceAttemptHTTP2:     true,
		IdleConnTimeout:       30 * time.Second,
		TLSHandshakeTimeout:   30 * time.Second,
		ResponseHeaderTimeout: patience,
	}}
}

// checkHost keeps an installer that probes for a cloud's metadata service from recording the host's credentials.
func checkHost(host string) error {
	if addr, err := netip.ParseAddr(host); err == nil && addr.Unmap().IsLinkLocalUnicast() {
		return fmt.Errorf("%s is link-local, and is never recorded", host)
	}
	return nil
}

// get fetches the whole of what the client asked for, even for a HEAD: a URL
// that is signed for GET refuses other methods. It answers token challenges and
// follows every redirect that might hold a signature, and reports whether it followed one.
func (u *upstream) get(ctx context.Context, client *http.Request) (resp *http.Response, followed bool, err error) {
	jar, err := cookiejar.New(nil)
	if err != nil {
		return nil, false, err
	}
	target := client.URL
	for range maxRedirects + 1 {
		req := &http.Request{Method: http.MethodGet, URL: target, Header: http.Header{}}
		copyHeaders(req.Header, client.Header, forwardedHeaders)
		if target.Scheme == client.URL.Scheme && target.Host == client.URL.Host {
			copyHeaders(req.Header, client.Header, credentialHeaders)
		}
		if user := target.User; user != nil && req.Header.Get("Authorization") == "" {
			password, _ := user.Password()
			req.SetBasicAuth(user.Username(), password)
		}
		for _, cookie := range jar.Cookies(target) {
			req.AddCookie(cookie)
		}
		if resp, err = u.sendWithToken(ctx, req); err != nil {
			return nil, false, fmt.Errorf("fetching from %s: %w", target.Host, err)
		}
		if !isRedirect(resp) {
			return resp, followed, nil
		}
		next, err := target.Parse(resp.Header.Get("Location"))
		if err == nil && !followed && len(resp.Cookies()) == 0 && plainRedirect(target, next) {
			return resp, false, nil
		}
		resp.Body.Close()
		if err != nil {
			return nil, false, fmt.Errorf("%s redirects to something that is not a URL", target.Host)
		}
		jar.SetCookies(target, resp.Cookies())
		target, followed = next, true
	}
	return nil, false, fmt.Errorf("more than %d redirects", maxRedirects)
}

func isRedirect(resp *http.Response) bool {
	return resp.Header.Get("Location") != "" && slices.Contains([]int{
		http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
	}, resp.StatusCode)
}

// plainRedirect reports whether a redirect has no room for a signature. The
// client sees these, because installers read the newest version from where "latest" leads.
func plainRedirect(from, to *url.URL) bool {
	if from.Hostname() != to.Hostname() || to.User != nil || from.RawQuery+to.RawQuery+to.Fragment != "" {
		return false
	}
	// A server on another port is another server: a registry's storage, say.
	if from.Port() != to.Port() {
		return false
	}
	return !slices.ContainsFunc(strings.Split(to.Path, "/"), func(segment string) bool {
		return len(segment) >= opaqueSegment && !strings.Contains(from.Path, segment)
	})
}

func (u *upstream) send(ctx context.Context, req *http.Request) (*http.Response, error) {
	if err := checkHost(req.URL.Hostname()); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	resp, err := u.transport.RoundTrip(req.WithContext(ctx))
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
	timer := time.AfterFunc(patience, func() { b.cancel(errors.New("the server stalled")) })
	defer timer.Stop()
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
