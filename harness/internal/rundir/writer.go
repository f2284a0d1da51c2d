package rundir

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/version"
	"github.com/proxygate/proxygate/harness/scenario"
)

// scenarioHeader tells a saved scenario from a user's own scenario.yaml.
const scenarioHeader = "# Saved by proxygate, with its secrets redacted.\n"

// flushDelay is how far behind a reader that follows the files may be.
const flushDelay = 100 * time.Millisecond

// Writer fills an output folder. It is safe for concurrent use. Once evidence
// has been lost, every later call fails and the run is saved with a gap.
type Writer struct {
	dir      string
	secrets  *Secrets
	logLimit int64
	unlock   func()

	mu      sync.Mutex
	lines   map[string]*lineFile
	logs    int
	saved   *evidence.Run
	flusher *time.Timer
	closed  bool
	err     error
}

// Create starts a run in dir. It removes an earlier run's files, and nothing else.
func Create(dir string, sc *scenario.Scenario) (*Writer, error) {
	w, err := newWriter(dir, sc, func() error { return removeRun(dir) })
	if err != nil {
		return nil, err
	}
	// From here on the folder reads as an unfinished run, whatever becomes of this process.
	if err := w.Save(evidence.Run{}); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Append continues the run in dir. The scenario, which must hold the real secrets, replaces the saved one.
func Append(dir string, sc *scenario.Scenario) (*Writer, error) {
	var run evidence.Run
	w, err := newWriter(dir, sc, func() (err error) {
		if run, err = readRun(dir); err != nil {
			return err
		}
		return checkOurs(dir, filesOf(document, lines, report))
	})
	if err != nil {
		return nil, err
	}
	w.logs = len(run.Steps)
	// The next digests would hide what has happened to the evidence so far. The scenario is new.
	delete(run.Digests, ScenarioFile)
	addGaps(&run, changedFiles(dir, run.Digests))
	for _, f := range files {
		if f.count == nil {
			continue
		}
		if err := w.lines[f.name].resume(*f.count(&run)); err != nil {
			return nil, errors.Join(err, w.Close())
		}
	}
	if err := w.Save(run); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// SaveScenario replaces the run's scenario. It must hold the real secrets.
func (w *Writer) SaveScenario(sc *scenario.Scenario) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.secrets.add(sc)
	if err := saveScenario(w.dir, sc, w.secrets); err != nil || w.saved == nil {
		return err
	}
	return w.save(*w.saved) // for the new digest
}

// Secrets is what the Writer redacts with. Whatever else shows the run, such as its progress, must use it too.
func (w *Writer) Secrets() *Secrets { return w.secrets }

func saveScenario(dir string, sc *scenario.Scenario, secrets *Secrets) error {
	text, err := secrets.scenario(sc).YAML()
	if err != nil {
		return err
	}
	return replaceFile(filepath.Join(dir, ScenarioFile), contents(scenarioHeader+string(text)))
}

// newWriter takes the folder for itself, calls first, and only then writes.
func newWriter(dir string, sc *scenario.Scenario, first func() error) (*Writer, error) {
	unlock, err := Lock(dir)
	if err != nil {
		return nil, err
	}
	secrets := SecretsOf(sc)
	if err = first(); err == nil {
		err = saveScenario(dir, sc, secrets)
	}
	if err != nil {
		unlock()
		return nil, err
	}
	w := &Writer{dir: dir, secrets: secrets, logLimit: maxLog, unlock: unlock, lines: map[string]*lineFile{}}
	for _, f := range filesOf(lines) {
		opened, err := openLineFile(filepath.Join(dir, f.name))
		if err != nil {
			return nil, errors.Join(err, w.Close())
		}
		w.lines[f.name] = opened
	}
	return w, nil
}

// Flow adds a line to flows.jsonl.
func (w *Writer) Flow(flow evidence.Flow) error { return Flows.Add(w, flow) }

// Lookup adds a line to lookups.jsonl.
func (w *Writer) Lookup(lookup evidence.Lookup) error {
	return Lookups.Add(w, lookup)
}

// Snapshot adds a line to settings.jsonl.
func (w *Writer) Snapshot(snapshot evidence.Snapshot) error {
	return Snapshots.Add(w, snapshot)
}

func (w *Writer) add(name string, value any) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return fs.ErrClosed
	}
	if w.err != nil {
		return w.err
	}
	w.err = w.lines[name].add(value)
	if w.flusher == nil {
		w.flusher = time.AfterFunc(flushDelay, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.flusher = nil
			if !w.closed {
				w.flush()
			}
		})
	}
	return w.err
}

func (w *Writer) flush() {
	for _, file := range w.lines {
		w.err = cmp.Or(w.err, file.flush())
	}
}

// Withdraw removes the reports, before a step that will outdate them.
func (w *Writer) Withdraw() error { return removeReports(w.dir) }

// Forget drops the evidence of a step that is about to run again.
func (w *Writer) Forget(step string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return fs.ErrClosed
	}
	for _, file := range w.lines {
		w.err = cmp.Or(w.err, file.forget(w.secrets.Value(step)))
	}
	return w.err
}

// Save puts all evidence so far on disk, then replaces run.json. It fills in the format version and the counts.
func (w *Writer) Save(run evidence.Run) error {
	run = scrubbed(w.secrets, run)
	run.Version = evidence.Version
	run.Proxygate = cmp.Or(run.Proxygate, version.String())
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return fs.ErrClosed
	}
	w.saved = &run
	return w.save(run)
}

func (w *Writer) save(run evidence.Run) error {
	w.flush()
	for _, f := range files {
		if f.count != nil {
			*f.count(&run) = w.lines[f.name].count
		}
	}
	if w.err != nil {
		run.Complete = false
		run.Gaps = append(run.Gaps, "evidence could not be written: "+w.secrets.String(w.err.Error()))
	}
	text, err := encodeRun(w.dir, run)
	if err == nil {
		err = replaceFile(filepath.Join(w.dir, RunFile), contents(string(text)))
	}
	return cmp.Or(w.err, err)
}

// Close writes what is pending. Evidence that arrived after the last Save is counted in run.json too.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil
	}
	w.closed = true
	defer w.unlock()
	if w.flusher != nil {
		w.flusher.Stop()
	}
	w.flush()
	err := w.err
	if w.saved != nil {
		err = w.save(*w.saved)
	}
	for _, file := range w.lines {
		err = cmp.Or(err, file.file.Close())
	}
	return err
}
