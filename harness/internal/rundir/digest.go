package rundir

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
)

// A complete run's run.json has a digest of every file that the verdict depends on, itself included.
// The digests reveal a file that was lost, cut short or edited. They are no signature: anyone can compute them.
// A byte order mark and carriage returns are left out, since editors and git add those without changing the meaning.

// blankDigest stands in for run.json's own digest while that is computed.
var blankDigest = strings.Repeat("0", 2*sha256.Size)

func withoutBOM(data []byte) []byte { return bytes.TrimPrefix(data, bom) }

func digestOfFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	batches := scanBatches(file)
	for first := true; batches.Scan(); first = false {
		batch := batches.Bytes()
		if first {
			batch = withoutBOM(batch)
		}
		for part := range bytes.SplitSeq(batch, []byte("\r")) {
			sum.Write(part)
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), batches.Err()
}

// digestOfRun takes the text of a run.json whose own digest is blank.
func digestOfRun(text []byte) string {
	var compact bytes.Buffer
	_ = json.Compact(&compact, text) // the callers have encoded or decoded it, so it is valid
	return fmt.Sprintf("%x", sha256.Sum256(compact.Bytes()))
}

// encodeRun returns the text of run.json. For a complete run it adds the digests of the files in dir.
func encodeRun(dir string, run evidence.Run) ([]byte, error) {
	run.Digests = nil
	if run.Complete {
		run.Digests = map[string]string{RunFile: blankDigest}
		for _, f := range filesOf(document, lines) {
			if f.name == RunFile {
				continue
			}
			digest, err := digestOfFile(filepath.Join(dir, f.name))
			if errors.Is(err, fs.ErrNotExist) && f.kind == document {
				continue // not every run has every document
			} else if err != nil {
				return nil, err
			}
			run.Digests[f.name] = digest
		}
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(run); err != nil {
		return nil, err
	}
	entry := func(digest string) []byte { return fmt.Appendf(nil, "%q: %q", RunFile, digest) }
	return bytes.Replace(text.Bytes(), entry(blankDigest), entry(digestOfRun(text.Bytes())), 1), nil
}

// changedFiles returns a gap for each file that no longer has the digest that was saved for it.
func changedFiles(dir string, digests map[string]string) (gaps []evidence.Gap) {
	for _, name := range slices.Sorted(maps.Keys(digests)) {
		var digest string
		var err error
		if path := filepath.Join(dir, filepath.Base(name)); name == RunFile {
			var text []byte
			text, err = os.ReadFile(path)
			digest = digestOfRun(bytes.Replace(withoutBOM(text), []byte(digests[name]), []byte(blankDigest), 1))
		} else {
			digest, err = digestOfFile(path)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			gaps = append(gaps, damaged("the run's folder has lost %s", name))
		case err != nil:
			gaps = append(gaps, damaged("%s cannot be read: %v", name, err))
		case digest != digests[name] && name == ScenarioFile:
			gaps = append(gaps, damaged("%s was cut short or changed after the run; to judge the run by another policy, restore it and use check --policy", name))
		case digest != digests[name]:
			gaps = append(gaps, damaged("%s was cut short or changed after the run", name))
		}
	}
	return gaps
}

func damaged(format string, args ...any) evidence.Gap {
	return evidence.Gap{Kind: evidence.GapDamaged, Message: fmt.Sprintf(format, args...)}
}

func addGaps(run *evidence.Run, gaps []evidence.Gap) {
	for _, gap := range gaps {
		if !slices.Contains(run.Gaps, gap.Message) {
			run.Gaps, run.GapDetails = append(run.Gaps, gap.Message), append(run.GapDetails, gap)
		}
	}
}

// Damage returns an error if files of the run were lost, cut short or changed after it was saved.
func (s *Saved) Damage() error {
	for _, gap := range s.Run.GapDetails {
		if gap.Kind == evidence.GapDamaged {
			return fmt.Errorf("%w: %s: %s", ErrDamaged, s.Dir, gap.Message)
		}
	}
	return nil
}
