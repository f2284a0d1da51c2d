// Package report renders a judged run: for a terminal, for a CI system, and as
// the files of the output folder. It judges nothing, and it escapes all text from
// the lab or the project, so that none is read as markup or as a command.
package report

import (
	"encoding/json"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/rundir/har"
)

// Write puts the reports beside the run's evidence. The caller must hold the folder's lock, as a running lab does.
func Write(saved *rundir.Saved, r evidence.Report) error { return writeAll(saved.Dir, saved, r) }

// WriteTo is Write into another folder, which it creates and locks. It writes
// nothing if one of the reports would replace a file that proxygate did not write.
func WriteTo(dir string, saved *rundir.Saved, r evidence.Report) error {
	unlock, err := rundir.Lock(dir)
	if err != nil {
		return err
	}
	defer unlock()
	if err := rundir.CheckReports(dir); err != nil {
		return err
	}
	return writeAll(dir, saved, r)
}

// writeAll writes the smallest report first. If one cannot be written, the others still are.
func writeAll(dir string, saved *rundir.Saved, r evidence.Report) error {
	return errors.Join(
		rundir.WriteReport(dir, rundir.ReportFile, func(w io.Writer) error { return writeJSON(w, r) }),
		rundir.WriteReport(dir, rundir.JUnitFile, func(w io.Writer) error { return writeJUnit(w, saved, r) }),
		rundir.WriteReport(dir, rundir.SARIFFile, func(w io.Writer) error { return writeSARIF(w, r) }),
		rundir.WriteReport(dir, rundir.HTMLFile, func(w io.Writer) error { return writePage(w, saved, r, dir == saved.Dir) }),
		rundir.WriteReport(dir, rundir.HARFile, func(w io.Writer) error { return har.Write(w, readable(saved.Flows())) }),
	)
}

func writeJSON(w io.Writer, r evidence.Report) error {
	if r.Findings == nil {
		r.Findings = []evidence.Finding{}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

// readable skips damaged lines. The rules have already reported them as gaps.
func readable[T any](all iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for value, err := range all {
			if err == nil && !yield(value, nil) {
				return
			}
		}
	}
}

const notRun evidence.Outcome = "not run"

// stepsOf lists the steps that began, each as it last ran, then those of the scenario that did not.
func stepsOf(saved *rundir.Saved) []evidence.Step {
	var steps []evidence.Step
	for _, step := range saved.Run.Steps {
		steps = append(slices.DeleteFunc(steps, func(s evidence.Step) bool { return s.Name == step.Name }), step)
	}
	for _, planned := range saved.Scenario.Steps {
		if !slices.ContainsFunc(steps, func(s evidence.Step) bool { return s.Name == planned.Name }) {
			steps = append(steps, evidence.Step{Name: planned.Name, Outcome: notRun})
		}
	}
	return steps
}

func stepSeconds(run evidence.Run) float64 {
	var sum float64
	for _, step := range run.Steps {
		sum += step.Seconds
	}
	return sum
}
