package holders

import (
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/known"
)

// PassedOn returns a holder for each program that gets this holder's variables under a prefix. Each has the plain variables,
// and after them the prefixed ones, which win. An unknown prefix counts only if it has a proxy of its own: EXTRA_NO_PROXY is no program's whole list.
func (h *Holder) PassedOn() []*Holder {
	var prefixes []string
	for _, set := range h.Effective() {
		if NamesProxy(set) || known.OfPrefix(set.Prefix).Name != "" {
			prefixes = include(prefixes, set.Prefix)
		}
	}
	var views []*Holder
	for _, prefix := range prefixes {
		// A Config holder's settings count by their meaning, whatever they are called.
		view := evidence.Holder{Kind: evidence.Config, File: h.File, Actor: h.Actor, Client: known.OfPrefix(prefix).Client}
		for _, wanted := range []string{"", prefix} {
			for _, set := range slices.DeleteFunc(h.Effective(), func(set *evidence.Setting) bool { return set.Prefix != wanted }) {
				placed := *set
				placed.Place = h.PlaceOf(set)
				view.Settings = append(view.Settings, placed)
			}
		}
		passed := newHolder(view, h.State)
		passed.belongTo(h.Component)
		views = append(views, passed)
	}
	return views
}
