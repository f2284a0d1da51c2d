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
	"github.com/proxygate/proxygate/harness/scenario"
)

// Input is a run to judge. Each sequence is read once; nil is none.
type Input struct {
	Scenario  *scenario.Scenario
	Run       evidence.Run
	Flows     iter.Seq2[evidence.Flow, error]
	Snapshots iter.Seq2[evidence.Snapshot, error]
	Tasks     iter.Seq2[evidence.Task, error]
	Analyses  iter.Seq2[evidence.Analysis, error]
	// Only, if set, lists the only rules that count. See CheckOnly.
	Only []string
	// Baseline accepts known findings. It may be nil.
	Baseline *baseline.Baseline
	// AsBase says that the run is the base of a change, so its findings keep all that the comparison needs.
	AsBase bool
	// Open says that the lab is still up, and that its caller may give it further steps. What has not been tested yet is then only a note.
	Open bool
	// Trouble lists what went wrong that the run could not record, such as a full disk. Each entry becomes a gap.
	Trouble []error
}

// judge holds the evidence of one run, and what the rules have found in it.
type judge struct {
	Input
	*timeline
	playbooks
	zone    *zone.Zone
	proxies labProxies
	states  map[stepNode]*holders.State
	holders map[holderID]*holders.Holder
	// usedProxy has the names of the components that were seen at the proxy. It is complete once the flows are read.
	usedProxy map[string]bool
	// connected has the programs that opened a connection, if the scenario has components.
	connected map[candidate]bool
	// detours, serviceRoutes and proxyUsers are what three rules about settings learn from the flows.
	detours       *detours
	serviceRoutes serviceRoutes
	proxyUsers    proxyUsers
	// incomplete is set if evidence was lost. It is known before the rules about the whole run are applied.
	incomplete bool

	// The rules add to these, and never read them.
	found *findings
	// gaps is evidence that was lost.
	gaps []evidence.Gap
	// unreached is evidence that the run stopped too early to collect. A report that fails anyway leaves it out.
	unreached, notes []string

	lints        Lints
	missingCache map[missingKey][]string
}

// Judge applies every rule. Missing evidence gives Inconclusive, unless what there is already fails.
func Judge(in Input) evidence.Report { return judgeBy(table, in) }

func judgeBy(families []family, in Input) evidence.Report {
	j := newJudge(in)
	afterEachStep := j.readSnapshots()
	j.readPlaybooks()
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
	slices.SortFunc(j.gaps[gaps:], func(a, b evidence.Gap) int { return strings.Compare(a.Message, b.Message) })
	slices.Sort(j.unreached[unreached:])
	slices.Sort(j.notes[notes:])
	return j.report()
}

// WithoutEvidence is the verdict on a run of which nothing could be saved or read. command makes the run again.
func WithoutEvidence(name, command string, why error) evidence.Report {
	return newJudge(Input{Scenario: &scenario.Scenario{Name: name}, Run: evidence.Run{Command: command}, Trouble: []error{why}}).report()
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
		connected: map[candidate]bool{}, lints: Lints{}, missingCache: map[missingKey][]string{},
	}
	j.found = newFindings(j.timeline)
	if err := CheckOnly(in.Only); err != nil {
		j.gap("%v", err)
	}
	return j
}

// gap records that evidence which the rules need is missing.
func (j *judge) gap(format string, args ...any) {
	j.addGap(evidence.Gap{Kind: evidence.GapIncomplete, Message: fmt.Sprintf(format, args...)})
}

// untested records that the run has not tested something. That is missing evidence, unless more steps may come.
func (j *judge) untested(message string) {
	if j.Open || j.Run.Paused {
		j.notes = append(j.notes, "so far, "+message)
	} else {
		j.unreached = append(j.unreached, message)
	}
}

func (j *judge) addGap(gap evidence.Gap) {
	if !slices.Contains(j.gaps, gap) {
		j.gaps = append(j.gaps, gap)
	}
}
