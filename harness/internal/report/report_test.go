package report

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestJUnitFollowsTheVerdict(t *testing.T) {
	cut, broken := cleanRun(), cleanRun()
	cut.run.Gaps = []string{"the observer died"}
	broken.run.Steps, broken.flows, broken.snapshots = broken.run.Steps[:1], broken.flows[:6], broken.snapshots[:4]
	broken.run.Steps[0].Outcome, broken.run.Steps[0].Failures = evidence.Failed, []evidence.Failure{{Node: "w1", Reason: "exit status 7"}}
	for want, s := range map[string]*sample{
		"pass: 3 tests, 0 failures, 0 errors, 0 skipped":         cleanRun(),
		"fail: 6 tests, 3 failures, 0 errors, 0 skipped":         faultyRun(),
		"fail: 3 tests, 1 failures, 0 errors, 1 skipped":         broken,
		"inconclusive: 3 tests, 0 failures, 1 errors, 0 skipped": cut,
	} {
		saved, r := s.judged(t)
		text := read(t, saved.Dir, rundir.JUnitFile)
		var suites junitSuites
		if err := xml.Unmarshal([]byte(text), &suites); err != nil {
			t.Fatal(err)
		}
		const format = "%s: %d tests, %d failures, %d errors, %d skipped"
		stated := fmt.Sprintf(format, r.Verdict, suites.Tests, suites.Failures, suites.Errors, suites.Suite.Skipped)
		counted := fmt.Sprintf(format, r.Verdict, strings.Count(text, "<testcase "), strings.Count(text, "<failure "), strings.Count(text, "<error "), strings.Count(text, "<skipped "))
		if stated != want || counted != want {
			t.Errorf("stated %q and counted %q, want %q:\n%s", stated, counted, want, text)
		}
	}
}

func TestFilesHoldHostileText(t *testing.T) {
	saved := hostileRun(t)
	if log, err := sarif.Open(filepath.Join(saved.Dir, rundir.SARIFFile)); err != nil || len(log.Runs[0].Results) != 1 {
		t.Errorf("report.sarif: %v, %+v", err, log)
	}
	var suites junitSuites
	if err := xml.Unmarshal([]byte(read(t, saved.Dir, rundir.JUnitFile)), &suites); err != nil || suites.Name != plain.Visible(hostile) {
		t.Errorf("junit.xml: %v, name %q", err, suites.Name)
	}
	var r evidence.Report
	if err := json.Unmarshal([]byte(read(t, saved.Dir, rundir.ReportFile)), &r); err != nil || r.Findings[0].Message != hostile {
		t.Errorf("report.json: %v, %+v", err, r)
	}
	if page := read(t, saved.Dir, rundir.HTMLFile); strings.Contains(page, "<img") || strings.Count(page, "</script>") != 2 || strings.Contains(page, `href="javascript`) {
		t.Errorf("report.html holds markup from the lab:\n%s", page)
	}
}

func TestWriteToSurvivesDamagedEvidence(t *testing.T) {
	saved, _ := cleanRun().judged(t)
	flows := filepath.Join(saved.Dir, rundir.Flows.Name)
	if err := os.WriteFile(flows, []byte("{cut\n"+read(t, flows)), 0o644); err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(t.TempDir(), "new")
	if err := WriteTo(dir, saved, evidence.Report{Verdict: evidence.Inconclusive}); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(read(t, dir, rundir.ReportFile), `"findings": []`) || !json.Valid([]byte(read(t, dir, rundir.HARFile))) {
		t.Error("report.json or flows.har is wrong")
	}
	if page := read(t, dir, rundir.HTMLFile); !strings.Contains(page, "12 flows") || strings.Contains(page, `href="./logs`) {
		t.Error("the page should show the readable flows, and not link to logs that are elsewhere")
	}
}

func TestAFailedWriteLeavesNoOldVerdict(t *testing.T) {
	saved, r := cleanRun().judged(t)
	// JSON cannot hold a NaN, so that report alone fails.
	r.Accepted = []evidence.Finding{{Flow: &evidence.Flow{Millis: math.NaN()}}}
	r.Verdict = evidence.Inconclusive
	if err := Write(saved, r); !strings.Contains(fmt.Sprint(err), "writing report.json") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(filepath.Join(saved.Dir, rundir.ReportFile)); err == nil {
		t.Error("the old pass is still there")
	}
	if !strings.Contains(read(t, saved.Dir, rundir.JUnitFile), "<error ") {
		t.Error("junit.xml was not written")
	}
}

