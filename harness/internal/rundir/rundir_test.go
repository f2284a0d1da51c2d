package rundir

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

func sample(password string) *scenario.Scenario {
	sc := &scenario.Scenario{
		Version: 1, Name: "sample",
		Nodes:    []scenario.Node{{Name: "n1"}},
		Internal: []string{"corp.test", "10.233.0.0/18"},
		Internet: scenario.Internet{Files: []scenario.File{{URL: "http://dl.example.test/a", Path: "gone.bin"}}},
		Steps: []scenario.Step{
			{Name: "deploy", Playbook: "gone.yml", Vars: scenario.Vars{"deep": []any{map[string]any{"k": password}}}},
			{Name: "smoke", Run: "echo " + password},
		},
		Rules: map[string]scenario.Severity{"proxy-leak": scenario.Off},
	}
	if password != "" {
		sc.Proxy.Auth = &scenario.Auth{User: "ci", Password: password}
	}
	return sc
}

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func create(t testing.TB, dir string, sc *scenario.Scenario) *Writer {
	t.Helper()
	w, err := Create(dir, sc)
	must(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func open(t testing.TB, dir string) *Saved {
	t.Helper()
	saved, err := Open(dir)
	must(t, err)
	return saved
}

func collect[T any](seq iter.Seq2[T, error]) (values []T, errs []string) {
	for value, err := range seq {
		if err != nil {
			errs = append(errs, err.Error())
		} else {
			values = append(values, value)
		}
	}
	return values, errs
}

func TestConcurrentWritesAllArrive(t *testing.T) {
	dir := t.TempDir()
	w := create(t, dir, sample(""))
	var writers sync.WaitGroup
	for node := range 4 {
		writers.Go(func() {
			for pid := 1; pid <= 3000; pid++ {
				if err := w.Flow(evidence.Flow{Node: fmt.Sprint(node), Actor: evidence.Actor{PID: pid}}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	must(t, w.Snapshot(evidence.Snapshot{Node: "n1"}), w.Save(evidence.Run{Complete: true}))

	saved := open(t, dir)
	flows, errs := collect(saved.Flows())
	if len(flows) != 12000 || saved.Run.Flows != 12000 || saved.Run.Snapshots != 1 || errs != nil {
		t.Fatalf("read %d flows, errors %v, run %+v", len(flows), errs, saved.Run)
	}
	last := map[string]int{}
	for _, flow := range flows {
		if last[flow.Node]++; flow.PID != last[flow.Node] {
			t.Fatalf("flow %d of writer %s is out of order", flow.PID, flow.Node)
		}
	}
}

func TestAFreshFolderIsAnUnfinishedRun(t *testing.T) {
	dir := t.TempDir()
	create(t, dir, sample(""))
	if open(t, dir).Run.Complete {
		t.Error("a run that was never saved is complete")
	}
}

func TestThePasswordIsInNoFile(t *testing.T) {
	const password = `p@ss "w0rd"/<x>`
	proxy := (&url.URL{Scheme: "http", User: url.UserPassword("ci", password), Host: "proxy.lab.test:3128"}).String()
	basic := base64.StdEncoding.EncodeToString([]byte("ci:" + password))
	all := password + " " + proxy + " Basic " + basic

	dir, sc := t.TempDir(), sample(password)
	w := create(t, dir, sc)
	log, _, err := w.Log("deploy")
	must(t, err)
	for i := range len(all) {
		_, err := io.WriteString(log, all[i:i+1])
		must(t, err)
	}
	snapshot := evidence.Snapshot{Holders: []evidence.Holder{{Settings: []evidence.Setting{{Value: proxy, Place: evidence.Place{Text: all}}}}}}
	must(t, log.Close(), w.Journal("n1", "a.service", all), w.Lookup(evidence.Lookup{Name: all}), w.Snapshot(snapshot),
		w.Flow(evidence.Flow{URL: all, Target: all, Detail: all, Method: all, Actor: evidence.Actor{Task: all}}),
		Tasks.Add(w, evidence.Task{Name: all, Play: all}), Analyses.Add(w, evidence.Analysis{Error: all}),
		w.Save(evidence.Run{Command: all, Steps: []evidence.Step{{Failures: []evidence.Failure{{Output: all}}}}}))

	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if text := string(data); strings.Contains(text, "w0rd") || strings.Contains(text, basic) || !strings.Contains(text, "REDACTED") {
			t.Errorf("%s is not redacted:\n%s", path, data)
		}
		return err
	}))
	if diff := cmp.Diff(sample(password), sc); diff != "" || snapshot.Holders[0].Settings[0].Value != proxy {
		t.Errorf("the caller's values were changed:\n%s", diff)
	}
}

func TestAShortPasswordDamagesNothingThatRulesRead(t *testing.T) {
	for _, password := range []string{"proxy", "test", "1", "3128", "http", "e", "deploy", "off", "."} {
		dir := t.TempDir()
		w := create(t, dir, sample(password))
		flow := evidence.Flow{Route: evidence.Proxied, Target: "a.corp.test:3128", Step: "deploy", Node: "n1", Proxy: "second"}
		settings := func(password string) []evidence.Setting {
			return []evidence.Setting{{Name: "http_proxy", Meaning: evidence.HTTPProxy, Value: "http://ci:" + password + "@proxy.lab.test:3128"}}
		}
		must(t, w.Flow(flow), w.Snapshot(evidence.Snapshot{Holders: []evidence.Holder{{Settings: settings(password)}}}), w.Save(evidence.Run{}))

		saved := open(t, dir)
		flows, _ := collect(saved.Flows())
		snapshots, _ := collect(saved.Snapshots())
		diff := cmp.Diff([]evidence.Flow{flow}, flows) + cmp.Diff(settings("REDACTED"), snapshots[0].Holders[0].Settings) +
			cmp.Diff(sample("").Rules, saved.Scenario.Rules) + cmp.Diff(sample("").Internal, saved.Scenario.Internal)
		if diff != "" || saved.Scenario.Proxy.Auth.Password != "REDACTED" {
			t.Errorf("password %q: %s", password, diff)
		}
	}
}

func TestCreateReplacesARunAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	w := create(t, dir, sample(""))
	log, rel, err := w.Log("../a b")
	must(t, err, log.Close(), w.Flow(evidence.Flow{}), w.Journal("n1", "a.service", "x"), w.Save(evidence.Run{Steps: []evidence.Step{{Log: rel}}}), w.Close())
	if rel != "logs/01-.._a_b.log" {
		t.Errorf("the log is %s", rel)
	}
	for _, name := range []string{"notes.txt", "logs/mine.log", ReportFile} {
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
	}
	create(t, dir, sample(""))
	for name, kept := range map[string]bool{
		"notes.txt": true, "logs/mine.log": true, ReportFile: false, rel: false, "journals/n1_a.service.journal.txt": false,
	} {
		if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != kept {
			t.Errorf("%s: kept should be %v: %v", name, kept, err)
		}
	}
	if flows, _ := collect(open(t, dir).Flows()); len(flows) != 0 {
		t.Errorf("old flows remain: %v", flows)
	}
}

func TestAFolderHasOneWriterAtATime(t *testing.T) {
	dir := t.TempDir()
	w := create(t, dir, sample(""))
	must(t, w.Flow(evidence.Flow{Target: "first"}), w.Save(evidence.Run{}))
	for _, second := range []func(string, *scenario.Scenario) (*Writer, error){Create, Append} {
		if _, err := second(dir, sample("")); !errors.Is(err, ErrRefused) {
			t.Errorf("a second writer got %v", err)
		}
	}
	if flows, _ := collect(open(t, dir).Flows()); len(flows) != 1 {
		t.Errorf("the first writer's flows are %v", flows)
	}
	must(t, w.Close())
	create(t, dir, sample(""))
}

func TestCreateSparesAUsersScenario(t *testing.T) {
	path := filepath.Join(t.TempDir(), ScenarioFile)
	must(t, os.WriteFile(path, []byte("version: 1\n"), 0o644))
	_, err := Create(filepath.Dir(path), sample(""))
	if data, _ := os.ReadFile(path); err == nil || string(data) != "version: 1\n" {
		t.Errorf("error %v, file %q", err, data)
	}
}

func TestALogIsCutAtItsLimit(t *testing.T) {
	dir := t.TempDir()
	w := create(t, dir, sample(""))
	w.logLimit = 6
	log, rel, err := w.Log("deploy")
	must(t, err)
	for range 5 {
		_, err := io.WriteString(log, "abcd")
		must(t, err)
	}
	must(t, log.Close())
	if data, _ := os.ReadFile(filepath.Join(dir, rel)); string(data) != "abcdab\n[proxygate: the log is cut here, at its limit of 6 bytes]\n" {
		t.Errorf("the log is %q", data)
	}
}

func TestARerunForgetsOnlyItsStep(t *testing.T) {
	dir := t.TempDir()
	w := create(t, dir, sample(""))
	for _, step := range []string{"deploy", "smoke"} {
		must(t, w.Flow(evidence.Flow{Step: step, Target: "old"}), w.Snapshot(evidence.Snapshot{Step: step}))
	}
	must(t, w.Close())
	w, err := Append(dir, sample(""))
	must(t, err)
	must(t, w.Forget("smoke"), w.Flow(evidence.Flow{Step: "smoke", Target: "new"}), w.Save(evidence.Run{}), w.Close())

	saved := open(t, dir)
	flows, _ := collect(saved.Flows())
	want := []evidence.Flow{{Step: "deploy", Target: "old"}, {Step: "smoke", Target: "new"}}
	if diff := cmp.Diff(want, flows); diff != "" || saved.Run.Flows != 2 || saved.Run.Snapshots != 1 {
		t.Errorf("run %+v\n%s", saved.Run, diff)
	}
}

func TestLostEvidenceLeavesAGap(t *testing.T) {
	dir := t.TempDir()
	w := create(t, dir, sample(""))
	must(t, w.lines[Flows.Name].file.Close(), w.Flow(evidence.Flow{}))
	err := w.Save(evidence.Run{Complete: true})
	if run := open(t, dir).Run; err == nil || run.Complete || len(run.Gaps) != 1 || w.Flow(evidence.Flow{}) == nil {
		t.Errorf("error %v, run %+v", err, run)
	}
}

func TestABadLineIsNamedAndTheRestFollow(t *testing.T) {
	saved := &Saved{Dir: t.TempDir()}
	if _, errs := collect(saved.Flows()); len(errs) != 1 {
		t.Errorf("a missing file gave %v", errs)
	}
	good := `{"route":"direct"}` + "\r\n"
	text := string(bom) + strings.Repeat(good, 20000) + "junk\n" + good + `{"route":"di`
	must(t, os.WriteFile(filepath.Join(saved.Dir, Flows.Name), []byte(text), 0o644))
	flows, errs := collect(saved.Flows())
	if len(flows) != 20001 || len(errs) != 2 || !strings.HasPrefix(errs[0], "flows.jsonl:20001: ") || !strings.HasPrefix(errs[1], "flows.jsonl:20003: ") {
		t.Errorf("%d flows, errors %q", len(flows), errs)
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	for run, want := range map[string]string{
		`{"version": 2, "flows": "many"}`: "use a newer proxygate",
		`{"name": "other"}`:               "no format version",
		`{"version": 1`:                   "damaged",
		`{"version": 1}`:                  ScenarioFile,
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, RunFile), []byte(run), 0o644))
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", run, err, want)
		}
	}
}

