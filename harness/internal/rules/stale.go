package rules

import (
	"cmp"
	"fmt"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// This part of setting-ineffective is about a daemon that is older than its configuration.

type nodeUnit struct{ node, unit string }

// serviceRoutes has the time of each service's latest request at a proxy.
type serviceRoutes map[nodeUnit]time.Time

func newServiceRoutes(j *judge) flowReader {
	j.lastProxied = serviceRoutes{}
	return j.lastProxied
}

func (r serviceRoutes) read(s observedFlow) {
	if key := (nodeUnit{s.Node, s.Unit}); s.Unit != "" && !s.Container && isUseOfProxy(s.Flow) && s.Time.After(r[key]) {
		r[key] = s.Time
	}
}

func (serviceRoutes) finish() {}

func (j *judge) addStale(s *holders.State, unit string, stale holders.Stale) {
	h := cmp.Or(stale.Now, stale.First)
	set := cmp.Or(h.FirstProxy(), h.Effective()[0])
	id := evidence.Identity{Rule: rulebook.SettingIneffective, Actor: evidence.Actor{Unit: unit}, File: h.PlaceOf(set).File, Cause: "not-restarted"}
	// A newer file may have been changed in another place. That is likely if the daemon used the proxy afterwards,
	// and for a unit's files, which have many other lines. On a real machine, a daemon has outlived many edits.
	id.Minor = !stale.Certain && (h.Kind == evidence.UnitFiles || s.Step == "" || j.lastProxied[nodeUnit{s.Node, unit}].After(h.Modified))
	j.found.addOnce(id, s, func() evidence.Finding {
		f := pointAt(h, set)
		f.Hint = "Restart " + unit + " whenever its proxy settings change. Reloading it is not enough."
		switch {
		case id.Minor:
			f.Message = fmt.Sprintf("%s may not have the proxy settings of %s: the file changed after the service started", unit, id.File)
			f.Detail = "It is not known whether the change was to the proxy settings."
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
