package noproxy

import (
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// No error quotes the value: in a URL that does not parse, any part may be the password.
var (
	errIgnored  = errors.New("the value is not a URL, so the client ignores it and goes direct")
	errQuoted   = errors.New("the quotes are part of the value")
	errSpace    = errors.New("the URL has white space in it")
	errUserinfo = errors.New("a reserved character in the user or password is not percent-encoded")
	errScheme   = errors.New("the URL's scheme is missing, or is not one that the client supports for a proxy")
	errHost     = errors.New("the URL's host is neither a name nor an address")
	errPort     = errors.New("the URL's port is not a number between 1 and 65535")
)

// ParseProxyURL returns the proxy that c dials for an http URL, given a variable's value. The result has the protocol
// that is spoken as its scheme, always a port, and the credentials that are sent. The error never quotes the value.
// For a client with no model it is an error only if no client can use the value.
func ParseProxyURL(c Client, value string) (*url.URL, error) {
	if value == "" {
		return nil, errors.New("the value is empty")
	}
	if m := models[c]; m != nil {
		return m.parse(value, "http")
	}
	for _, c := range Clients() {
		if u, err := models[c].parse(value, "http"); err == nil {
			return u, nil
		}
	}
	return models[Curl].parse(value, "http")
}

// proxyParts is what a client's parser has cut out of a value.
type proxyParts struct {
	scheme, host, port string
	user               *url.Userinfo
}

// dialled checks that the parts lead to the proxy that the value's author meant. A lenient parser takes
// "http" or the user's name for the host and fails only at the DNS lookup, which is a failure all the same.
func (p proxyParts) dialled(value string) (*url.URL, error) {
	if p.port == "" {
		p.port = defaultPort(p.scheme)
	}
	meant := value
	if i := strings.LastIndex(meant, "@"); i >= 0 {
		meant = meant[i+1:]
	} else if _, rest, ok := strings.Cut(meant, "://"); ok {
		meant = rest
	}
	host, port := cutPort(unescape(upTo(strings.TrimLeft(strings.TrimPrefix(meant, p.scheme+":/"), "/"), "/?#")))
	isDefault := slices.Contains([]string{"21", "80", "443", "1080"}, p.port)
	switch {
	case !isHost(p.host) || !strings.EqualFold(host, p.host):
		return nil, rootCause(value, errHost)
	case !isPort(p.port) || atoi(p.port) != atoi(port) && !isDefault:
		return nil, rootCause(value, errPort)
	}
	return &url.URL{Scheme: p.scheme, User: p.user, Host: net.JoinHostPort(p.host, strconv.Itoa(atoi(p.port)))}, nil
}

// rootCause returns the mistake in a value if it is a common one, and otherwise the parser's own error.
func rootCause(value string, symptom error) error {
	rest := value
	if _, after, ok := strings.Cut(value, "://"); ok {
		rest = after
	}
	userinfo, _, _ := cutLast(rest, "@")
	switch {
	case strings.Trim(value, `"'`) != value:
		return errQuoted
	case strings.ContainsAny(value, cSpace):
		return errSpace
	case strings.ContainsAny(userinfo, `@/?#[]\`):
		return errUserinfo
	}
	return symptom
}

// cutLast cuts at the last sep. If there is none, everything comes after it.
func cutLast(s, sep string) (before, after string, found bool) {
	i := strings.LastIndex(s, sep)
	if i < 0 {
		return "", s, false
	}
	return s[:i], s[i+len(sep):], true
}

// upTo returns s up to the first of chars.
func upTo(s, chars string) string {
	if i := strings.IndexAny(s, chars); i >= 0 {
		return s[:i]
	}
	return s
}

// cutPort splits an authority at its first colon outside brackets. What it cannot split is all host.
func cutPort(authority string) (host, port string) {
	if inner, ok := strings.CutPrefix(authority, "["); ok {
		host, rest, closed := strings.Cut(inner, "]")
		if !closed || !strings.Contains(host, ":") || rest != "" && rest[0] != ':' {
			return authority, ""
		}
		return host, strings.TrimPrefix(rest, ":")
	}
	host, port, _ = strings.Cut(authority, ":")
	return host, port
}

// isScheme reports whether s has the form that RFC 3986, section 3.1, gives a scheme.
func isScheme(s string) bool {
	return s != "" && isAlphanumeric(rune(s[0])) && !isDigits(s[:1]) &&
		!strings.ContainsFunc(s, func(r rune) bool { return !isAlphanumeric(r) && r != '+' && r != '-' && r != '.' })
}

// unescape decodes %XX and, unlike net/url, leaves a stray % alone.
func unescape(s string) string {
	var out strings.Builder
	for i := 0; i < len(s); i++ {
		if s[i] == '%' && i+2 < len(s) {
			if b, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				out.WriteByte(byte(b))
				i += 2
				continue
			}
		}
		out.WriteByte(s[i])
	}
	return out.String()
}

func credentials(userinfo string) *url.Userinfo {
	if userinfo == "" {
		return nil
	}
	user, password, _ := strings.Cut(userinfo, ":")
	return url.UserPassword(unescape(user), unescape(password))
}
