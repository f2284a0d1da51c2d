package rules

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

// The causes that are used in more than one place.
const (
	causeBadScheme   = "bad-scheme"
	causeUnknownHost = "unknown-host"
	causeWrongPort   = "wrong-port"
	causeTLSToPlain  = "tls-to-plain-port"
	causePlainToTLS  = "plain-to-tls-port"
)

// urlFault is why a proxy's URL cannot work. start and end are offsets in the value.
type urlFault struct {
	cause, why, hint string
	start, end       int
	// minor marks a fault that only some clients trip over, in a program that is not known.
	minor bool
}

// placeholder matches what templates, shells and Ansible leave where a value is undefined.
var placeholder = regexp.MustCompile(`\{\{.*?\}\}|\{%.*?%\}|\$\{[^}]*\}|\$\w+|__omit_place_holder__\w*|<[^<>]*>+|^(?i:none|null|nil|false|true|undefined)$`)

// judgeURLs is the rule proxy-url-invalid, for settings.
func (j *judge) judgeURLs(s *holders.State) {
	for _, h := range s.All {
		for _, set := range h.Effective() {
			fault := j.faultOf(h, set)
			if fault == nil {
				fault = excuseIfUnused(h, set, j.destinationFault(h, set))
			}
			if fault == nil {
				continue
			}
			// Inline text may be an example, or a branch that never runs. If it does run, the traffic shows the fault.
			fault.minor = fault.minor || h.Kind == evidence.Inline
			id := identifySetting(rulebook.ProxyURLInvalid, h, set)
			if id.Cause, id.Minor = fault.cause, fault.minor; j.found.repeatsError(id, s) {
				continue
			}
			j.found.addOnce(id, s, func() evidence.Finding {
				f := pointAtPart(h, set, fault.start, fault.end)
				f.Message, f.Hint = fmt.Sprintf("%s cannot work: %s", h.Subject(set), fault.why), fault.hint
				if fault.minor {
					f.Message = fmt.Sprintf("%s may not work: %s", h.Subject(set), fault.why)
				}
				return f
			}).addVariables(set.Name)
		}
	}
}

// faultOf says what is wrong with the way in which a setting names a proxy, or returns nil. destinationFault checks other hosts than the lab's proxies.
func (j *judge) faultOf(h *holders.Holder, set *evidence.Setting) *urlFault {
	switch {
	case set.RunTime:
		return nil
	case holders.IsProxyURL(set):
		fault := syntaxFault(set.Value)
		if p := splitURL(set.Value); fault == nil {
			fault = cmp.Or(clientFault(h, set), j.addressFault(p.host, p), j.credentialsFault(h, set, p))
		}
		return excuseIfUnused(h, set, fault)
	case set.Meaning == evidence.ProxyHost:
		return hostFault(set.Value)
	case set.Meaning == evidence.ProxyPort:
		return cmp.Or(portFault(set.Value, 0), j.wrongPortFault(h, set))
	}
	return nil
}

// wrongPortFault checks a port that has an option of its own, beside the host name of one of the lab's proxies.
func (j *judge) wrongPortFault(h *holders.Holder, port *evidence.Setting) *urlFault {
	host := h.Last(func(set *evidence.Setting) bool { return set.Meaning == evidence.ProxyHost })
	if host == nil {
		return nil
	}
	if proxy := j.proxies.find(host.Value); proxy != nil && proxy.Port() != port.Value {
		return &urlFault{causeWrongPort, "the proxy listens on port " + proxy.Port(), "Correct the port.", 0, len(port.Value), false}
	}
	return nil
}

// excuseIfUnused lowers a fault to a warning if it is the wrong scheme, port or host in a setting that no http or https request
// uses. ftp_proxy=ftp://... and all_proxy=socks://... are widely copied, and do no harm beside a working http_proxy and https_proxy.
func excuseIfUnused(h *holders.Holder, set *evidence.Setting, fault *urlFault) *urlFault {
	if fault == nil || !slices.Contains([]string{causeBadScheme, causeWrongPort, causeTLSToPlain, causePlainToTLS, causeUnknownHost}, fault.cause) {
		return fault
	}
	clients := noproxy.Clients()
	if clientOf(h).Known() {
		clients = []noproxy.Client{clientOf(h)}
	}
	hidden := h.Kind != evidence.Config && h.Last(func(other *evidence.Setting) bool { return other.Meaning == evidence.HTTPSProxy }) != nil &&
		!slices.ContainsFunc(clients, func(c noproxy.Client) bool { return isChosenBy(c, h, set) })
	if set.Meaning == evidence.FTPProxy || set.Meaning == evidence.AllProxy && hidden {
		fault.minor, fault.why = true, fault.why+"; no http or https request uses this setting"
	}
	return fault
}

