package noproxy

import (
	"iter"
	"net/netip"
	"net/url"
	"strings"
)

// This is libcurl, and so the curl command and librepo, which leave the variables to it.

func curlVariable(env map[string]string, meaning string) (name, value string) {
	switch meaning {
	case "http":
		return firstFilled(env, "http_proxy", "all_proxy", "ALL_PROXY")
	case "https":
		return firstFilled(env, "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")
	}
	return firstFilled(env, "no_proxy", "NO_PROXY")
}

func curl7Entries(value string) iter.Seq[string] {
	return strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
}

// curl8Entries stops for good at a blank between two entries.
func curl8Entries(value string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for field := range commaEntries(value) {
			field = strings.Trim(field, " \t")
			entry := upTo(field, " \t")
			if entry != "" && !yield(entry) || entry != field {
				return
			}
		}
	}
}

func curlMatches(entry string, t target) bool {
	if addr, ok := inetAton(t.host); ok {
		text, length, _ := strings.Cut(entry, "/")
		listed, err := netip.ParseAddr(text)
		if err != nil {
			return false
		}
		// A length of 0 is how libcurl notes that there was none, so 0.0.0.0/0 is a single address.
		if bits := atoi(length); bits != 0 {
			return netip.PrefixFrom(listed, bits).Contains(addr)
		}
		return listed == addr
	}
	// The brackets are gone before libcurl looks for them, so an IPv6 address is compared as a name.
	host := strings.TrimSuffix(t.host, ".")
	if t.addr.Is6() {
		host = t.addr.WithZone("").String()
	}
	return within(host, strings.ToLower(strings.TrimPrefix(strings.TrimSuffix(entry, "."), ".")))
}

func curlProxy(value, _ string) (*url.URL, error) {
	p, err := curlParts(value)
	if err != nil {
		return nil, rootCause(value, err)
	}
	return curlDefaults(p).dialled(value)
}

func curlParts(value string) (proxyParts, error) {
	if strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r == 0x7f }) {
		return proxyParts{}, errHost
	}
	p, rest := proxyParts{scheme: "http"}, value
	scheme, after, hasScheme := strings.Cut(value, ":/")
	if hasScheme = hasScheme && isScheme(scheme); hasScheme {
		p.scheme, rest = strings.ToLower(scheme), strings.TrimPrefix(strings.TrimPrefix(after, "/"), "/")
	}
	switch p.scheme {
	case "http", "https", "socks4", "socks4a", "socks5", "socks5h":
	case "socks":
		p.scheme = "socks4"
	default:
		return proxyParts{}, errScheme
	}
	authority := upTo(rest, "/?#")
	if userinfo, hostPort, ok := strings.Cut(authority, "@"); ok {
		p.user, authority = credentials(userinfo), hostPort
	}
	if !hasScheme && strings.HasSuffix(authority, ":") {
		return proxyParts{}, errPort
	}
	p.host, p.port = cutPort(authority)
	return p, nil
}

func curlDefaults(p proxyParts) proxyParts {
	if p.port == "" && p.scheme != "https" {
		p.port = "1080"
	}
	return p
}
