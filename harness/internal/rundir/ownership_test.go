package rundir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/proxygate/proxygate/fakeproxy/ca"
	"github.com/proxygate/proxygate/harness/evidence"
)

func put(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
	}
}

func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		found[name] = string(data)
		return err
	}))
	return found
}

func expectRefusal(t *testing.T, err error, path string) {
	t.Helper()
	if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), path) {
		t.Errorf("want a refusal that names %s, got %v", path, err)
	}
}

func TestARunReplacesNoFileOfTheUsers(t *testing.T) {
	for _, f := range filesOf(document, lines, report) {
		for _, text := range []string{"mine\n", `{"time": "now", "version": 1, "tools": {"proxygate": "v1"}}` + "\n", `<testsuites name="unit"/>`} {
			fresh, used := t.TempDir(), t.TempDir()
			must(t, create(t, used, sample("")).Close())
			for _, dir := range []string{fresh, used} {
				put(t, dir, map[string]string{f.name: text})
				before := filesIn(t, dir)
				_, err := Create(dir, sample(""))
				expectRefusal(t, err, filepath.Join(dir, f.name))
				if diff := cmp.Diff(before, filesIn(t, dir)); diff != "" {
					t.Errorf("with the user's %s:\n%s", f.name, diff)
				}
			}
		}
	}
}

func TestACopyOfASavedScenarioIsTheUsers(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, map[string]string{ScenarioFile: scenarioHeader + "version: 1\n"})
	_, err := Create(dir, sample(""))
	expectRefusal(t, err, ScenarioFile)
}

func TestALinkIsNeitherFollowedNorReplaced(t *testing.T) {
	dir, target := t.TempDir(), filepath.Join(t.TempDir(), "empty")
	must(t, os.WriteFile(target, nil, 0o644), os.Symlink(target, filepath.Join(dir, Flows.Name)))
	_, err := Create(dir, sample(""))
	expectRefusal(t, err, Flows.Name)
}

// firstRelease has the start of each file as the first release wrote it.
var firstRelease = map[string]string{
	"run.json":       "{\n  \"version\": 1,\n  \"proxygate\": \"dev\",\n  \"steps\": [{\"name\": \"a\", \"log\": \"logs/01-a.log\"}]\n}\n",
	"scenario.yaml":  "# Saved by proxygate, with the proxy's password redacted.\nversion: 1\n",
	"flows.jsonl":    `{"time":"2026-12-25T10:49:30Z","route":"direct","target":"a.test:443"}` + "\n",
	"lookups.jsonl":  `{"time":"2026-12-25T10:49:30Z","name":"a.test","type":"A"}` + "\n",
	"settings.jsonl": `{"node":"n1","listening":[22]}` + "\n",
	"report.json":    "{\n  \"version\": 1,\n  \"scenario\": \"s\",\n  \"verdict\": \"fail\",\n  \"findings\": [{\"node\": \"n1\", \"unit\": \"a.service\"}]\n}\n",
	"junit.xml":      "<testsuites>\n  <testsuite>\n    <testcase name=\"the evidence is complete\" classname=\"s\">",
	"report.html":    "<!doctype html>\n<title>FAIL s · proxygate</title>",
	"flows.har":      `{"log":{"version":"1.2","creator":{"name":"proxygate","version":"dev"},"entries":[`,

	"logs/01-a.log":                     "old",
	"journals/n1_a.service.journal.txt": "old",
}

