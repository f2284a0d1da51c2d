package rules

import (
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
)

// The functions here say what a holder's program makes of its settings. The matchers call the exported ones,
// so they cannot disagree with the rules.

func clientOf(h *holders.Holder) noproxy.Client { return noproxy.Client(h.Client) }

// NoProxyOf returns the no_proxy that the holder's program reads, or nil.
func NoProxyOf(h *holders.Holder) *evidence.Setting {
	if h.Kind == evidence.Config {
		return h.OwnNoProxy()
	}
	name, _ := noproxy.Variable(clientOf(h), h.Env, "no")
	return h.Named(name)
}

// Reading says by which client's rules the holder's no_proxy is judged, as in "as Go reads it".
func Reading(h *holders.Holder) string {
	switch client := clientOf(h); {
	case client == noproxy.Go:
		return "as Go reads it"
	case client == noproxy.Java:
		return "as Java reads it"
	case client.Known():
		return "as " + string(client) + " reads it"
	}
	return "for any known client (how this program reads it is not known)"
}

// Misses lists the targets that the holder's no_proxy does not cover.
func Misses(h *holders.Holder, targets []string) []string {
	return slices.DeleteFunc(slices.Clone(targets), exemptionsOf(h).covers)
}

// exemptions is a no_proxy and the client that reads it.
type exemptions struct {
	client noproxy.Client
	value  string
	// upperCase is NO_PROXY, if the client is not known. Clients differ on which case wins, so either may cover a target.
	upperCase string
}

func exemptionsOf(h *holders.Holder) exemptions {
	e := exemptions{client: clientOf(h)}
	if set := NoProxyOf(h); set != nil {
		e.value = set.Value
	}
	if !e.client.Known() {
		e.upperCase = h.Value("NO_PROXY")
	}
	return e
}

func (e exemptions) covers(target string) bool {
	return noproxy.Covers(e.client, e.value, target) || e.upperCase != "" && e.upperCase != e.value && noproxy.Covers(e.client, e.upperCase, target)
}

// usesProxy reports whether the holder's program reads one of the proxies that it is given.
func usesProxy(h *holders.Holder) bool {
	if h.Kind == evidence.Config || !clientOf(h).Known() {
		return h.Last(func(s *evidence.Setting) bool {
			return s.Scope == "" && (s.Prefix == "" || h.Kind == evidence.Config) && s.Meaning != evidence.FTPProxy && holders.NamesProxy(s)
		}) != nil
	}
	_, http := noproxy.Variable(clientOf(h), h.Env, "http")
	_, https := noproxy.Variable(clientOf(h), h.Env, "https")
	return h.FirstProxy() != nil && (http != "" || https != "")
}

// Lints remembers what is wrong with each no_proxy value, since most holders of a run share a few values.
type Lints map[string]noproxy.Result

// Of says what is wrong with a setting. Only a no_proxy can have problems, and Java's list has a syntax of its own.
func (l Lints) Of(h *holders.Holder, set *evidence.Setting) noproxy.Result {
	if !holders.IsNoProxy(set) || clientOf(h) == noproxy.Java {
		return noproxy.Result{}
	}
	result, ok := l[set.Value]
	if !ok {
		result = noproxy.Lint(set.Value)
		l[set.Value] = result
	}
	if set.RunTime {
		// The references will have been replaced. Only the way in which the entries are joined is certain.
		result = result.WithoutEntryProblems()
	}
	return result
}

// Malformed returns the holder's first no_proxy that is malformed, or nil.
func (l Lints) Malformed(h *holders.Holder) *evidence.Setting {
	for _, set := range h.Effective() {
		if l.Of(h, set).Malformed() {
			return set
		}
	}
	return nil
}
