package rules

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
)

// junk says what a client did when it sent no proxy request.
var junk = map[evidence.Problem]string{
	evidence.NoHost:         "sent the proxy a request with no host",
	evidence.TLSOnPlainPort: "spoke TLS to the proxy's plain port",
	evidence.PlainOnTLSPort: "spoke plain HTTP to the proxy's TLS port",
	evidence.OriginForm:     "asked the proxy for a path, as if it were a web server",
	evidence.HeaderTooLarge: "sent the proxy oversized headers",
	evidence.Stalled:        "connected to the proxy and never finished a request",
	evidence.Malformed:      "sent the proxy something that is not HTTP",
}

func (t *traffic) judgeJunk(s observedFlow) {
	hint := "Check the URL that it was given, and that it takes the proxy for a proxy and not for a server."
	scheme, cause := "", ""
	switch s.Problem {
	case evidence.TLSOnPlainPort:
		scheme, cause = "http://", causeTLSToPlain
	case evidence.PlainOnTLSPort:
		scheme, cause = "https://", causePlainToTLS
	}
	if scheme != "" {
		hint = schemeHint(scheme)
		if set := t.holderOf(s).Last(holders.IsProxyURL); cause == causePlainToTLS && set != nil && strings.HasPrefix(set.Value, scheme) {
			hint = "Its URL does start with https://, but some clients, Python's urllib among them, cannot speak TLS to a proxy. Use another client, or a plain proxy."
		}
		if !t.blamesSetting(s) {
			t.add(rulebook.ProxyURLInvalid, cause, s, func() evidence.Finding {
				return evidence.Finding{Message: fmt.Sprintf("%s has a proxy URL with the wrong scheme: it %s", s.who(), junk[s.Problem]), Hint: hint}
			})
		}
	}
	t.add(rulebook.ProxyBadRequest, string(s.Problem), s, func() evidence.Finding {
		return evidence.Finding{Message: s.who() + " " + junk[s.Problem], Detail: s.Detail, Hint: hint}
	})
}

// judgeSilent passes over spare connections. Go dials for a request, sends it on whichever
// connection is ready first, and keeps the other. Such a process is judged by its requests.
func (t *traffic) judgeSilent() {
	for _, s := range t.silent {
		h := t.holderOf(s)
		keepsNone := s.Script != "" || h != nil && clientOf(h).Known() && clientOf(h) != noproxy.Go
		if keepsNone || !t.spoke[s.process()] {
			t.judgeProxied(s)
		}
	}
}

// blamesSetting reports whether proxy-url-invalid already names a setting of the flow's process.
func (t *traffic) blamesSetting(s observedFlow) bool {
	h := t.holderOf(s)
	return h != nil && h.State.Step != "" && h.Last(func(set *evidence.Setting) bool {
		fault := t.faultOf(h, set)
		return fault != nil && !fault.minor
	}) != nil
}

func (t *traffic) judgeRefusal(s observedFlow) {
	switch s.Problem {
	case evidence.CARejected:
		t.add(rulebook.ProxyCARejected, "", s, func() evidence.Finding {
			subject := "its own connection"
			if s.Target != "" {
				subject = s.Target
			}
			return evidence.Finding{
				Message: fmt.Sprintf("%s rejected the proxy's certificate for %s", s.who(), subject),
				Detail:  s.Detail,
				Hint: "Install the proxy's CA (its path is in LAB_PROXY_CA) where this program looks for it. " +
					"A service that was already running must be restarted to read it.",
			}
		})
	case evidence.Denied, evidence.PortDenied:
		t.add(rulebook.ProxyDenied, string(s.Problem), s, func() evidence.Finding {
			what := "host"
			if s.Problem == evidence.PortDenied {
				what = "port"
			}
			return evidence.Finding{
				Message: fmt.Sprintf("the proxy refused %s to %s: the %s is not allowed", s.Target, s.who(), what),
				Detail:  s.Detail,
				Hint:    "Fetch it from an allowed place, or have the proxy's administrator allow it. proxygate learn lists the hosts that a run needs.",
			}
		})
	}
}

// client is a program on one node, in one step. Many send credentials only
// after a 407, some from a new process, so a challenge alone is no fault.
type client struct {
	stepNode
	actor evidence.Actor
}

type attempt struct {
	client
	target string
}

// challenge is an attempt's last 407.
type challenge struct {
	observedFlow
	at    moment
	count int
}

// moment orders flows, which are written down when they end and not when they begin.
type moment struct {
	time   time.Time
	serial int
}

func (m moment) compare(other moment) int {
	return cmp.Or(m.time.Compare(other.time), cmp.Compare(m.serial, other.serial))
}

// authHistory keeps the last success of each client, and the last 407 of each attempt.
type authHistory struct {
	serial     int
	accepted   map[client]moment
	challenged map[attempt]*challenge
}

func newAuthHistory() *authHistory {
	return &authHistory{accepted: map[client]moment{}, challenged: map[attempt]*challenge{}}
}

func (l *authHistory) record(s observedFlow) {
	l.serial++
	who, now := s.client(), moment{s.Time, l.serial}
	switch {
	case s.Problem == evidence.AuthMissing || s.Problem == evidence.AuthWrong:
		c := l.challenged[attempt{who, s.Target}]
		if c == nil {
			c = &challenge{}
			l.challenged[attempt{who, s.Target}] = c
		}
		if c.count++; now.compare(c.at) > 0 {
			c.observedFlow, c.at = s, now
			c.Flow = new(*s.Flow)
		}
	case junk[s.Problem] == "" && s.Status != http.StatusProxyAuthRequired && now.compare(l.accepted[who]) > 0:
		l.accepted[who] = now
	}
}

func (t *traffic) judgeAuth() {
	for _, key := range slices.SortedFunc(maps.Keys(t.auth.challenged), func(a, b attempt) int { return t.compare(a.stepNode, b.stepNode) }) {
		c := t.auth.challenged[key]
		if t.auth.accepted[key.client].compare(c.at) > 0 {
			continue
		}
		t.add(rulebook.ProxyAuthFailed, string(c.Problem), c.observedFlow, func() evidence.Finding {
			f := t.proxySource(c.observedFlow)
			f.Message = fmt.Sprintf("%s sent the proxy no credentials for %s", c.who(), c.Target)
			f.Hint = "Give it the proxy's URL with the user and the password, percent-encoded."
			if c.Problem == evidence.AuthWrong {
				f.Message = fmt.Sprintf("%s sent the proxy wrong credentials for %s", c.who(), c.Target)
				f.Hint = "Percent-encode the password exactly once. In a systemd unit, and only there, write each % as %%."
			}
			return f
		}).finding.Count += c.count - 1
	}
}
