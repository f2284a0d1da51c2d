package noproxy

import (
	"net"
	"net/netip"
	"slices"
	"strings"
)

// Covers reports whether c goes direct to a target, given the no_proxy value that it reads. A target is a host or an
// address, either with an optional port; a CIDR range, which is covered if all of it goes direct, by one entry or by
// several; or a domain with a leading dot, which is covered if every name under it goes direct.
//
// For a client with no model it is false only if all clients agree that the target is not covered.
func Covers(c Client, value, target string) bool {
	m := models[c]
	if m == nil {
		return slices.ContainsFunc(Clients(), func(c Client) bool { return Covers(c, value, target) })
	}
	if prefix, err := netip.ParsePrefix(target); err == nil {
		if !prefix.IsSingleIP() {
			return m.coversRange(value, prefix.Masked())
		}
		target = prefix.Addr().String()
	}
	host, port, err := net.SplitHostPort(target)
	if err != nil {
		host, port = strings.Trim(target, "[]"), ""
	}
	if strings.HasPrefix(host, ".") {
		host = "\x00" + host // No variable can hold this label, so what covers it covers any.
	}
	t := newTarget("https", host, port)
	_, ok := m.bypass(value, t)
	return host != "" && (ok || m.exempt != nil && m.exempt(t))
}

// Missing lists the clients for which value does not cover target.
func Missing(value, target string) []Client {
	return slices.DeleteFunc(Clients(), func(c Client) bool { return Covers(c, value, target) })
}

// CanExpress reports whether c has a way to write target as one entry. It is false only for ranges:
// wget, urllib and apt have none, and only Go has them for IPv6.
func CanExpress(c Client, target string) bool {
	prefix, err := netip.ParsePrefix(target)
	return err != nil || prefix.IsSingleIP() || c.Known() && models[c].globs || Covers(c, target, target)
}

func addrTarget(addr netip.Addr) target {
	return target{scheme: "https", host: addr.String(), addr: addr}
}

// coversRange counts the entries that are addresses or ranges, not those whose text happens to end an address.
func (m *model) coversRange(value string, want netip.Prefix) bool {
	if m.star && value == "*" {
		return true
	}
	var spans []netip.Prefix
	if loopback := netip.MustParsePrefix("127.0.0.0/8"); m.exempt != nil && m.exempt(addrTarget(loopback.Addr())) {
		spans = append(spans, loopback)
	}
	for entry := range m.entries(value) {
		text := strings.Trim(entry, cSpace+"[]")
		span, err := netip.ParsePrefix(text)
		if text == "*" {
			span = want
		} else if m.globs {
			span, _ = octetRange(text)
		} else if err != nil {
			addr, _ := netip.ParseAddr(text)
			span = netip.PrefixFrom(addr, addr.BitLen())
		}
		// An entry that looks like a range counts only if the client's own matching agrees.
		if span = span.Masked(); span.Overlaps(want) && m.matches(entry, addrTarget(span.Addr())) && m.matches(entry, addrTarget(lastAddr(span))) {
			spans = append(spans, span)
		}
	}
	slices.SortFunc(spans, func(a, b netip.Prefix) int { return a.Addr().Compare(b.Addr()) })
	next, end := want.Addr(), lastAddr(want)
	for _, span := range spans {
		if !span.Contains(next) {
			continue
		}
		if span.Contains(end) {
			return true
		}
		next = lastAddr(span).Next()
	}
	return false
}

func lastAddr(prefix netip.Prefix) netip.Addr {
	bytes := prefix.Addr().AsSlice()
	for bit := prefix.Bits(); bit < len(bytes)*8; bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	addr, _ := netip.AddrFromSlice(bytes)
	return addr
}
