package noproxy

import (
	"iter"
	"net/url"
	"strings"
)

// This is GNU Wget 1.x. Wget2 and BusyBox's wget are other programs.

func wgetVariable(env map[string]string, meaning string) (name, value string) {
	return firstSet(env, lower(meaning))
}

// wgetEntries drops white space after a comma, and nowhere else.
func wgetEntries(value string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for {
			entry, rest, more := strings.Cut(value, ",")
			if !yield(entry) || !more {
				return
			}
			value = strings.TrimLeft(rest, cSpace)
		}
	}
}

func wgetMatches(entry string, t target) bool {
	entry = strings.ToLower(entry)
	if strings.HasPrefix(entry, ".") {
		return strings.HasSuffix(t.host, entry)
	}
	return within(t.host, entry)
}

func wgetProxy(value, requestScheme string) (*url.URL, error) {
	scheme, rest, ok := strings.Cut(value, "://")
	if !ok {
		scheme, rest = "http", value
		// A colon that no port follows is shorthand for FTP: host:path.
		if _, port, ok := strings.Cut(upTo(value, "/"), ":"); ok && !isDigits(port) {
			return nil, rootCause(value, errScheme)
		}
	}
	scheme = strings.ToLower(scheme)
	if scheme != "http" && scheme != requestScheme {
		return nil, rootCause(value, errScheme)
	}
	// https:// changes the default port, but wget never speaks TLS to a proxy.
	p := proxyParts{scheme: "http"}
	if userinfo := upTo(rest, "@/?#[]"); strings.HasPrefix(rest[len(userinfo):], "@") {
		if userinfo == "" || userinfo[0] == ':' {
			return nil, errUserinfo
		}
		if strings.Contains(userinfo, ":") {
			p.user = credentials(userinfo)
		}
		rest = rest[len(userinfo)+1:]
	}
	if p.host, p.port = cutPort(upTo(rest, "/?#")); p.port == "" {
		p.port = defaultPort(scheme)
	}
	return p.dialled(value)
}
