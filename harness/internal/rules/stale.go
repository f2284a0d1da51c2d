package rules

import (
	"cmp"
	"fmt"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// This part of setting-ineffective is about a daemon that is older than its configuration.

type nodeUnit struct{ node, unit string }

// serviceRoutes has the time of each service's latest request at a proxy, and of its latest connection past it.
type serviceRoutes struct {
	zone              *zone.Zone
	proxied, bypassed map[nodeUnit]time.Time
}

func newServiceRoutes(j *judge) flowReader {
	j.serviceRoutes = serviceRoutes{j.zone, map[nodeUnit]time.Time{}, map[nodeUnit]time.Time{}}
	return j.serviceRoutes
}

func (r serviceRoutes) read(s observedFlow) {
	key := nodeUnit{s.Node, s.Unit}
	switch {
	case s.Unit == "" || s.Container:
	case isUseOfProxy(s.Flow) && s.Time.After(r.proxied[key]):
		r.proxied[key] = s.Time
	case s.Route == evidence.Direct && s.Protocol == "" && s.Time.After(r.bypassed[key]) && !r.zone.Inside(s.Flow):
		r.bypassed[key] = s.Time
	}
}

// ignores reports whether a service's traffic shows that it lacks the proxy of a file: since the file changed, it has only dialled outside hosts directly.
func (r serviceRoutes) ignores(key nodeUnit, file *holders.Holder) bool {
	return r.bypassed[key].After(file.Modified) && !r.proxied[key].After(file.Modified)
}

func (serviceRoutes) finish() {}

func (j *judge) addStale(s *holders.State, unit string, stale holders.Stale) {
	h := cmp.Or(stale.Now, stale.First)
	set := cmp.Or(h.FirstProxy(), h.Effective()[0])
	id := evidence.Identity{Rule: rulebook.SettingIneffective, Actor: evidence.Actor{Unit: unit}, File: h.PlaceOf(set).File, Cause: "not-restarted"}
	// A newer file may have been changed in another place, so it takes the daemon's traffic to show a fault.
	id.Minor = !stale.Certain && (h.Kind == evidence.UnitFiles || !j.serviceRoutes.ignores(nodeUnit{s.Node, unit}, h))
	j.found.addOnce(id, s, func() evidence.Finding {
		f := pointAt(h, set)
		f.Hint = "Restart " + unit + " whenever its proxy settings change. Reloading it is not enough."
		switch {
		case id.Minor:
			f.Message = fmt.Sprintf("%s may not have the proxy settings of %s: the file changed after the service started", unit, id.File)
			f.Detail = "It is not known whether the change was to the proxy settings. A step that makes the service fetch something would show it."
		case stale.Now == nil:
			f.Message = fmt.Sprintf("%s still runs with the proxy settings that were removed from %s: it was not restarted", unit, id.File)
		default:
			f.Message = fmt.Sprintf("%s runs without the proxy settings of %s: it was not restarted after the file changed", unit, id.File)
		}
		if stale.Certain {
			old, current := diffEntries(stale.First), diffEntries(stale.Now)
			f.Detail = phrase.Join("\n", prefixed("- ", without(old, current)), prefixed("+ ", without(current, old)))
		}
		return f
	})
}
