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

// judge holds what the rules share while they read one run.
type judge struct {
	Input
	*timeline
	zone    *zone.Zone
	proxies labProxies
	found   *findings
	// gaps is evidence that was lost. unreached is evidence that a failure kept
	// the run from collecting: it is worth a mention only if that failure does not count.
	gaps, unreached, notes []string

	states  map[stepNode]*state
	holders map[holderID]*holder
	lints   *lintCache
}

// Judge applies every rule. Missing evidence gives Inconclusive, unless what there is already fails.
func Judge(in Input) evidence.Report {
	j := newJudge(in)
	j.judgeSettings(j.readSnapshots())
	used := j.judgeTraffic()
	j.judgeSteps()
	j.judgeMisses()
	j.checkCompleteness()
	j.judgeUnused(used)
	return j.report()
}

// Audit applies the rules about settings to one machine's snapshot. The policy may be nil;
// the names of its nodes and its internal entries are what no_proxy must cover. The
// findings quote the snapshot, so redact that first.
func Audit(policy *scenario.Scenario, snapshot evidence.Snapshot, only []string, accepted *baseline.Baseline) evidence.Report {
	in := Input{Scenario: cmp.Or(policy, &scenario.Scenario{Name: "audit"}), Only: only, Baseline: accepted}
	for _, node := range in.Scenario.Nodes {
		in.Run.Nodes = append(in.Run.Nodes, evidence.Node{Name: node.Name})
	}
	j := newJudge(in)
	s := j.newState(snapshot, newHistory())
	j.judgeState(s)
	j.judgeConsistency([]*state{s})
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
		states: map[stepNode]*state{}, holders: map[holderID]*holder{}, lints: newLintCache(),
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
