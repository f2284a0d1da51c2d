package rules

import (
	"iter"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
)

// Holding is a holder of settings, and the component that the rules take it for.
type Holding struct {
	Step, Node string
	// Component is empty if none matches.
	Component string
	Holder    evidence.Holder

	known *holder
}

// Holdings lists the holders of in.Snapshots, so that a report groups them as its findings do.
func Holdings(in Input) iter.Seq[Holding] {
	return func(yield func(Holding) bool) {
		for _, s := range newJudge(in).readSnapshots() {
			for _, h := range s.holders {
				if !yield(Holding{Step: s.Step, Node: s.Node, Component: h.componentName(), Holder: h.Holder, known: h}) {
					return
				}
			}
		}
	}
}

// Who names the holder in a sentence.
func (h Holding) Who() string { return h.known.who() }

// Files lists the files by which a component may match the holder.
func (h Holding) Files() []string { return h.known.state.filesOf(h.known) }

// Effective lists the settings that the reader gets, each with the line that it comes from, if that is known.
func (h Holding) Effective() []evidence.Setting {
	var sets []evidence.Setting
	for _, set := range h.known.effective() {
		placed := *set
		placed.Place = h.known.place(set)
		sets = append(sets, placed)
	}
	return sets
}

// Repeats reports whether the rules leave this holder's no_proxy to another holder.
// A service's main process never counts as a repeat: it has what the service really got.
func (h Holding) Repeats() bool {
	u := h.known.state.units[h.known.Unit]
	return !h.known.speaksForItself() && (u == nil || u.main != h.known)
}

// NoProxy is the no_proxy that the holder's program reads, or nil.
func (h Holding) NoProxy() *evidence.Setting { return h.known.noProxy() }

// Reading says by whose rules Misses judges, as in "as Go reads it".
func (h Holding) Reading() string { return h.known.reading() }

// Misses lists the targets that the holder's no_proxy does not cover.
func (h Holding) Misses(targets []string) []string {
	var values []string
	if set := h.NoProxy(); set != nil {
		values = append(values, set.Value)
	}
	client := h.known.client()
	if !client.Known() {
		values = include(values, h.known.value("NO_PROXY"))
	}
	return slices.DeleteFunc(slices.Clone(targets), func(target string) bool {
		return slices.ContainsFunc(values, func(value string) bool { return noproxy.Covers(client, value, target) })
	})
}