// isChosenBy reports whether a client takes its proxy for http or for https from a variable.
func isChosenBy(c noproxy.Client, h *holders.Holder, set *evidence.Setting) bool {
	http, _ := noproxy.Variable(c, h.Env, "http")
	https, _ := noproxy.Variable(c, h.Env, "https")
	return set.Name == http || set.Name == https
}

// urlParts is a proxy's URL split into its parts, however broken it is.
type urlParts struct {
	scheme, authority, host, port string
	// at is the offset of authority, which is the host and the port.
	at int
}

func splitURL(value string) urlParts {
	var p urlParts
	if scheme, _, ok := strings.Cut(value, "://"); ok && !strings.ContainsAny(scheme, ":@/") {
		p.scheme, p.at = strings.ToLower(scheme), len(scheme)+len("://")
	}
	p.at += strings.LastIndexByte(value[p.at:], '@') + 1
	p.authority = value[p.at:]
	if end := strings.IndexAny(p.authority, "/?#"); end >= 0 {
		p.authority = p.authority[:end]
	}
	p.host = p.authority
	afterBracket := strings.IndexByte(p.authority, ']') + 1
	if colon := strings.IndexByte(p.authority[afterBracket:], ':'); colon >= 0 {
		p.host, p.port = p.authority[:afterBracket+colon], p.authority[afterBracket+colon+1:]
	}
	return p
}

// syntaxFault finds what is wrong with a URL for every client.
func syntaxFault(value string) *urlFault {
	p := splitURL(value)
	const quotes = `"'`
	if strings.Trim(value, quotes) != value {
		return &urlFault{"quoted", "the quotes are part of the value", "Remove one layer of quotes: the program that reads this file keeps them.", 0, len(value), false}
	}
	if fault := placeholderFault(value, p.at); fault != nil {
		return fault
	}
	if at := strings.IndexFunc(value[p.at:], func(r rune) bool { return r <= ' ' }); at >= 0 && strings.TrimRight(value[p.at+at:], " ") != "" {
		return gluedFault(p.at+at, len(value))
	}
	if second := strings.Index(value[p.at:], "://"); second >= 0 {
		return &urlFault{"two-schemes", "it has a second scheme", "Give one URL. If the variable already has a scheme, do not add another.", p.at, p.at + second + len("://"), false}
	}
	if !slices.Contains([]string{"", "http", "https", "socks", "socks4", "socks4a", "socks5", "socks5h"}, strings.TrimSpace(p.scheme)) {
		return &urlFault{causeBadScheme, fmt.Sprintf("%q is not a scheme for a proxy", p.scheme), "Start the URL with http://.", 0, strings.Index(value, "://"), false}
	}
	if p.host == "" {
		return &urlFault{"no-host", "it names no host", "Check that the variable behind the host is set. With no proxy, write no setting.", 0, len(value), false}
	}
	if addr, err := netip.ParseAddr(p.authority); err == nil && addr.Is6() {
		return &urlFault{"bare-ipv6", "an IPv6 address needs brackets", "Write it as http://[address]:port.", p.at, p.at + len(p.authority), false}
	}
	if port := strings.TrimRight(p.port, " "); port != "" {
		return portFault(port, p.at+len(p.host)+1)
	}
	return nil
}

func placeholderFault(value string, from int) *urlFault {
	at := placeholder.FindStringIndex(value[from:])
	if at == nil {
		return nil
	}
	return &urlFault{
		"placeholder", fmt.Sprintf("%q is a placeholder, not a value", value[from+at[0]:from+at[1]]),
		"Render the variable, and write no setting at all when there is no proxy.", from + at[0], from + at[1], false,
	}
}

func gluedFault(start, end int) *urlFault {
	return &urlFault{"glued", "other text follows the URL", "End the line after the URL. A template's block tag often swallows the newline.", start, end, false}
}

func portFault(port string, at int) *urlFault {
	digits := len(port) - len(strings.TrimLeft(port, "0123456789"))
	if digits > 0 && digits < len(port) {
		return gluedFault(at+digits, at+len(port))
	}
	if port == redact.Mask {
		return &urlFault{
			"bad-port", "the value ends inside the password, where its reader cut it at a space, a ; or a #",
			"Percent-encode the password, and put the value in quotes.", at, at + len(port), false,
		}
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return &urlFault{"bad-port", "its port is not a number from 1 to 65535", "Correct the port.", at, at + len(port), false}
	}
	return nil
}

