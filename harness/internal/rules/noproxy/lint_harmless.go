package noproxy

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// People copy entries from one guide to the next that no client matches. Such an entry leaves the others
// working. It is an error only if a host was meant by it, and that host is lost.

var (
	// A path such as /24 or /v2 is not among these: it is what remains of an entry whose host was an empty variable.
	socketPath = regexp.MustCompile(`^((unix|npipe|fd|file|http\+unix|http\+docker):/|/(var|run|tmp)/|/.*\.sock(et)?$)`)
	// shortRange is how RFC 1918 and macOS write a range, as in 169.254/16.
	shortRange = regexp.MustCompile(`^(\d{1,3}(?:\.\d{1,3})?)(/\d{1,2})$`)
)

// harmless reports an entry of those kinds, and returns what to write instead.
func (l *linter) harmless(f field) (instead []string, ok bool) {
	switch text := strings.ToLower(f.text); {
	case text == "<local>", text == "<-loopback>":
		l.report(ignoredEntry, f.span, show(f.text)+" has a meaning only on Windows and in browsers; these clients ignore it")
		return nil, true
	case !strings.ContainsAny(text, "/:"):
		return nil, false
	case socketPath.MatchString(text):
		l.report(ignoredEntry, f.span, show(f.text)+" is a socket or a file, and needs no entry: no proxy is ever used for one")
		return nil, true
	case strings.HasSuffix(text, ":*") && strings.Count(text, ":") == 1 && len(text) > len(":*"):
		l.report(wildcard, f.span, "no client expands the wildcard in "+show(f.text)+"; an entry without a port covers all ports")
		return l.hostPort(field{strings.TrimSuffix(f.text, ":*"), f.span}), true
	}
	if parts := shortRange.FindStringSubmatch(f.text); parts != nil {
		octets, _ := octetRange(parts[1])
		if prefix, err := netip.ParsePrefix(octets.Addr().String() + parts[2]); err == nil {
			l.report(partialAddress, f.span, "no client reads the short form "+show(f.text)+"; write "+prefix.String())
			return []string{prefix.String()}, true
		}
	}
	if host, ok := l.listedElsewhere(f); ok {
		l.report(ignoredEntry, f.span, "no client matches "+show(f.text)+", but the list also has "+show(host))
		return nil, true
	}
	return nil, false
}

// listedElsewhere reports whether an entry is a URL or a misspelt range for which the list also has the plain form.
func (l *linter) listedElsewhere(f field) (host string, ok bool) {
	alone := &linter{value: f.text}
	meant := alone.entry(f)
	if len(meant) != 1 || !alone.faulty || slices.ContainsFunc(alone.found, func(p finding) bool {
		return p.cause.level != note && p.cause != hasScheme && p.cause != hasPath && p.cause != badCIDR
	}) {
		return "", false
	}
	// A range with a bad length is repaired to its first address, which does not make up for the rest.
	if slices.ContainsFunc(alone.found, func(p finding) bool { return p.cause == badCIDR }) && !isPrefix(meant[0]) {
		return "", false
	}
	withoutPort, _ := cutPort(meant[0])
	for _, host := range []string{meant[0], withoutPort} {
		if l.written[strings.ToLower(host)] {
			return host, true
		}
	}
	return "", false
}
