package rules

import (
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
)

// table lists every rule. To add one, name it in policy/rulebook, write it in a file of its own, add a line here,
// and describe it in docs/rules.md.
//
// The order of the lines means nothing. A rule reads the evidence and adds findings, and never reads what another
// rule has written. Where one fault would break two rules, the second calls the first one's test (such as
// Lints.Malformed) and stays silent.
var table = []family{
	{rules: []string{
		rulebook.Bypass, rulebook.InternalViaProxy, rulebook.UnexpectedProxyUser, rulebook.StaleProxy, rulebook.ProxyURLInvalid,
		rulebook.ProxyAuthFailed, rulebook.ProxyCARejected, rulebook.ProxyDenied, rulebook.ProxyBadRequest, rulebook.LookupFailed,
	}, flows: newTraffic},
	{rules: []string{rulebook.StaleProxy}, flows: newLeftovers},
	{rules: []string{rulebook.ProxyUnused}, run: (*judge).judgeUnused},

	{rules: []string{rulebook.ProxyLeak}, state: (*judge).judgeLeaks, run: (*judge).checkForbiddenFilesWereRead},
	{rules: []string{rulebook.ProxyUnconfigured}, flows: newProxyUsers, state: (*judge).auditUnconfigured, run: (*judge).judgeUnconfigured},
	{rules: []string{rulebook.ComponentUnmatched}, run: (*judge).judgeUnmatched},
	{rules: []string{rulebook.NoProxyMalformed}, state: (*judge).judgeMalformed},
	{rules: []string{rulebook.NoProxyStyle}, state: (*judge).judgeStyle},
	{rules: []string{rulebook.NoProxyIncomplete}, state: (*judge).judgeIncomplete},
	{rules: []string{rulebook.NoProxyInconsistent}, step: (*judge).judgeInconsistent},
	{rules: []string{rulebook.ProxyURLInvalid}, flows: newDetours, state: (*judge).judgeURLs},
	{rules: []string{rulebook.SettingIneffective}, flows: newServiceRoutes, state: (*judge).judgeIneffective},
	{rules: []string{rulebook.CredentialExposed}, state: (*judge).judgeExposed},
	{rules: []string{rulebook.SettingsUnreadable}, state: (*judge).judgeUnread},

	{rules: []string{rulebook.SettingDrift, rulebook.ServiceRestarted}, step: (*judge).judgeExpectations},
	{run: (*judge).noteHiddenHosts},
	{run: (*judge).noteDistributions},
	{run: (*judge).judgeStandIns},
	{rules: []string{rulebook.MirrorMiss}, run: (*judge).judgeMisses},
	{rules: []string{rulebook.WorkPending}, run: (*judge).judgePending},
	{rules: []string{rulebook.StepFailed}, run: (*judge).judgeSteps},
	{rules: []string{rulebook.SiteUnreached}, run: (*judge).judgeChangedSites},
	{rules: []string{rulebook.NothingTested}, flows: newIdleRun, run: (*judge).judgePlaybooks},
}

// family is the code of one rule, or of several that read the same evidence. It sets the functions that it needs.
type family struct {
	// rules names the rules whose findings it adds.
	rules []string
	// flows makes a reader for the run's flows. There can be millions, so they are read once and not kept.
	flows func(*judge) flowReader
	// state is called for each node after each step, and for a machine under audit.
	state func(*judge, *holders.State)
	// step is called for each step with the states of all nodes after it, and for a machine under audit.
	step func(*judge, *step, []*holders.State)
	// run is called once, after all evidence has been read. An audit does not call it.
	run func(*judge)
}

// flowReader is the state of the rules that read flows.
type flowReader interface {
	// read must copy the flow if it keeps it.
	read(observedFlow)
	// finish is called after the last flow.
	finish()
}

// judgeSettings applies a family to the states after one step.
func (j *judge) judgeSettings(f family, after *step, states []*holders.State) {
	if f.state != nil {
		for _, s := range states {
			f.state(j, s)
		}
	}
	if f.step != nil {
		f.step(j, after, states)
	}
}
