package rules

import (
	"fmt"
	"net"
	"net/url"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
)

// Deployments check that the proxy and the gateway are there before they rely on them.
// The functions here tell such a probe from a program that has the proxy's address wrong.

// probeTools open connections without taking the other end for an HTTP proxy. Bash does so with /dev/tcp.
var probeTools = []string{
	"nc", "nc.openbsd", "nc.traditional", "ncat", "netcat", "nmap", "socat", "telnet", "inetutils-telnet",
	"traceroute", "traceroute.db", "tcptraceroute", "mtr-packet", "ssh", "ssh-keyscan", "bash",
}

func (s observedFlow) mayBeForProxy() bool {
	return s.Protocol == "" && !slices.Contains(probeTools, component.Program(s.Exe))
}

func (s observedFlow) port() string {
	_, port, _ := net.SplitHostPort(s.Target)
	return port
}

// judgeProxyPort judges a direct connection to the proxy's host.
func (t *traffic) judgeProxyPort(s observedFlow, proxy *url.URL) {
	if s.port() == proxy.Port() || !s.mayBeForProxy() || t.blamesSetting(s) {
		return
	}
	t.add(rulebook.ProxyURLInvalid, causeWrongPort, s, func() evidence.Finding {
		return evidence.Finding{
			Message: fmt.Sprintf("%s dialled the proxy on port %s, but it listens on %s", s.who(), s.port(), proxy.Port()),
			Hint:    "Give it the proxy's URL with its port: " + proxy.String() + ".",
		}
	})
}

// takesForProxy reports whether a program dialled a host that is no proxy as if it were one:
// on the proxy's port, or because its variables name that host.
func (t *traffic) takesForProxy(s observedFlow) bool {
	if !s.mayBeForProxy() {
		return false
	}
	for _, proxy := range t.proxies {
		if s.port() == proxy.Port() {
			return true
		}
	}
	return t.namesAsProxy(s)
}

func (t *traffic) namesAsProxy(s observedFlow) bool {
	return t.holderOf(s).Last(func(set *evidence.Setting) bool {
		return holders.IsProxyURL(set) && zone.Host(splitURL(set.Value).authority) == zone.Host(s.Target)
	}) != nil
}

// isProbe reports whether a connection to the proxy's own port asked for nothing beyond the proxy, and so is no use of it.
// A silent connection counts only from a process with no proxy variables: one that has them was about to send a request.
func (t *traffic) isProbe(s observedFlow) bool {
	asksNothing := s.Problem == evidence.OriginForm || s.Problem == evidence.Malformed || s.Problem == evidence.Stalled && s.Holder == ""
	return asksNothing && (s.Target == "" || t.proxies.find(s.Target) != nil)
}
