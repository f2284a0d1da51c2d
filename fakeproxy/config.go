package fakeproxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"
)

// Config describes a proxy. The zero value lets every request in and answers it with 502.
type Config struct {
	// Dial opens every connection that the proxy makes. Default: none can be opened.
	// Tunnels half-close if its connections have a CloseWrite method.
	Dial func(ctx context.Context, network, addr string) (net.Conn, error)
	// Upstream is an http:// or https:// proxy, reached with Dial, to which everything is passed on.
	Upstream *url.URL
	// Roots are the CAs that the proxy trusts when it speaks TLS itself, to an origin or to Upstream. Default: the system's roots.
	Roots *x509.CertPool

	// Auth makes the proxy demand Basic credentials.
	Auth *Auth
	// Intercept is a CA with its key. The proxy terminates TLS in tunnels under it; other payloads pass untouched.
	Intercept *tls.Certificate
	// TLS is the proxy's own certificate, which makes its URL https://.
	TLS *tls.Certificate
	// Allow, if set, lists the only hosts that may be reached, as globs without a port. Deny wins over it.
	Allow, Deny []string
	// ConnectPorts, if set, lists the only ports that CONNECT may reach.
	ConnectPorts []int
	// Faults apply to requests and tunnels that pass Auth and the lists. The first that matches and is not used up wins.
	Faults []Fault
	// StallTimeout is how long a client may take to send a request line and its headers. Default: 10 s.
	// A client may pause six times as long in a body, or before its first intercepted request.
	StallTimeout time.Duration

	// Record is called exactly twice for each Exchange: with Open set when it begins, before any byte is
	// answered, and again when it ends. Calls are concurrent, and the client waits while they run. There is none after Close.
	Record func(Exchange)
}

// Auth is a user's Basic credentials, not percent-encoded.
type Auth struct {
	User, Password string
}

// Fault makes the proxy misbehave. A tunnel is one request, whether or not it is intercepted.
type Fault struct {
	// Host is a glob. Default: every host.
	Host string
	// Step is a name given to SetStep. Default: every step.
	Step string
	// Count limits the fault to the first matching requests. Default: all of them.
	Count int

	// Status, from 400 to 599, is answered in place of the origin's response.
	Status int
	// Delay is how long the proxy waits before it does anything else.
	Delay time.Duration
	// Throttle limits the response, in bytes a second.
	Throttle int64
	// ResetAfter resets the connection after this many bytes of the response's body, or of a tunnel's reply.
	ResetAfter int64
	// Outage resets the connection without an answer.
	Outage bool
}

const (
	defaultStallTimeout = 10 * time.Second
	// pauseFactor times StallTimeout is how long a client may pause in a body.
	pauseFactor = 6
	// maxHead is Squid's limit for a request's head: its request line and headers.
	maxHead = 64 << 10
	maxPort = 65535
)

// validate reports every mistake at once.
func (c Config) validate() error {
	var errs []error
	check := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	checkGlob := func(what, pattern string) {
		check(pattern != "" && !strings.ContainsAny(pattern, "/, ") && (strings.Count(pattern, ":") != 1 || strings.HasSuffix(pattern, "*")),
			"%s: %q is not a host or a glob of hosts, such as *.example.test", what, pattern)
	}
	if c.Auth != nil {
		check(c.Auth.User != "", "auth: the user is empty")
		check(!strings.Contains(c.Auth.User, ":"), "auth: a Basic user cannot contain a colon")
	}
	if c.TLS != nil {
		check(len(c.TLS.Certificate) > 0 && c.TLS.PrivateKey != nil, "tls: a certificate and its key are needed")
	}
	if u := c.Upstream; u != nil {
		check((u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "", "upstream: want http://host:port or https://host:port")
	}
	for _, pattern := range c.Allow {
		checkGlob("allow", pattern)
	}
	for _, pattern := range c.Deny {
		checkGlob("deny", pattern)
	}
	for _, port := range c.ConnectPorts {
		check(port > 0 && port <= maxPort, "connect ports: %d is not a port", port)
	}
	check(c.StallTimeout >= 0, "the stall timeout is negative")
	for i, f := range c.Faults {
		what := fmt.Sprintf("fault %d", i+1)
		if f.Host != "" {
			checkGlob(what, f.Host)
		}
		check(f.Status == 0 || f.Status >= 400 && f.Status <= 599, "%s: status %d is not from 400 to 599", what, f.Status)
		check(f.Count >= 0 && f.Delay >= 0 && f.Throttle >= 0 && f.ResetAfter >= 0, "%s: a number is negative", what)
		check(f != Fault{Host: f.Host, Step: f.Step, Count: f.Count}, "%s does nothing: give it a status, delay, throttle, reset or outage", what)
	}
	return errors.Join(errs...)
}
