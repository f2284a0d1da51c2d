package noproxy

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A target is where a request goes. Most clients compare text, so it keeps the URL's spelling.
type target struct {
	scheme string
	host   string     // in lower case, with no brackets
	port   string     // empty unless the URL spells it
	addr   netip.Addr // valid if host is an address
}

func newTarget(scheme, host, port string) target {
	addr, _ := netip.ParseAddr(host)
	return target{scheme: scheme, host: strings.ToLower(host), port: port, addr: addr}
}

// CheckURL says why Route cannot judge a URL. The error never holds the URL, which may have a password.
func CheckURL(rawURL string) error {
	_, err := parseTarget(rawURL)
	return err
}

func parseTarget(rawURL string) (target, error) {
	scheme, _, ok := strings.Cut(strings.ToLower(rawURL), "://")
	if !ok || scheme != "http" && scheme != "https" {
		return target{}, errors.New("the URL must start with http:// or https://, because the scheme picks the variable")
	}
	u, err := url.Parse(rawURL)
	switch {
	case err != nil:
		return target{}, errors.New("the URL does not parse: check its host, its port and its % escapes")
	case u.Hostname() == "":
		return target{}, errors.New("the URL has no host")
	case !isASCII(u.Hostname()):
		return target{}, errors.New("the URL's host is not ASCII: give its xn-- form")
	case !isHost(u.Hostname()):
		return target{}, errors.New("the URL's host is neither a name nor an address")
	case u.Port() != "" && !isPort(u.Port()):
		return target{}, errors.New("the URL's port is not between 1 and 65535")
	}
	return newTarget(scheme, u.Hostname(), u.Port()), nil
}

// authority is the host and port as the URL has them.
func (t target) authority() string {
	host := t.host
	if t.addr.Is6() {
		host = "[" + host + "]"
	}
	if t.port == "" {
		return host
	}
	return host + ":" + t.port
}

func defaultPort(scheme string) string {
	switch {
	case scheme == "http":
		return "80"
	case scheme == "https":
		return "443"
	case scheme == "ftp":
		return "21"
	case strings.HasPrefix(scheme, "socks"):
		return "1080"
	}
	return ""
}

// within reports whether host is the domain or lies under it.
func within(host, domain string) bool {
	rest, ok := strings.CutSuffix(host, domain)
	return ok && (rest == "" || rest[len(rest)-1] == '.')
}

const digits = "0123456789"

func isDigits(s string) bool { return s != "" && strings.TrimLeft(s, digits) == "" }

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func notInName(r rune) bool { return !isAlphanumeric(r) && r != '-' && r != '_' && r != '.' }

// isHost reports whether s could be dialled.
func isHost(s string) bool {
	if _, err := netip.ParseAddr(s); err == nil {
		return true
	}
	return s != "" && !strings.ContainsFunc(s, notInName)
}

func isPort(s string) bool {
	n, err := strconv.ParseUint(s, 10, 16)
	return err == nil && n > 0
}

// atoi reads a number as C does: up to the first character that is no digit.
func atoi(s string) int {
	s = strings.TrimLeft(s, cSpace)
	unsigned := strings.TrimLeft(s, "+-")
	n, _ := strconv.Atoi(s[:len(s)-len(strings.TrimLeft(unsigned, digits))])
	return n
}

const cSpace = " \t\n\v\f\r"

// inetAton reads an IPv4 address as the C function does: 10.1 is 10.0.0.1, and 010 is eight.
func inetAton(s string) (netip.Addr, bool) {
	if i := strings.IndexAny(s, cSpace); i >= 0 {
		s = s[:i]
	}
	if s == "" || !isDigits(s[:1]) || strings.ContainsAny(s, "_oO") {
		return netip.Addr{}, false
	}
	var sum uint64
	for room := 32; room > 0; room -= 8 {
		part, rest, more := strings.Cut(s, ".")
		width := room
		if more {
			width = 8
		}
		n, err := strconv.ParseUint(part, 0, width)
		if err != nil || strings.HasPrefix(strings.ToLower(part), "0b") {
			break
		}
		sum |= n << (room - width)
		if !more {
			return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, uint32(sum)))), true
		}
		s = rest
	}
	return netip.Addr{}, false
}
