package noproxy

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/net/idna"
)

// This is net/http of Go 1.26. Package httpproxy cannot stand in for it: it does not name the entry
// that matched, and its newer releases prefer the lower-case variables.

func goVariable(env map[string]string, meaning string) (name, value string) {
	return firstFilled(env, upper(meaning), lower(meaning))
}

func goExempt(t target) bool { return t.host == "localhost" || t.addr.IsLoopback() }

func goMatches(entry string, t target) bool {
	entry = strings.ToLower(strings.TrimSpace(entry))
	if entry == "*" {
		return true
	}
	addr := t.addr.WithZone("").Unmap()
	if strings.Contains(entry, "/") {
		if !addr.IsValid() {
			return false
		}
		_, network, err := net.ParseCIDR(entry)
		return err == nil && network.Contains(addr.AsSlice())
	}
	if strings.Contains(entry, ":") {
		if host, port, err := net.SplitHostPort(entry); err == nil {
			if port != "" && port != cmp.Or(t.port, defaultPort(t.scheme)) {
				return false
			}
			entry = host
		}
	}
	if addr.IsValid() {
		listed, err := netip.ParseAddr(entry)
		return err == nil && listed.Unmap() == addr && listed.Zone() == ""
	}
	if !isASCII(entry) {
		if ascii, err := idna.Lookup.ToASCII(strings.TrimPrefix(entry, "*")); err == nil {
			entry = ascii
		}
	}
	if strings.HasPrefix(entry, "*.") || strings.HasPrefix(entry, ".") {
		return strings.HasSuffix(t.host, strings.TrimPrefix(entry, "*"))
	}
	return entry != "" && within(t.host, entry)
}

func goProxy(value, _ string) (*url.URL, error) {
	u, err := url.Parse(value)
	if err != nil || u.Scheme == "" || u.Host == "" {
		if retried, retryErr := url.Parse("http://" + value); retryErr == nil {
			u, err = retried, nil
		}
	}
	if err != nil {
		return nil, errIgnored
	}
	p := proxyParts{scheme: u.Scheme, host: u.Hostname(), port: u.Port(), user: u.User}
	switch u.Scheme {
	case "http", "https", "socks5", "socks5h":
	default: // Any other scheme is spoken to as HTTP, but has no default port.
		if p.port == "" {
			return nil, rootCause(value, errScheme)
		}
		p.scheme = "http"
	}
	// Package net dials this machine if it is given no host. TLS insists on a name.
	if p.host == "" && p.scheme != "https" && (p.port == "" || isPort(p.port) && !strings.Contains(u.Path+u.RawQuery+u.Fragment, "@")) {
		p.host = "localhost"
		return p.dialled("localhost:" + p.port)
	}
	return p.dialled(value)
}

// goAmend refuses the http proxy in a CGI program, where a request's header could have set it.
func goAmend(_ *model, env map[string]string, t target, d Decision) Decision {
	name, value := goVariable(env, "http")
	if t.scheme != "http" || value == "" || env["REQUEST_METHOD"] == "" {
		return d
	}
	if _, err := goProxy(value, t.scheme); errors.Is(err, errIgnored) {
		return d
	}
	return failed(name, errors.New("refused, because REQUEST_METHOD marks a CGI program"))
}
