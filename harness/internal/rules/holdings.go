package rules

import (
	"iter"

	"github.com/proxygate/proxygate/harness/evidence"
)

// Holding is a holder of settings, and the component that the rules take it for.
type Holding struct {
	Step, Node string
	// Component is empty if none matches.
	Component string
	Holder    evidence.Holder
}

// Holdings lists the holders of in.Snapshots, so that a report groups them as its findings do.
func Holdings(in Input) iter.Seq[Holding] {
	return func(yield func(Holding) bool) {
		for _, s := range newJudge(in).readSnapshots() {
			for _, h := range s.holders {
				if !yield(Holding{Step: s.Step, Node: s.Node, Component: h.componentName(), Holder: h.Holder}) {
					return
				}
			}
		}
	}
}
