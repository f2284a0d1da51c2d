package evidence

import "github.com/proxygate/proxygate/harness/scenario"

// Verdict is the answer to a run.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
)

// Report is a judged run: report.json.
type Report struct {
	Version  int     `json:"version"`
	Scenario string  `json:"scenario"`
	Verdict  Verdict `json:"verdict"`
	// Findings has errors first. It is never nil.
	Findings []Finding `json:"findings"`
	// Accepted holds the findings that a baseline accepts. They do not count.
	Accepted []Finding `json:"accepted,omitempty"`
	// Base is set if only the findings that a change brought are counted.
	Base *Comparison `json:"base,omitempty"`
	// Gaps say what evidence is missing.
	Gaps []string `json:"gaps,omitempty"`
	// GapDetails lists the same gaps, each with its kind.
	GapDetails []Gap    `json:"gap_details,omitempty"`
	Notes      []string `json:"notes,omitempty"`
	// Coverage is nil where it is unknown, and for a run with no playbook.
	Coverage *Coverage `json:"coverage,omitempty"`
	// CoverageUnknown says why a run with a playbook has no Coverage.
	CoverageUnknown string `json:"coverage_unknown,omitempty"`
	// Reproduce is the command that makes the run again.
	Reproduce string `json:"reproduce,omitempty"`
}

// Finding is one broken rule. Repeats are folded into it.
type Finding struct {
	Rule     string            `json:"rule"`
	Severity scenario.Severity `json:"severity"`
	// Message says what happened and who did it.
	Message string `json:"message"`
	// Cause tells apart one rule's findings at one place. Unlike Message it is not reworded, so baselines use it.
	Cause string `json:"cause,omitempty"`
	// Variables names the settings that were folded into the finding. It is set only where a change is compared with its base.
	Variables []string `json:"variables,omitempty"`
	// Step and Node are the first in which it was seen; Steps and Nodes list all, where there are several.
	Step      string   `json:"step,omitempty"`
	Steps     []string `json:"steps,omitempty"`
	Node      string   `json:"node,omitempty"`
	Nodes     []string `json:"nodes,omitempty"`
	Component string   `json:"component,omitempty"`
	Actor
	Target string `json:"target,omitempty"`
	Place
	// Source lists at most five lines of the user's project that led to the finding, the likeliest place to fix first.
	Source []Source `json:"source,omitempty"`
	// Mark is the bad part of Text, as byte offsets.
	Mark  [2]int `json:"mark,omitzero"`
	Count int    `json:"count"`
	// Detail is where the value came from, a diff or a step's last output. It may have several lines.
	Detail string `json:"detail,omitempty"`
	// Hint is what to try.
	Hint string `json:"hint,omitempty"`
	// Flow is the first flow that showed it.
	Flow *Flow `json:"flow,omitempty"`
	// Identity is what the finding is recognised by in another run.
	Identity Identity `json:"identity,omitzero"`
	// Reason is why a baseline accepts it.
	Reason string `json:"reason,omitempty"`
}