func TestWrongRoutesAreThoseOfTheFindings(t *testing.T) {
	wrong := func(s *sample) []string {
		saved, r := s.judged(t)
		all, _ := readFlows(saved, r, newActivities())
		var out []string
		for r, n := range all {
			if r.wrong != "" {
				out = append(out, fmt.Sprintln(r.wrong, r.who, r.host, r.internal, n))
			}
		}
		slices.Sort(out)
		return out
	}
	bypass, viaProxy := "bypass downloads dl.example.test false 2\n", "internal-via-proxy runtime registry.corp.test true 1\n"
	off, unproxied := faultyRun(), faultyRun()
	off.scenario.Rules = map[string]scenario.Severity{"bypass": scenario.Off}
	// The same download is right in a step that has no proxy.
	unproxied.scenario.Rules = map[string]scenario.Severity{"stale-proxy": scenario.Off}
	unproxied.run.Steps[1].Proxy = scenario.NoProxy
	unproxied.flow("upgrade", "cp1", curl, evidence.Direct, "dl.example.test:443")
	want := [][]string{nil, {bypass, viaProxy}, {viaProxy}, {bypass, viaProxy}}
	if diff := cmp.Diff(want, [][]string{wrong(cleanRun()), wrong(faultyRun()), wrong(off), wrong(unproxied)}); diff != "" {
		t.Error(diff)
	}
}

func TestGridShowsALeakAtTheUpgrade(t *testing.T) {
	saved, r := faultyRun().judged(t)
	seen := newActivities()
	readFlows(saved, r, seen)
	readSettings(saved, seen)
	var got []string
	for _, row := range seen.grid(saved, r).Rows {
		for _, c := range row.Cells {
			text := phrase.Join(" ", row.Name, c.Step+":", c.Settings)
			for _, chip := range c.Chips {
				text += " [" + phrase.Join(" ", chip.Text, chip.Count) + "]"
			}
			got = append(got, text)
		}
	}
	want := []string{
		"control-plane deploy:", "control-plane upgrade: settings added [proxy-leak]",
		"downloads deploy: [bypass 2] [direct 2]", "downloads upgrade: [direct 2]",
		"runtime deploy: settings added [proxy 2]", "runtime upgrade: settings kept [internal-via-proxy 1] [proxy 2]",
		"packages deploy: [proxy 2]", "packages upgrade: [proxy 2]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPictureFoldsRightHostsFirst(t *testing.T) {
	all := routes{{who: "curl", host: "rare.test", wrong: "bypass"}: 1}
	for i := range 30 {
		all[route{who: "curl", host: fmt.Sprint("node", i), internal: true}] = 100
	}
	l := all.lanes()[0]
	first, last := l.Boxes[1], l.Boxes[len(l.Boxes)-1]
	if len(l.Boxes) != 1+maxBoxes || first.Name != "rare.test" || !first.Wrong || last.Name != "20 more hosts" || last.Wrong || l.Summary != "3,001 flows, 1 wrong" {
		t.Errorf("%+v", l)
	}
}

func TestFlowTableKeepsLateWrongFlows(t *testing.T) {
	table := newFlowTable(started)
	for range maxTableFlows + 5 {
		table.add(evidence.Flow{Target: "a.test:80"}, route{})
	}
	table.add(evidence.Flow{Target: "late.test:80"}, route{wrong: "bypass"})
	if table.kept != maxTableFlows+1 || table.total != maxTableFlows+6 || !slices.Contains(table.Strings, "late.test:80") {
		t.Errorf("kept %d of %d: %q", table.kept, table.total, table.Strings)
	}
	if want := table.kept * (len(table.Numbers) + len(table.Texts)); len(table.Cells) != want {
		t.Errorf("%d cells, want %d", len(table.Cells), want)
	}
}

// crowdedRun has n flows, each with a URL of its own. The last is a bypass.
func crowdedRun(n int) *sample {
	s := cleanRun()
	for i := len(s.flows); i < n-1; i++ {
		s.flow("upgrade", s.scenario.Nodes[i%2].Name, apt, evidence.Proxied, fmt.Sprintf("mirror%d.example.test:80", i%40))
		s.flows[i].Method, s.flows[i].URL = "GET", fmt.Sprintf("http://%s/pool/package-%d.deb", s.flows[i].Target, i)
	}
	s.flow("upgrade", "w1", curl, evidence.Direct, "last.example.test:443")
	return s
}

func BenchmarkWrite100000Flows(b *testing.B) {
	saved, r := crowdedRun(100_000).judged(b)
	for b.Loop() {
		if err := Write(saved, r); err != nil {
			b.Fatal(err)
		}
	}
}
