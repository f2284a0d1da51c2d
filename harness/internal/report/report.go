// Package report renders a judged run: for a terminal, for a CI system, and as
// the files of the output folder. It judges nothing, and whatever text came
// from the lab stays text in every format.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/rundir/capture"
)

// Write puts report.json, junit.xml, report.html and flows.har beside the run's evidence.
func Write(saved *rundir.Saved, r evidence.Report) error { return WriteTo(saved.Dir, saved, r) }

// WriteTo is Write into another folder, which it creates. If one file cannot
// be written the others still are, the smallest first.
func WriteTo(dir string, saved *rundir.Saved, r evidence.Report) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return errors.Join(
		writeFile(dir, rundir.ReportFile, func(w io.Writer) error { return writeJSON(w, r) }),
		writeFile(dir, rundir.JUnitFile, func(w io.Writer) error { return writeJUnit(w, saved, r) }),
		writeFile(dir, rundir.HTMLFile, func(w io.Writer) error { return writePage(w, saved, r, dir == saved.Dir) }),
		writeFile(dir, rundir.HARFile, func(w io.Writer) error { return capture.WriteHAR(w, readable(saved.Flows())) }),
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

// writeFile leaves the whole new file or none: an older verdict must not pass for this one.
func writeFile(dir, name string, write func(io.Writer) error) error {
	path := filepath.Join(dir, name)
	if err := rundir.ReplaceFile(path, write); err != nil {
		_ = os.Remove(path)
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return nil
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
