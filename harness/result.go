package harness

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/gate"
	"github.com/proxygate/proxygate/harness/internal/report"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Result is a judged run. Steps that its lab runs later do not change it.
type Result struct {
	// Dir holds the evidence and the reports.
	Dir    string
	Report evidence.Report
	// Scenario is as it was saved: with the password redacted, and with the steps given to Lab.Run.
	Scenario *scenario.Scenario
	// Run says which nodes started and how each step ended.
	Run evidence.Run

	// growing marks a folder that a lab may add to.
	growing bool
}

func resultOf(judged gate.Result) (*Result, error) {
	var gaps []error
	if rules.LacksEvidence(judged.Report) {
		for _, gap := range judged.Report.Gaps {
			gaps = append(gaps, errors.New(gap))
		}
	}
	saved := judged.Saved
	if saved == nil {
		return nil, errors.Join(gaps...)
	}
	return &Result{Dir: saved.Dir, Report: judged.Report, Scenario: saved.Scenario, Run: saved.Run}, errors.Join(gaps...)
}

// Flows yields every proxied request, tunnel and direct connection.
// It reads them from Dir, and yields an error for any that are damaged or gone.
func (r *Result) Flows() iter.Seq2[evidence.Flow, error] {
	return counted((&rundir.Saved{Dir: r.Dir}).Flows(), "flows", r.Run.Flows, r.growing)
}

// Snapshots yields each node's settings at its boot and after each step. Errors are as for Flows.
func (r *Result) Snapshots() iter.Seq2[evidence.Snapshot, error] {
	return counted((&rundir.Saved{Dir: r.Dir}).Snapshots(), "snapshots", r.Run.Snapshots, r.growing)
}

// counted yields the items, and then an error if there were fewer than recorded. With cut, it stops after the recorded number.
func counted[T any](items iter.Seq2[T, error], noun string, recorded int, cut bool) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		n := 0
		for item, err := range items {
			if cut && n == recorded || !yield(item, err) {
				return
			}
			n++
		}
		if n < recorded {
			var none T
			yield(none, fmt.Errorf("the run's folder has lost %s: %d were recorded", noun, recorded))
		}
	}
}

// String is the report as the proxygate command prints it.
func (r *Result) String() string {
	var text strings.Builder
	report.Terminal(&text, r.Report, report.TerminalOptions{})
	return strings.TrimSuffix(text.String(), "\n")
}

// GomegaString keeps Gomega's own matchers from printing every field.
func (r *Result) GomegaString() string {
	if r == nil {
		return "no result"
	}
	return r.String()
}
