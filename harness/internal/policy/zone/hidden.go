package zone

import (
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/scenario"
)

// HiddenHosts explains why a run may have needed outside hosts that are in none of its flows.
// It returns "" if the flows have them all.
func HiddenHosts(sc *scenario.Scenario, run evidence.Run) string {
	const advice = "; record a new mirror into an empty folder to see every host"
	switch {
	case run.Mirror == nil && sc.Internet.Mirror != "":
		return "the run was made by an earlier proxygate, whose mirror hid redirects to other hosts" + advice
	case run.Mirror != nil && len(run.Mirror.MayHideRedirects) > 0:
		return "the mirror's responses for " + phrase.List(run.Mirror.MayHideRedirects) +
			" were recorded by an earlier proxygate, which hid redirects to other hosts" + advice
	}
	return ""
}