func TestOpenAllPassesOverNoRun(t *testing.T) {
	out := t.TempDir()
	if _, err := OpenAll(out); !errors.Is(err, ErrNoRun) {
		t.Errorf("an empty folder gave %v", err)
	}
	create(t, filepath.Join(out, "a"), sample(""))
	create(t, filepath.Join(out, "b"), sample(""))
	if runs, err := OpenAll(out); len(runs) != 2 {
		t.Errorf("got %d runs, %v", len(runs), err)
	}
	must(t, os.Remove(filepath.Join(out, "b", RunFile)))
	if _, err := OpenAll(out); !errors.Is(err, ErrDamaged) {
		t.Errorf("a run without its %s gave %v", RunFile, err)
	}
}

func TestEveryFieldComesBack(t *testing.T) {
	var fill func(v reflect.Value)
	fill = func(v reflect.Value) {
		switch value := v.Addr().Interface().(type) {
		case *time.Time:
			*value = time.Unix(1e9, 5).UTC()
			return
		case *bool:
			*value = true
		case *float64:
			*value = 1.5
		}
		switch v.Kind() {
		case reflect.String:
			v.SetString("é\t\"<\x00\\")
		case reflect.Int, reflect.Int64:
			v.SetInt(7)
		case reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0))
		case reflect.Struct:
			for _, field := range v.Fields() {
				fill(field)
			}
		}
	}
	var flow evidence.Flow
	var snapshot evidence.Snapshot
	fill(reflect.ValueOf(&flow).Elem())
	fill(reflect.ValueOf(&snapshot).Elem())
	// No listener at all is not the same as not knowing.
	written := []evidence.Snapshot{snapshot, {Listening: []int{}}, {}}

	dir := t.TempDir()
	w := create(t, dir, sample(""))
	must(t, w.Flow(flow), w.Snapshot(written[0]), w.Snapshot(written[1]), w.Snapshot(written[2]), w.Close())
	flows, _ := collect(open(t, dir).Flows())
	snapshots, _ := collect(open(t, dir).Snapshots())
	if diff := cmp.Diff([]evidence.Flow{flow}, flows) + cmp.Diff(written, snapshots); diff != "" {
		t.Error(diff)
	}
}

