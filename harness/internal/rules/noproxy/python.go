package noproxy

import (
	"cmp"
	"errors"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// This is urllib.request of Python 3.11 to 3.13, and requests 2.28 to 2.32, which builds on it.

var errNoAuthority = errors.New("the URL has one slash after its scheme, not two")

// urllibVariable takes a name in any case. One that ends in a lower-case _proxy wins, even if it is empty.
// Among equals the last in the environment wins; a map has no order, so this goes by the alphabet.
func urllibVariable(env map[string]string, meaning string) (name, value string) {
	_, cgi := env["REQUEST_METHOD"]
	want := lower(meaning)
	for _, candidate := range slices.Sorted(maps.Keys(env)) {
		if !strings.EqualFold(candidate, want) {
			continue
		}
		fallback := env[candidate] != "" && (!cgi || meaning != "http") && !strings.HasSuffix(name, "_proxy")
		if fallback || strings.HasSuffix(candidate, "_proxy") {
			name = candidate
		}
	}
	return name, env[name]
}

func urllibMatches(entry string, t target) bool { return pythonMatches(entry, t.authority()) }

// pythonMatches tries the authority with its port and without.
func pythonMatches(entry, authority string) bool {
	if entry = strings.TrimSpace(entry); entry == "" {
		return false
	}
	entry = strings.ToLower(strings.TrimLeft(entry, "."))
	host, port, ok := cutLast(authority, ":")
	return within(authority, entry) || ok && (port == "" || isDigits(port)) && within(host, entry)
}

func urllibProxy(value, requestScheme string) (*url.URL, error) {
	scheme, authority := requestScheme, value
	prefix, rest, ok := strings.Cut(value, ":")
	if !ok || prefix == "" || strings.Contains(prefix, "/") {
		prefix, rest = requestScheme, value
	}
	if strings.HasPrefix(rest, "/") {
		if rest, ok = strings.CutPrefix(rest, "//"); !ok {
			return nil, errNoAuthority
		}
		// The path starts at the first slash after an @, so a password may hold one.
		at := strings.Index(rest, "@") + 1
		scheme, authority = strings.ToLower(prefix), rest[:at]+upTo(rest[at:], "/")
	}
	userinfo, hostPort, _ := cutLast(authority, "@")
	p := proxyParts{scheme: scheme}
	if user, password, _ := strings.Cut(userinfo, ":"); user != "" && password != "" {
		p.user = credentials(userinfo)
	}
	// Python's int() forgives white space round the port.
	p.host, p.port = cutPort(unescape(hostPort))
	p.port = cmp.Or(strings.TrimSpace(p.port), p.port)
	if requestScheme == "https" {
		// The scheme is never looked at: it is a plain CONNECT, by default to the port of https.
		if p.scheme = "http"; p.port == "" {
			p.port = "443"
		}
	} else if scheme != "http" && scheme != "https" && (scheme != "ftp" || strings.Contains(p.host, ":")) {
		return nil, rootCause(value, errScheme)
	}
	return p.dialled(value)
}

func urllibAmend(m *model, env map[string]string, t target, d Decision) Decision {
	// The URL is split before no_proxy is read.
	if name, value := urllibVariable(env, t.scheme); value != "" {
		if _, err := urllibProxy(value, t.scheme); errors.Is(err, errNoAuthority) {
			return failed(name, err)
		}
	}
	// An https:// proxy makes the request start again as one for that URL, to which https_proxy applies.
	if proxy, err := parseTarget(d.Proxy); err == nil && proxy.scheme == "https" {
		if again := m.route(env, proxy); again.Route != Direct {
			return again
		}
	}
	return d
}

func requestsVariable(env map[string]string, meaning string) (name, value string) {
	if meaning == "no" {
		if name, value = firstFilled(env, "no_proxy", "NO_PROXY"); name != "" {
			return name, value
		}
		return urllibVariable(env, meaning)
	}
	if name, value = urllibVariable(env, meaning); value == "" {
		if all, proxy := urllibVariable(env, "all"); proxy != "" {
			return all, proxy
		}
	}
	return name, value
}

// requestsMatches has a test of its own, and asks urllib second, with neither port nor brackets.
func requestsMatches(entry string, t target) bool {
	return requestsOwnMatches(entry, t) || requestsUrllibMatches(entry, t)
}

func requestsUrllibMatches(entry string, t target) bool { return pythonMatches(entry, t.host) }

func requestsOwnMatches(entry string, t target) bool {
	if entry = strings.ReplaceAll(entry, " ", ""); entry == "" {
		return false
	}
	addr, ok := inetAton(t.host)
	if !ok {
		return strings.HasSuffix(t.host, entry) || t.port != "" && strings.HasSuffix(t.host+":"+t.port, entry)
	}
	text, length, ok := strings.Cut(entry, "/")
	if !ok {
		return entry == t.host
	}
	listed, ok := inetAton(text)
	bits, err := strconv.Atoi(strings.TrimSpace(length))
	return ok && err == nil && bits > 0 && netip.PrefixFrom(listed, bits).Contains(addr)
}

// requestsAmend redoes the match, because the two tests can read different variables.
func requestsAmend(m *model, env map[string]string, t target, d Decision) Decision {
	if _, proxy := requestsVariable(env, t.scheme); proxy == "" {
		return d
	}
	name, list := firstFilled(env, "no_proxy", "NO_PROXY")
	if entry, ok := (&model{entries: commaEntries, matches: requestsOwnMatches}).bypass(list, t); ok {
		return exempted(name, entry)
	}
	name, list = urllibVariable(env, "no")
	if entry, ok := (&model{entries: commaEntries, matches: requestsUrllibMatches, star: true}).bypass(list, t); ok {
		return exempted(name, entry)
	}
	deaf := *m
	deaf.star, deaf.matches = false, func(string, target) bool { return false }
	return deaf.route(env, t)
}

func requestsProxy(value, _ string) (*url.URL, error) {
	p, rest := proxyParts{scheme: "http"}, value
	// To urllib3, a word before a colon is a scheme unless it has a dot: proxy:3128 fails, proxy.test:3128 works.
	if scheme, after, ok := strings.Cut(value, ":"); ok && isScheme(scheme) && !strings.Contains(scheme, ".") {
		p.scheme, rest = strings.ToLower(scheme), after
	}
	if strings.HasPrefix(p.scheme, "socks") {
		return nil, errors.New("requests speaks SOCKS only if PySocks is installed")
	}
	if p.scheme != "http" && p.scheme != "https" {
		return nil, rootCause(value, errScheme)
	}
	userinfo, hostPort, _ := cutLast(upTo(strings.TrimPrefix(rest, "//"), `/?#\`), "@")
	if user, _, ok := strings.Cut(userinfo, ":"); ok && user != "" {
		p.user = credentials(userinfo)
	}
	p.host, p.port = cutPort(hostPort)
	return p.dialled(value)
}

// requests232Proxy has the fault of 2.32.3, which turns verification off in a shared TLS context that forbids it.
func requests232Proxy(value, requestScheme string) (*url.URL, error) {
	proxy, err := requestsProxy(value, requestScheme)
	if err == nil && proxy.Scheme == "https" && requestScheme == "http" {
		return nil, errors.New("requests 2.32.3 raises ValueError for an http URL through an https:// proxy")
	}
	return proxy, err
}
