package noproxy

import (
	"errors"
	"net/url"
	"strings"
)

// git picks the variables and takes the proxy's URL apart by itself. libcurl gets the host, and matches no_proxy.

var (
	errGitNoHost = errors.New("git finds no host in the URL")
	errGitPath   = errors.New("git allows a path only in the URL of a SOCKS proxy on localhost")
)

func gitVariable(env map[string]string, meaning string) (name, value string) {
	switch meaning {
	case "http":
		return firstSet(env, "http_proxy", "all_proxy", "ALL_PROXY")
	case "https":
		return firstSet(env, "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")
	}
	return firstSet(env, "no_proxy", "NO_PROXY")
}

// git239Proxy decodes the credentials, and libcurl then decodes them again.
func git239Proxy(value, _ string) (*url.URL, error) {
	p, _, err := gitParts(value)
	if err != nil {
		return nil, err
	}
	if p.user != nil {
		password, _ := p.user.Password()
		p.user = url.UserPassword(unescape(p.user.Username()), unescape(password))
	}
	return p.dialled(value)
}

func git247Proxy(value, _ string) (*url.URL, error) {
	p, path, err := gitParts(value)
	if socket := strings.HasPrefix(value, "socks") && strings.EqualFold(p.host, "localhost"); path != "" && !socket {
		return nil, errGitPath
	}
	if err != nil {
		return nil, err
	}
	return p.dialled(value)
}

func gitParts(value string) (p proxyParts, path string, err error) {
	scheme, rest, ok := strings.Cut(value, "://")
	if !ok {
		rest = value
	}
	if scheme == "" || strings.Contains(unescape(value), "\n") {
		return p, "", errGitNoHost
	}
	authority := upTo(rest, "/?#")
	path = strings.TrimLeft(rest[len(authority):], "/")
	userinfo, host, ok := strings.Cut(authority, "@")
	if !ok {
		userinfo, host = "", authority
	}
	if host == "" {
		return p, path, errIgnored
	}
	if p, err = curlParts(unescape(host)); err != nil {
		return p, path, rootCause(value, err)
	}
	if p.user == nil {
		p.user = credentials(userinfo)
	}
	// Only the first letters count, so any other scheme is as good as http.
	for _, known := range []string{"socks5h", "socks5", "socks4a", "socks", "https"} {
		if strings.HasPrefix(value, known) {
			p.scheme = known
			break
		}
	}
	if p.scheme == "socks" {
		p.scheme = "socks4"
	}
	return curlDefaults(p), path, nil
}

// gitAmend makes git's own complaints fatal even for a host in no_proxy, which it reads later.
func gitAmend(m *model, env map[string]string, t target, d Decision) Decision {
	if name, value := gitVariable(env, t.scheme); value != "" {
		if _, err := m.parse(value, t.scheme); errors.Is(err, errGitNoHost) || errors.Is(err, errGitPath) {
			return failed(name, err)
		}
	}
	return d
}