func FuzzDecodeBatch(f *testing.F) {
	f.Add([]byte(`{"route":"proxy","pid":1}` + "\n\n{\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		want := 0
		for line := range strings.Lines(string(data)) {
			if strings.TrimSpace(line) != "" {
				want++
			}
		}
		if got := len(decodeBatch[evidence.Flow](nil, "f", 2, data)); got != want {
			t.Errorf("%d lines gave %d results", want, got)
		}
	})
}

func TestTheSavedScenarioStaysValid(t *testing.T) {
	dir, sc := t.TempDir(), sample("")
	sc.Ansible.Vars = scenario.Vars{"pull_secret": "my-app-v2"}
	sc.Internet.Images = []scenario.Image{{Name: "registry.example.test/my-app-v2:1"}}
	sc.Internet.Files = []scenario.File{{URL: "http://a.test/f?token=first1", Text: "a"}, {URL: "http://a.test/f?token=other2", Text: "b"}}
	must(t, sc.Validate())
	create(t, dir, sc)
	want := scenario.Internet{Images: sc.Internet.Images, Files: []scenario.File{{URL: "http://a.test/f?token=REDACTED", Text: "a"}}}
	if diff := cmp.Diff(want, open(t, dir).Scenario.Internet); diff != "" {
		t.Error(diff)
	}
}

func TestALineOfAFileIsMaskedByWhatStandsAboveIt(t *testing.T) {
	dir, secrets := t.TempDir(), SecretsOf(sample(""))
	put(t, dir, map[string]string{"pod.yml": "kind: Pod\n---\nenv:\n- name: DB_PASSWORD\n  value: Zq7one\nprivate_key: |\n  Zq7two\n  Zq7three\n"})
	secrets.AddFile(filepath.Join(dir, "pod.yml"))
	if got := secrets.String("  value: Zq7one\n  Zq7three\nkind: Pod"); got != "  value: REDACTED\n  REDACTED\nkind: Pod" {
		t.Errorf("got %q", got)
	}
}
