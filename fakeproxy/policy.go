package fakeproxy

import (
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
)

// A refusal is an error response that comes from the proxy, not from the origin.
type refusal struct {
	status  int
	problem Problem
	detail  string
}

// response notes the refusal in e and makes the client's response.
func (r *refusal) response(e *entry) *http.Response {
	e.setProblem(r.problem, r.detail)
	e.setStatus(r.status)
	text := "fakeproxy: " + r.detail + "\n"
	header := http.Header{"Content-Type": {"text/plain; charset=utf-8"}, "Content-Length": {strconv.Itoa(len(text))}}
	if r.status == http.StatusProxyAuthRequired {
		header.Set("Proxy-Authenticate", `Basic realm="proxygate", charset="UTF-8"`)
	}
	return &http.Response{
		StatusCode: r.status, ProtoMajor: 1, ProtoMinor: 1, Header: header,
		ContentLength: int64(len(text)), Body: io.NopCloser(strings.NewReader(text)),
	}
}

// send ends e with the refusal.
func (r *refusal) send(w http.ResponseWriter, e *entry) {
	resp := r.response(e)
	defer resp.Body.Close()
	e.end()
	for name, values := range resp.Header {
		w.Header()[name] = values
	}
	w.WriteHeader(resp.StatusCode)
	_, _ = io.Copy(w, resp.Body)
}

type target struct {
	host string
	port int
}

func (t target) String() string {
	if t.host == "" {
		return ""
	}
	return net.JoinHostPort(t.host, strconv.Itoa(t.port))
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "ftp": "21"}

// parseTarget finds where a request wants to go. See RFC 9112, section 3.2.
func parseTarget(method string, u *url.URL) (target, *refusal) {
	if method != http.MethodConnect && !u.IsAbs() {
		return target{}, &refusal{http.StatusBadRequest, OriginForm, "the request has a path but no host, as if the proxy were a web server"}
	}
	host, port := normalHost(u.Hostname()), u.Port()
	if host == "" {
		return target{}, &refusal{http.StatusBadRequest, NoHost, "the request names no host"}
	}
	if port == "" && method != http.MethodConnect {
		port = defaultPorts[u.Scheme]
	}
	number, err := strconv.Atoi(port)
	if err != nil || number < 1 || number > maxPort {
		return target{}, &refusal{http.StatusBadRequest, Malformed, fmt.Sprintf("%q has no valid port", u.Host)}
	}
	return target{host, number}, nil
}

func normalHost(host string) string {
	return strings.TrimSuffix(strings.ToLower(strings.Trim(host, "[]")), ".")
}

func withoutUser(u *url.URL) string {
	bare := *u
	bare.User = nil
	return bare.String()
}

// policy decides who may go where.
type policy struct {
	auth        *Auth
	allow, deny []string
	ports       []int
}

func newPolicy(config Config) policy {
	p := policy{auth: config.Auth, ports: slices.Clone(config.ConnectPorts)}
	for _, pattern := range config.Allow {
		p.allow = append(p.allow, normalHost(pattern))
	}
	for _, pattern := range config.Deny {
		p.deny = append(p.deny, normalHost(pattern))
	}
	return p
}

func (p policy) check(r *http.Request, to target) *refusal {
	if p.auth != nil {
		if problem, detail := p.auth.check(r.Header.Get("Proxy-Authorization")); problem != "" {
			return &refusal{http.StatusProxyAuthRequired, problem, detail}
		}
	}
	matches := func(pattern string) bool { return glob.Match(pattern, to.host) }
	switch {
	case slices.ContainsFunc(p.deny, matches):
		return &refusal{http.StatusForbidden, Denied, to.host + " is on the deny list"}
	case len(p.allow) > 0 && !slices.ContainsFunc(p.allow, matches):
		return &refusal{http.StatusForbidden, Denied, to.host + " is not on the allow list"}
	case r.Method == http.MethodConnect && len(p.ports) > 0 && !slices.Contains(p.ports, to.port):
		return &refusal{http.StatusForbidden, PortDenied, fmt.Sprintf("CONNECT may reach only the ports %v", p.ports)}
	}
	return nil
}

// check never quotes what it was sent: a wrong password is usually close to the right one.
func (a *Auth) check(header string) (Problem, string) {
	if header == "" {
		return AuthMissing, "no credentials were sent"
	}
	scheme, token, _ := strings.Cut(header, " ")
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(token))
	if err != nil || !strings.EqualFold(scheme, "Basic") {
		return AuthWrong, "the credentials are not in the Basic scheme"
	}
	want := a.User + ":" + a.Password
	if string(decoded) == want {
		return "", ""
	}
	if unescaped, _ := url.PathUnescape(string(decoded)); unescaped == want {
		return AuthWrong, "the credentials were sent still percent-encoded"
	}
	if !strings.HasPrefix(string(decoded), a.User+":") {
		return AuthWrong, "the user is wrong"
	}
	return AuthWrong, "the password is wrong"
}
