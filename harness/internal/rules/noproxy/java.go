package noproxy

import (
	"iter"
	"strings"

	"github.com/proxygate/proxygate/fakeproxy/glob"
)

// This is nonProxyHosts as Maven reads it: patterns joined by |, each of which must match the whole host.
// Java reads no proxy variables, so this model serves configuration files only, and is not among Clients.

func javaEntries(value string) iter.Seq[string] { return strings.SplitSeq(value, "|") }

func javaMatches(entry string, t target) bool {
	return glob.Match(strings.ToLower(strings.TrimSpace(entry)), t.host)
}
