// Package rundir writes and reads a run's output folder. Everything is
// redacted on its way in, so whatever reads the folder may show it.
package rundir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// ErrNoRun is wrapped by the errors for a path that holds no saved run.
var ErrNoRun = errors.New("no saved run")

// ErrDamaged is wrapped by the errors for a run whose own files cannot be read.
var ErrDamaged = errors.New("the saved run is damaged")

// Saved is a run on disk. Its evidence is read anew, line by line, at each iteration.
type Saved struct {
	Dir      string
	Scenario *scenario.Scenario
	Run      evidence.Run
}

// Open reads a run's description. It needs none of the files that the scenario names.
// Each file that was lost, cut short or changed since the run was saved adds a gap to it.
func Open(dir string) (*Saved, error) {
	run, err := readRun(dir)
	if err != nil {
		return nil, err
	}
	sc, err := readScenario(dir)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	maskOldRun(&run)
	saved := &Saved{Dir: dir, Scenario: sc, Run: run}
	if run.Complete && len(run.Digests) == 0 {
		saved.checkWithoutDigests()
	}
	addGaps(&saved.Run, changedFiles(dir, run.Digests))
	return saved, nil
}

// Command returns the command that reproduces the run in dir, or "" if there is none. It does not check the run's files.
func Command(dir string) string {
	run, _ := readRun(dir)
	return run.Command
}

func readScenario(dir string) (*scenario.Scenario, error) {
	path := filepath.Join(dir, ScenarioFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return scenario.Parse(data, path)
}

func readRun(dir string) (evidence.Run, error) {
	var run evidence.Run
	path := filepath.Join(dir, RunFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && !holdsRun(dir) && !holdsVerdict(dir) {
		return run, fmt.Errorf("%w in %s: it has no %s", ErrNoRun, dir, RunFile)
	}
	if err != nil {
		return run, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	data = bytes.TrimPrefix(data, bom)
	// The version is read alone first: a newer format's other fields may not decode.
	var head struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return run, fmt.Errorf("%w: %s: %w", ErrDamaged, path, err)
	}
	if head.Version > evidence.Version {
		return run, fmt.Errorf("%s has format version %d, and this proxygate reads up to %d: use a newer proxygate",
			path, head.Version, evidence.Version)
	}
	if head.Version < 1 {
		return run, fmt.Errorf("%w in %s: its %s has no format version", ErrNoRun, dir, RunFile)
	}
	if err := json.Unmarshal(data, &run); err != nil {
		return run, fmt.Errorf("%w: %s: %w", ErrDamaged, path, err)
	}
	return run, nil
}

// Flows yields the flows in the order written. A line that cannot be read yields an error, and the rest follow.
func (s *Saved) Flows() iter.Seq2[evidence.Flow, error] {
	if mayBeOld(&s.Run) {
		return maskOldFlows(Flows.Read(s))
	}
	return Flows.Read(s)
}

// Snapshots yields the nodes' settings, as Flows does the flows.
func (s *Saved) Snapshots() iter.Seq2[evidence.Snapshot, error] {
	return func(yield func(evidence.Snapshot, error) bool) {
		for snapshot, err := range Snapshots.Read(s) {
			migrateSnapshot(&snapshot)
			if mayBeOld(&s.Run) {
				maskOldSnapshot(&snapshot)
			}
			if !yield(snapshot, err) {
				return
			}
		}
	}
}

// CutShort reports whether the run has a gap, or a step that did not run to its end.
func (s *Saved) CutShort() bool {
	ended := map[string]bool{}
	for _, step := range s.Scenario.Steps {
		ended[step.Name] = false
	}
	for _, step := range s.Run.Steps {
		ended[step.Name] = step.Outcome.Successful()
	}
	return !s.Run.Complete || len(s.Run.Gaps) > 0 || slices.Contains(slices.Collect(maps.Values(ended)), false)
}
