package internet

import (
	"cmp"
	"errors"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
)

var standardPort = map[string]string{"http": "80", "https": "443"}

// address is a URL in the form in which two can be compared.
type address struct {
	url      *url.URL // as the client wrote it, with no standard port
	endpoint string   // host:port
	path     string   // decoded, with no empty or dot segment: apt asks for REPO/./InRelease
}

func newAddress(scheme, host, port string, u *url.URL) address {
	at := address{endpoint: net.JoinHostPort(canonicalHost(host), cmp.Or(port, standardPort[scheme])), path: path.Clean("/" + u.Path)}
	if at.path != "/" && strings.HasSuffix(u.Path, "/") {
		at.path += "/"
	}
	at.url = &url.URL{
		Scheme: scheme, Host: strings.TrimSuffix(at.endpoint, ":"+standardPort[scheme]),
		Path: u.Path, RawPath: u.RawPath, RawQuery: u.RawQuery,
	}
	return at
}

func parseAddress(raw string) (address, error) {
	u, err := url.Parse(raw)
	if err != nil {
		return address{}, errors.Unwrap(err)
	}
	if standardPort[u.Scheme] == "" || u.Hostname() == "" {
		return address{}, errors.New("not an http or https URL")
	}
	return newAddress(u.Scheme, u.Hostname(), u.Port(), u), nil
}

// requested takes the host from the request, as a server with virtual hosts does, and the rest from the connection.
func requested(r *http.Request, target string) address {
	host, port, _ := net.SplitHostPort(target)
	scheme := "http"
	if r.TLS != nil {
		scheme = "https"
	}
	return newAddress(scheme, cmp.Or((&url.URL{Host: r.Host}).Hostname(), host), port, r.URL)
}

func (a address) sameOrigin(b address) bool {
	return a.url.Scheme == b.url.Scheme && a.endpoint == b.endpoint
}
