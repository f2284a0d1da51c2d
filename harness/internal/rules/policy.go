package rules

import (
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/scenario"
)

// WithPolicy returns copies of a saved scenario and its run, to be judged by another scenario's
// components, internal and rules, and by the expectations of its steps of the same names.
// Everything else describes what was run, and stays as it was saved.
func WithPolicy(saved *scenario.Scenario, run evidence.Run, policy *scenario.Scenario) (*scenario.Scenario, evidence.Run) {
	sc := *saved
	sc.Components, sc.Internal, sc.Rules = policy.Components, policy.Internal, policy.Rules
	// Only runs of the first release have no digests. Later ones record what they read, and the rules check that.
	if len(run.Digests) == 0 && policy.Rules[rulebook.ProxyLeak] != scenario.Off {
		run.Gaps = slices.Concat(run.Gaps, unsearchedByOldRun(saved, policy))
	}
	run.Steps = slices.Clone(run.Steps)
	for i := range run.Steps {
		if at := slices.IndexFunc(policy.Steps, func(s scenario.Step) bool { return s.Name == run.Steps[i].Name }); at >= 0 {
			run.Steps[i].Expect = policy.Steps[at].Expect
		}
	}
	return &sc, run
}
