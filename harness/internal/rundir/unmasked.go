package rundir

import (
	"iter"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

// The first release masked only the passwords of the proxy and of URLs. The other credentials
// that its runs hold are masked as they are read, so that new reports do not repeat them.

// mayBeOld also holds for a run that was not completed and for a recording. Masking those again changes nothing.
func mayBeOld(run *evidence.Run) bool { return len(run.Digests) == 0 }

// byPlace knows no secret, and masks what stands where a credential belongs.
var byPlace *redact.Redactor

func maskOldRun(run *evidence.Run) {
	if !mayBeOld(run) {
		return
	}
	run.Command = byPlace.String(run.Command)
	for i, miss := range run.Misses {
		run.Misses[i].URL = redact.Query(miss.URL)
	}
	for _, step := range run.Steps {
		for i, failure := range step.Failures {
			step.Failures[i].Reason, step.Failures[i].Output = byPlace.String(failure.Reason), byPlace.String(failure.Output)
		}
	}
}

func maskOldFlows(flows iter.Seq2[evidence.Flow, error]) iter.Seq2[evidence.Flow, error] {
	return func(yield func(evidence.Flow, error) bool) {
		for flow, err := range flows {
			flow.URL = redact.Query(flow.URL)
			if !yield(flow, err) {
				return
			}
		}
	}
}

func maskOldSnapshot(snapshot *evidence.Snapshot) {
	for _, holder := range snapshot.Holders {
		for i, setting := range holder.Settings {
			holder.Settings[i].Text = byPlace.String(setting.Text)
		}
	}
}