// hostFault checks a setting that takes a bare host name.
func hostFault(value string) *urlFault {
	const hint = "Give the host name alone, and the port in its own option. Take both from the URL with a parser, such as Ansible's urlsplit."
	if _, err := netip.ParseAddr(strings.Trim(value, "[]")); err == nil {
		return nil
	}
	if at := strings.Index(value, "://"); at >= 0 {
		return &urlFault{"scheme-in-host", "this option takes a host name, and the value starts with a scheme", hint, 0, at + len("://"), false}
	}
	if at := strings.IndexAny(value, ":/@ \t\"'"); at >= 0 {
		return cmp.Or(placeholderFault(value, 0), &urlFault{"not-a-host", "this option takes a host name, and the value has more than that", hint, at, len(value), false})
	}
	return placeholderFault(value, 0)
}

// clientFault finds what the holder's own program cannot parse.
func clientFault(h *holders.Holder, set *evidence.Setting) *urlFault {
	// An ftp proxy has rules of its own, which the models do not know.
	if set.Meaning == evidence.FTPProxy && h.Kind == evidence.Config || h.Kind != evidence.Config && clientOf(h).Known() && !isChosenBy(clientOf(h), h, set) {
		return nil
	}
	if _, err := noproxy.ParseProxyURL(clientOf(h), set.Value); err != nil {
		return &urlFault{"unparsable", err.Error(), "Write it as http://host:port, with any credentials percent-encoded.", 0, len(set.Value), false}
	}
	p := splitURL(set.Value)
	if set.Unescaped == "" || p.at == 0 {
		return nil
	}
	// The password is redacted, so a made-up one with the same reserved characters is tried.
	standIn := cmp.Or(p.scheme, "http") + "://user:a" + set.Unescaped + "b@" + p.authority
	misreads := func(c noproxy.Client) bool {
		u, err := noproxy.ParseProxyURL(c, standIn)
		if err != nil {
			return true
		}
		password, _ := u.User.Password()
		return password != "a"+set.Unescaped+"b"
	}
	fault := &urlFault{
		cause: "unescaped-password", why: fmt.Sprintf("the password has a raw %q, which this program cannot parse", set.Unescaped),
		hint: "Percent-encode the password.", start: min(strings.LastIndexByte(set.Value[:p.at], ':')+1, p.at-1), end: p.at - 1,
	}
	if clientOf(h).Known() && misreads(clientOf(h)) {
		return fault
	}
	if !clientOf(h).Known() && slices.ContainsFunc(noproxy.Clients(), misreads) {
		fault.minor, fault.why = true, fmt.Sprintf("the password has a raw %q, which some clients cannot parse", set.Unescaped)
		return fault
	}
	return nil
}

// ports lists the ports that a client may dial. Clients differ on the default.
func (p urlParts) ports() []string {
	if port := strings.TrimSpace(p.port); port != "" {
		return []string{port}
	}
	return []string{"80", "443", "1080"}
}

// addressFault finds a wrong port or scheme in a URL whose host is one of the lab's proxies.
func (j *judge) addressFault(host string, p urlParts) *urlFault {
	proxy := j.proxies.find(host)
	start, end := p.at, p.at+len(p.authority)
	switch scheme := cmp.Or(p.scheme, "http"); {
	case proxy == nil:
	case !slices.Contains(p.ports(), proxy.Port()):
		return &urlFault{causeWrongPort, "the proxy listens on port " + proxy.Port(), "Keep the port in the URL: " + proxy.String() + ".", start, end, false}
	case scheme == "https" && proxy.Scheme == "http":
		return &urlFault{causeTLSToPlain, "https:// makes a client speak TLS to the proxy, whose port is plain HTTP", schemeHint("http://"), 0, len(p.scheme), false}
	case scheme == "http" && proxy.Scheme == "https":
		return &urlFault{causePlainToTLS, "the proxy's port expects TLS, and the URL asks for plain HTTP", schemeHint("https://"), 0, cmp.Or(len(p.scheme), end), false}
	case scheme != proxy.Scheme:
		return &urlFault{causeBadScheme, "the proxy does not speak " + scheme, schemeHint(proxy.Scheme + "://"), 0, len(p.scheme), false}
	}
	return nil
}

// credentialsFault warns of a service that was given the lab's proxy without the credentials that it asks for.
// If the service fetches something, proxy-auth-failed tells for certain.
func (j *judge) credentialsFault(h *holders.Holder, set *evidence.Setting, p urlParts) *urlFault {
	if j.Scenario.Proxy.Auth == nil || !h.IsService() || h.Kind == evidence.Config || j.proxies.find(p.host) == nil || strings.Contains(set.Value, "@") {
		return nil
	}
	return &urlFault{
		"no-credentials", "the proxy asks for a user and a password, and the URL has none",
		"Give the service the proxy's URL with the user and the password, percent-encoded.", 0, len(set.Value), true,
	}
}

func schemeHint(scheme string) string {
	return "Start the proxy's URL with " + scheme + ". The scheme says how to reach the proxy, not which requests it carries."
}
