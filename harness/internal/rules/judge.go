// Package rules turns a scenario and its evidence into findings and a verdict.
// It is pure: it reads no file and no clock, so a saved run is judged as the live one was.
package rules

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/rules/baseline"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Input is a run to judge. Flows and Snapshots are each read once; nil is none.
type Input struct {
	Scenario  *scenario.Scenario
	Run       evidence.Run
	Flows     iter.Seq2[evidence.Flow, error]
	Snapshots iter.Seq2[evidence.Snapshot, error]
	// Only, if set, lists the only rules that count. See CheckOnly.
	Only []string
	// Baseline accepts known findings. It may be nil.
	Baseline *baseline.Baseline
}

// judge holds the evidence of one run, and what the rules have found in it.
type judge struct {
	Input
	*timeline
	zone    *zone.Zone
	proxies labProxies
	states  map[stepNode]*holders.State
	holders map[holderID]*holders.Holder
	// usedProxy has the names of the components that were seen at the proxy. It is complete once the flows are read.
	usedProxy map[string]bool
	// incomplete is set if evidence was lost. It is known before the rules about the whole run are applied.
	incomplete bool

	// The rules add to these, and never read them.
	found *findings
	// gaps is evidence that was lost. unreached is evidence that a failure kept
	// the run from collecting: it is worth a mention only if that failure does not count.
	gaps, unreached, notes []string

	lints        Lints
	missingCache map[missingKey][]string
}

// Judge applies every rule. Missing evidence gives Inconclusive, unless what there is already fails.
func Judge(in Input) evidence.Report { return judgeBy(table, in) }

func judgeBy(families []family, in Input) evidence.Report {
	j := newJudge(in)
	afterEachStep := j.readSnapshots()
	j.readFlows(families)
	j.checkCompleteness()
	j.incomplete = len(j.gaps) > 0

	gaps, unreached, notes := len(j.gaps), len(j.unreached), len(j.notes)
	for _, f := range families {
		for _, states := range afterEachStep {
			j.judgeSettings(f, j.step(states[0].Step), states)
		}
		if f.run != nil {
			f.run(j)
		}
	}
	// The order of the table must not show in the report.
	for _, added := range [][]string{j.gaps[gaps:], j.unreached[unreached:], j.notes[notes:]} {
		slices.Sort(added)
	}
	return j.report()
}

// Audit applies the rules about settings to one machine's snapshot. The policy may be nil;
// the names of its nodes and its internal entries are what no_proxy must cover. The
// findings quote the snapshot, so redact that first.
func Audit(policy *scenario.Scenario, snapshot evidence.Snapshot) evidence.Report {
	in := Input{Scenario: cmp.Or(policy, &scenario.Scenario{Name: "audit"})}
	for _, node := range in.Scenario.Nodes {
		in.Run.Nodes = append(in.Run.Nodes, evidence.Node{Name: node.Name})
	}
	j := newJudge(in)
	states := holders.Read(in.Scenario.Components, in.Run, []evidence.Snapshot{snapshot})
	for _, f := range table {
		j.judgeSettings(f, j.outside, states)
	}
	return j.report()
}

// CheckOnly says which of the names given to --only is no rule.
func CheckOnly(only []string) error {
	for _, name := range only {
		if !slices.Contains(rulebook.Names(), name) {
			return fmt.Errorf("there is no rule %q; the rules are %s", name, strings.Join(rulebook.Names(), ", "))
		}
	}
	return nil
}

func newJudge(in Input) *judge {
	j := &judge{
		Input: in, timeline: newTimeline(in.Scenario, in.Run), zone: zone.Of(in.Scenario, in.Run), proxies: newLabProxies(in.Run),
		states: map[stepNode]*holders.State{}, holders: map[holderID]*holders.Holder{}, usedProxy: map[string]bool{},
		lints: Lints{}, missingCache: map[missingKey][]string{},
	}
	j.found = newFindings(j.timeline)
	if err := CheckOnly(in.Only); err != nil {
		j.gap("%v", err)
	}
	return j
}

func (j *judge) gap(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(j.gaps, text) {
		j.gaps = append(j.gaps, text)
	}
}

// counts reports whether a rule's findings are wanted. Asking for a rule by name turns it back on.
func (j *judge) counts(rule string) bool {
	if len(j.Only) > 0 {
		return slices.Contains(j.Only, rule)
	}
	return j.Scenario.Rules[rule] != scenario.Off
}

func (j *judge) report() evidence.Report {
	report := evidence.Report{
		Version: evidence.Version, Scenario: j.Scenario.Name, Verdict: evidence.Pass,
		Findings: []evidence.Finding{}, Reproduce: j.Run.Command,
	}
	var entries []baseline.Entry
	if j.Baseline != nil {
		entries = j.Baseline.Accept
	}
	applied := make([]bool, len(entries))
	others := 0
	var unread []evidence.Finding
	for _, f := range j.found.sorted(j.Scenario.Rules) {
		if !j.counts(f.Rule) {
			others++
			if j.stillUnread(f, entries) {
				unread = append(unread, *f)
			}
			continue
		}
		for i, entry := range entries {
			if entry.Accepts(j.Scenario.Name, *f) {
				applied[i], f.Reason = true, cmp.Or(f.Reason, entry.Reason)
			}
		}
		if f.Reason != "" {
			report.Accepted = append(report.Accepted, *f)
			continue
		}
		report.Findings = append(report.Findings, *f)
		if f.Severity == scenario.Error {
			report.Verdict = evidence.Fail
		}
	}
	j.checkUnread(slices.Concat(report.Findings, unread))

	report.Gaps = j.gaps
	if report.Verdict != evidence.Fail {
		if report.Gaps = append(report.Gaps, j.unreached...); len(report.Gaps) > 0 {
			report.Verdict = evidence.Inconclusive
		}
	}
	report.Notes = slices.Concat(j.Scenario.Notes, j.notes)
	if len(j.Only) > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf("judged by %s only; other rules have %s",
			phrase.List(j.Only), phrase.Count(others, "finding")))
	}
	// In a run that was cut short, a known finding may only not have been reached.
	if len(j.gaps)+len(j.unreached) == 0 && !j.Run.Paused {
		for i, entry := range entries {
			if !applied[i] && entry.AppliesTo(j.Scenario.Name) && j.counts(entry.Rule) {
				report.Notes = append(report.Notes, "a baseline entry no longer applies: "+entry.String())
			}
		}
	}
	return report
}
