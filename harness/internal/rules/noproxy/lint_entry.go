package noproxy

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// This file judges one entry. Each function returns what to write instead: nothing, if the meaning cannot be told.

func (l *linter) entry(f field) []string {
	if hasTemplate(f.text) {
		l.report(unrendered, f.span, "an unrendered template or variable: "+show(f.text)+" was never replaced by its value")
		return nil
	}
	if f.text = l.unwrap(f); f.text == "" {
		return nil
	}
	if f.text == "*" {
		if strings.Trim(l.value, separators+quotes) == "*" {
			l.report(noteStar, f.span, "wget and apt ignore *; to turn the proxy off for them, unset the proxy variables")
			return []string{"*"}
		}
		l.report(wildcard, f.span, "* in a list turns the proxy off for Go and means nothing to other clients; it must be the whole value")
		return nil
	}
	host, suffix, ok := strings.Cut(f.text, "/")
	if ok {
		if looksNumeric(host) || isDigits(suffix) {
			return l.cidr(f, host, suffix)
		}
		l.report(hasPath, f.span, show(f.text)+" has a path, and clients compare hosts only")
	}
	return l.hostPort(field{host, f.span})
}

// unwrap takes off what surrounds a host: quotes, invisible characters, an assignment, the rest of a URL.
func (l *linter) unwrap(f field) string {
	text := f.text
	invisible := func(r rune) bool { return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf) }
	if trimmed := strings.TrimFunc(text, invisible); trimmed != text {
		l.report(badCharacter, f.span, show(text)+" has an invisible character")
		text = trimmed
	}
	if name, rest, ok := strings.Cut(text, "="); ok && strings.EqualFold(name, "no_proxy") {
		l.report(badCharacter, f.span, "the assignment "+name+"= is part of the value")
		text = rest
	}
	if strings.ContainsAny(text, quotes) {
		if trimmed := strings.Trim(text, quotes+`\`); trimmed != text {
			l.report(quoted, f.span, "quotes are part of the value, so the entries that they touch never match")
			text = trimmed
		}
	}
	if scheme, rest, ok := strings.Cut(text, "://"); ok && isScheme(scheme) {
		l.report(hasScheme, f.span, "an entry has the scheme "+show(scheme+"://")+", and no client matches a URL")
		if _, host, _ := cutLast(rest, "@"); !isPrefix(host) {
			rest = upTo(host, "/?#")
		}
		text = rest
	}
	if _, host, ok := cutLast(text, "@"); ok {
		l.report(hasCredentials, f.span, "an entry has a user or a password before its host")
		text = host
	}
	return text
}

func isPrefix(s string) bool {
	_, err := netip.ParsePrefix(s)
	return err == nil
}

// looksNumeric reports whether s was meant as an address.
func looksNumeric(s string) bool {
	return strings.Count(s, ":") > 1 || s != "" && strings.Trim(s, digits+".*") == ""
}

func (l *linter) cidr(f field, host, length string) []string {
	if prefix, err := netip.ParsePrefix(f.text); err == nil {
		l.noteIgnored(noteRange, f, "the range", prefix.String())
		return []string{f.text}
	}
	bad := func(why string) { l.report(badCIDR, f.span, "bad CIDR range "+show(f.text)+": "+why) }
	addr, err := netip.ParseAddr(strings.Trim(host, "[]"))
	if short, ok := octetRange(host); err != nil && ok {
		addr = short.Addr()
	} else if err != nil || addr.Zone() != "" {
		bad("the part before the slash is not an address")
		if looksNumeric(host) {
			return nil
		}
		return l.hostPort(field{host, f.span})
	}
	bits, err := strconv.Atoi(upTo(length, ":/"))
	if mask, maskErr := netip.ParseAddr(length); maskErr == nil {
		if ones, size := net.IPMask(mask.AsSlice()).Size(); size == addr.BitLen() {
			bad("no client reads a netmask")
			return []string{netip.PrefixFrom(addr, ones).String()}
		}
	}
	if err != nil || bits < 0 || bits > addr.BitLen() {
		bad(fmt.Sprintf("the length must be a number from 0 to %d", addr.BitLen()))
		return []string{addr.String()}
	}
	bad("it must be a whole address, a slash and a length")
	return []string{netip.PrefixFrom(addr, bits).String()}
}

// noteIgnored asks the models which clients get nothing from an entry.
func (l *linter) noteIgnored(c cause, f field, kind, target string) {
	// Only the first note of a kind is shown, so the rest need no message.
	if slices.ContainsFunc(l.found, func(f finding) bool { return f.cause == c }) {
		l.report(c, f.span, "")
		return
	}
	var names []string
	for _, client := range Missing(f.text, target) {
		if !strings.Contains(string(client), "-") {
			names = append(names, string(client))
		}
	}
	if len(names) > 0 {
		l.report(c, f.span, kind+" "+show(f.text)+" is ignored by "+strings.Join(names, ", "))
	}
}

func (l *linter) hostPort(f field) []string {
	host, port := f.text, ""
	hasPort := false
	if inner, ok := strings.CutPrefix(host, "["); ok && strings.Contains(inner, "]") {
		inner, port, _ = strings.Cut(inner, "]")
		host, hasPort = "["+inner+"]", port != ""
		if port, ok = strings.CutPrefix(port, ":"); !ok {
			port = ""
		}
	} else if first, _, _ := strings.Cut(host, ":"); strings.Count(host, ":") == 1 || strings.Contains(first, ".") {
		host, port, hasPort = strings.Cut(host, ":")
	}
	if hasPort && !isPort(port) {
		l.report(badPort, f.span, "bad port in "+show(f.text)+": it must be a number from 1 to 65535")
		hasPort = false
	}
	hosts := l.host(field{host, f.span}, hasPort)
	if hasPort && len(hosts) == 1 && !strings.Contains(hosts[0], "/") {
		l.report(notePort, f.span, "curl, git, librepo, wget and apt ignore an entry with a port, such as "+show(f.text))
		return []string{hosts[0] + ":" + port}
	}
	return hosts
}

func (l *linter) host(f field, hasPort bool) []string {
	if !strings.Contains(f.text, ":") {
		return l.name(f)
	}
	if strings.Contains(f.text, "*") {
		l.report(wildcard, f.span, "no client expands the wildcard in "+show(f.text))
		return nil
	}
	text := f.text
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	addr, err := netip.ParseAddr(text)
	if err != nil || strings.ContainsFunc(addr.Zone(), notInName) {
		l.report(badAddress, f.span, show(f.text)+" is not an IPv6 address")
		return nil
	}
	if !hasPort {
		l.report(noteIPv6, f.span, "urllib matches an IPv6 address only in brackets, and all other clients only without")
	}
	return []string{f.text}
}

func (l *linter) name(f field) []string {
	name := f.text
	if strings.Contains(name, ".") && strings.Trim(name, digits+".*-") == "" && strings.ContainsAny(name, digits) {
		return l.ipv4(f)
	}
	if strings.Contains(name, "*") {
		rest := strings.TrimLeft(name, "*")
		switch {
		case strings.Contains(rest, "*") || strings.Trim(rest, ".") == "":
			l.report(wildcard, f.span, "no client expands the wildcard in "+show(name))
			return nil
		case strings.HasPrefix(name, "*."):
			l.report(wildcard, f.span, "only Go understands the wildcard in "+show(name)+"; all clients understand "+show(rest))
		default:
			l.report(wildcard, f.span, "no client expands the wildcard in "+show(name))
		}
		name = rest
	}
	if !isASCII(name) && utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool {
		return notInName(r) && !unicode.In(r, unicode.L, unicode.M, unicode.Nd)
	}) && len(name) <= 4*maxName {
		if ascii, err := idna.Lookup.ToASCII(name); err == nil {
			l.report(unicodeName, f.span, show(name)+" is not ASCII; clients compare it with the encoded name, "+show(ascii))
			name = ascii
		}
	}
	if i := strings.IndexFunc(name, notInName); i >= 0 {
		_, size := utf8.DecodeRuneInString(name[i:])
		l.report(badCharacter, f.span, fmt.Sprintf("%s has the character %q, which no host name may have", show(name), name[i:i+size]))
		if name = strings.TrimFunc(name, notInName); strings.ContainsFunc(name, notInName) || name == "" {
			return nil
		}
	}
	switch {
	case strings.Trim(name, ".-") == "":
		l.report(badName, f.span, "an entry names no host")
		return nil
	case len(strings.Trim(name, ".")) > maxName:
		l.report(badName, f.span, fmt.Sprintf("%s is longer than a name can be (%d characters)", show(name), maxName))
		return nil
	case strings.Contains(name, ".."):
		l.report(badName, f.span, show(name)+" has two dots in a row")
		for strings.Contains(name, "..") {
			name = strings.ReplaceAll(name, "..", ".")
		}
	case strings.HasSuffix(name, "."):
		l.report(noteTrailingDot, f.span, "except for curl, git and librepo, "+show(name)+" matches only URLs whose host also ends in a dot")
	case name[0] == '.' && strings.Contains(name[1:], "."):
		l.report(noteLeadingDot, f.span, "for Go, wget and apt, "+show(name)+" covers the names under "+name[1:]+" but not that name itself")
	}
	return []string{name}
}

// maxName is the longest name that fits the 255 octets of RFC 1035, section 2.3.4.
const maxName = 253

func (l *linter) ipv4(f field) []string {
	if _, err := netip.ParseAddr(f.text); err == nil {
		return []string{f.text}
	}
	prefix, ok := octetRange(f.text)
	switch {
	case strings.Contains(f.text, "*"):
		l.report(wildcard, f.span, "no client expands the wildcard in "+show(f.text)+"; a range is written as CIDR")
	case strings.Contains(f.text, "-"):
		l.report(partialAddress, f.span, "no client reads "+show(f.text)+" as a range; a range is written as CIDR")
		return dashRange(f.text)
	case ok || f.text[0] == '.':
		l.report(partialAddress, f.span, show(f.text)+" is part of an address, and no client takes it for a prefix; a range is written as CIDR")
	default:
		l.report(badAddress, f.span, show(f.text)+" is not an IPv4 address")
		if addr, err := netip.ParseAddr(strings.TrimRight(f.text, ".")); err == nil {
			return []string{addr.String()}
		}
	}
	if !ok {
		return nil
	}
	return []string{prefix.String()}
}

// octetRange reads the first octets of an address, as in 10.*, 10.1. and 192.168, as the range that they stand for.
func octetRange(s string) (netip.Prefix, bool) {
	s = strings.TrimRight(s, ".*")
	octets := strings.Count(s, ".") + 1
	if octets > 3 {
		return netip.Prefix{}, false
	}
	addr, err := netip.ParseAddr(s + strings.Repeat(".0", 4-octets))
	return netip.PrefixFrom(addr, 8*octets), err == nil && addr.Is4()
}

// dashRange turns 10.0.0.1-10.0.0.9, or 10.0.0.1-9, into the ranges that hold just those addresses.
func dashRange(s string) (entries []string) {
	from, to, _ := strings.Cut(s, "-")
	if network, _, _ := cutLast(from, "."); isDigits(to) {
		to = network + "." + to
	}
	next, _ := netip.ParseAddr(from)
	last, _ := netip.ParseAddr(to)
	for next.IsValid() && last.IsValid() && !last.Less(next) {
		prefix := netip.PrefixFrom(next, 32)
		for bits := 31; bits >= 0; bits-- {
			wider := netip.PrefixFrom(next, bits)
			if wider.Masked() != wider || last.Less(lastAddr(wider)) {
				break
			}
			prefix = wider
		}
		entries = append(entries, strings.TrimSuffix(prefix.String(), "/32"))
		next = lastAddr(prefix).Next()
	}
	return entries
}
