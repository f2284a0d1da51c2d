package noproxy

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
)

// This is apt's http and https methods, with no Acquire::http::Proxy in apt.conf.

func aptVariable(env map[string]string, meaning string) (name, value string) {
	if meaning == "https" {
		return firstSet(env, "https_proxy", "http_proxy")
	}
	return firstSet(env, lower(meaning))
}

// aptMatches knows neither labels nor addresses: 1.2.3 covers 11.2.3.
func aptMatches(entry string, t target) bool {
	return entry != "" && strings.HasSuffix(t.host, strings.ToLower(entry))
}

func aptProxy(value, requestScheme string) (*url.URL, error) {
	scheme, rest, _ := strings.Cut(value, ":")
	userinfo, authority, ok := cutLast(upTo(strings.TrimPrefix(rest, "//"), "/"), "@")
	if ok && userinfo == "" {
		authority = "@" + authority // The search for it skips the first character.
	}
	p := proxyParts{scheme: scheme, host: authority, user: credentials(userinfo)}
	if host, port, ok := cutLast(authority, ":"); ok && (!strings.Contains(host, "[") || !strings.Contains(port, "]")) {
		p.host = host
		if n := atoi(port); n != 0 {
			p.port = strconv.Itoa(n)
		}
	}
	p.host = strings.Trim(p.host, "[]")
	switch {
	case scheme == "" || p.host == "" && scheme != "socks5h":
		return nil, errIgnored
	case scheme != "http" && scheme != "https" && scheme != "socks5h":
		return nil, rootCause(value, errScheme)
	case scheme == "http" && p.port == "":
		p.port = defaultPort(requestScheme)
	}
	return p.dialled(value)
}

// aptAmend follows from apt parsing https_proxy over what it made of http_proxy: with no host of its own, it keeps that one.
func aptAmend(m *model, env map[string]string, t target, d Decision) Decision {
	scheme, rest, _ := strings.Cut(env["https_proxy"], ":")
	if d.Variable != "https_proxy" || scheme == "" || upTo(strings.TrimPrefix(rest, "//"), "/") != "" {
		return d
	}
	_, inherited, _ := strings.Cut(env["http_proxy"], ":")
	kept, err := aptProxy("http:"+inherited, t.scheme)
	if errors.Is(err, errIgnored) {
		return d
	}
	if scheme != "http" && scheme != "https" && scheme != "socks5h" {
		return failed(d.Variable, errScheme)
	}
	if rest != "" && rest != "//" {
		// Having a path, it also looks for a port again, in a host that has lost its own and its brackets.
		if err != nil {
			return failed(d.Variable, err)
		}
		inherited = "//" + kept.Hostname()
	}
	return m.route(map[string]string{"https_proxy": scheme + ":" + inherited}, t)
}