func TestAFolderOfTheFirstReleaseIsReused(t *testing.T) {
	users := map[string]string{
		"logs/2026-12-01-deploy.log": "mine", "logs/01-deploy.log": "mine", "journals/n1_b.service.journal.txt": "mine",
		"report.json.tmp": "mine", "ca.pem": "mine",
	}
	for _, edit := range []func(string) string{
		func(text string) string { return text },
		func(text string) string { return string(bom) + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		dir := t.TempDir()
		for name, text := range firstRelease {
			put(t, dir, map[string]string{name: edit(text)})
		}
		put(t, dir, users)
		w := create(t, dir, sample(""))
		log, _, err := w.Log("deploy")
		must(t, err, log.Close())
		expectRefusal(t, w.Journal("n1", "b.service", "new"), "n1_b.service")

		after := filesIn(t, dir)
		for name, text := range firstRelease {
			if after[name] == edit(text) {
				t.Errorf("the old %s is still there", name)
			}
		}
		for name, text := range users {
			if after[name] != text {
				t.Errorf("the user's %s is now %q", name, after[name])
			}
		}
	}
}

func TestAReportThatAppearsDuringARunIsKept(t *testing.T) {
	dir := t.TempDir()
	w := create(t, dir, sample(""))
	put(t, dir, map[string]string{JUnitFile: "mine"})
	must(t, w.Withdraw())
	expectRefusal(t, WriteReport(dir, JUnitFile, contents("new")), JUnitFile)
	if got := filesIn(t, dir)[JUnitFile]; got != "mine" {
		t.Errorf("the file is now %q", got)
	}
}

func TestARunAndARecordingKeepEachOtherOut(t *testing.T) {
	dir := t.TempDir()
	recording, err := Record(dir, nil)
	must(t, err)
	recording.Add(evidence.Flow{Target: "first"})
	_, err = Record(dir, nil)
	expectRefusal(t, err, dir)
	_, err = Create(dir, sample(""))
	expectRefusal(t, err, dir)
	must(t, recording.Close())
	if flows, _ := collect(Flows.Read(&Saved{Dir: dir})); len(flows) != 1 {
		t.Errorf("the recording has %v", flows)
	}

	w := create(t, dir, sample(""))
	_, err = Record(dir, nil)
	expectRefusal(t, err, dir)
	must(t, w.Close())
	_, err = Record(dir, nil)
	expectRefusal(t, err, filepath.Join(dir, Flows.Name))
}

func TestARecordingReplacesOnlyItsOwnCertificate(t *testing.T) {
	own, err := ca.New(ProxyCAName)
	must(t, err)
	other, err := ca.New("the company's CA")
	must(t, err)
	for text, replaced := range map[string]bool{string(own.PEM()): true, string(other.PEM()): false, string(own.PEM()) + string(other.PEM()): false} {
		dir := t.TempDir()
		put(t, dir, map[string]string{CAFile: text})
		recording, err := Record(dir, []byte("new"))
		if replaced {
			must(t, err, recording.Close())
		} else {
			expectRefusal(t, err, CAFile)
		}
		if (filesIn(t, dir)[CAFile] != text) != replaced {
			t.Errorf("replaced should be %v for\n%s", replaced, text)
		}
	}
}

func TestAFailedWriteLeavesTheOldFileAndNoOther(t *testing.T) {
	dir, old := t.TempDir(), map[string]string{"f": "old"}
	put(t, dir, old)
	err := replaceFile(filepath.Join(dir, "f"), func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<20))
		return io.ErrShortWrite
	})
	if diff := cmp.Diff(old, filesIn(t, dir)); !errors.Is(err, io.ErrShortWrite) || diff != "" {
		t.Errorf("error %v\n%s", err, diff)
	}
}

func TestEditsAtOnceAllArriveThroughALink(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(t.TempDir(), "link")
	must(t, os.WriteFile(target, nil, 0o600), os.Symlink(target, link))
	var edits sync.WaitGroup
	for i := range 4 {
		edits.Go(func() {
			if err := EditFile(link, func(old []byte) ([]byte, error) { return fmt.Append(old, i), nil }); err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	info, err := os.Stat(target)
	must(t, err)
	if info.Size() != 4 || info.Mode().Perm() != 0o600 {
		t.Errorf("the file has mode %v and holds %q", info.Mode(), filesIn(t, dir))
	}
}
