package report

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rundir"
)

func sourceAt(kind evidence.SourceKind, file string, line int, name string) evidence.Source {
	return evidence.Source{Kind: kind, Location: evidence.Location{File: file, Line: line}, Name: name, Project: "deploy"}
}

// tracedReport is failedReport for a project in the repository's folder deploy, with sources, coverage and a base.
func tracedReport() evidence.Report {
	r := failedReport()
	r.Findings[0].Source = []evidence.Source{
		sourceAt(evidence.TaskSource, "roles/download/tasks/main.yml", 6, "Fetch the tool"), sourceAt(evidence.PlaySource, "site.yml", 3, "Install"),
	}
	r.Findings[1].Source = []evidence.Source{
		sourceAt(evidence.TemplateSource, "../../common/proxy.conf.j2", 2, ""), sourceAt(evidence.VariableSource, "vars/a b,c#1.yml", 9, "no_proxy"),
	}
	for i := range r.Findings {
		r.Findings[i].Identity.Rule = r.Findings[i].Rule
	}
	r.Coverage = &evidence.Coverage{Sites: 58, Reached: 51, Unread: []string{"roles/old/tasks/main.yml"}}
	for i := range 7 {
		r.Coverage.Unreached = append(r.Coverage.Unreached, evidence.Site{
			Source: sourceAt(evidence.TaskSource, "roles/repo/tasks/main.yml", 10+i, fmt.Sprint("Add key ", i)),
			Why:    "its condition was false", Advice: "Set use_repo to true.",
		})
	}
	other := func(host string) []evidence.Finding {
		return []evidence.Finding{{Rule: "bypass", Severity: "error", Message: "wget dialled " + host + " directly", Source: r.Findings[0].Source[:1]}}
	}
	r.Base = &evidence.Comparison{Rev: "main", Commit: strings.Repeat("ab", 20), Old: other("old.example.test:80"), Fixed: other("fixed.example.test:80")}
	return r
}

func TestSourcesCoverageAndBaseInText(t *testing.T) {
	var annotations, summary strings.Builder
	_, _ = Annotations(&annotations, tracedReport()), Summary(&summary, tracedReport())
	golden(t, "traced.txt", terminal(tracedReport(), TerminalOptions{}))
	golden(t, "traced-annotations.txt", annotations.String())
	golden(t, "traced-summary.md", summary.String())
}

func TestVerdictLine(t *testing.T) {
	for want, r := range map[string]evidence.Report{
		"PASS s: no findings\n":                                  {},
		"PASS s: no findings; reached 0 of 0 proxy sites\n":      {Coverage: &evidence.Coverage{}},
		"PASS s: no findings; reached 999 of 1200 proxy sites\n": {Coverage: &evidence.Coverage{Sites: 1200, Reached: 999}},
		"PASS s: no new findings\n":                              {Base: &evidence.Comparison{}},

		"note: coverage is unknown: no parser\nPASS s: no findings; coverage is unknown\n": {CoverageUnknown: "no parser"},
	} {
		r.Scenario, r.Verdict = "s", evidence.Pass
		if got := terminal(r, TerminalOptions{}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestASourceCannotCommandTheRunner(t *testing.T) {
	r := evidence.Report{Findings: []evidence.Finding{{Message: "::1 is wrong", Source: []evidence.Source{sourceAt("task", "::error x", 1, "")}}}}
	if got := terminal(r, TerminalOptions{}); strings.HasPrefix(got, "::") {
		t.Errorf("got %q", got)
	}
}

func TestJUnitNamesSourcesAndSkipsOldFindings(t *testing.T) {
	saved, _ := cleanRun().judged(t)
	var out bytes.Buffer
	var suites junitSuites
	if err := writeJUnit(&out, saved, tracedReport()); err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal(out.Bytes(), &suites); err != nil {
		t.Fatal(err)
	}
	bypass, old := suites.Suite.Cases[1], suites.Suite.Cases[4]
	if bypass.File != "deploy/roles/download/tasks/main.yml" || bypass.Line != 6 || strings.Contains(bypass.Name, "main.yml") ||
		!strings.HasPrefix(bypass.Failure.Message, "roles/download/tasks/main.yml:6: curl") {
		t.Errorf("the bypass is %+v, %+v", bypass, bypass.Failure)
	}
	if old.Skipped == nil || !strings.Contains(old.Name, "old.example.test") || suites.Failures != 2 {
		t.Errorf("the old finding is %+v, and there are %d failures", old, suites.Failures)
	}
	if text := suites.Suite.Output; !strings.Contains(text, "reached 51 of 58 proxy sites") || strings.Count(text, "its condition was false") != 7 {
		t.Errorf("the suite's output is\n%s", text)
	}
}

// tracedRun has the reports of tracedReport, with lines saved around the first source.
func tracedRun(t testing.TB) *rundir.Saved {
	t.Helper()
	s, r := faultyRun(), tracedReport()
	s.excerpts = []evidence.Excerpt{{Source: r.Findings[0].Source[0], First: 4, Lines: []string{
		"    mode: \"0755\"", "", "- name: Fetch the tool", "  ansible.builtin.shell: curl -fsS {{ tool_url }} >/tmp/tool", "  changed_when: false",
	}}}
	saved, _ := s.judged(t)
	if err := Write(saved, r); err != nil {
		t.Fatal(err)
	}
	return saved
}

func TestPageShowsTheLinesAroundASourceAndEveryUnreachedSite(t *testing.T) {
	page := read(t, tracedRun(t).Dir, rundir.HTMLFile)
	for text, want := range map[string]int{
		// The new finding and the old one. The fixed one has the same line, but of the base.
		`<span class="marked" data-line="6">- name: Fetch the tool`: 2,
		"{{ tool_url }} &gt;/tmp/tool":                              2,
		"<td>its condition was false</td>":                          7,
		"reached 51 of 58 proxy sites":                              1,
		"the merge base with main (abababababab) (1)":               2,
		"roles/old/tasks/main.yml":                                  1,
	} {
		if got := strings.Count(page, text); got != want {
			t.Errorf("the page has %q %d times, want %d", text, got, want)
		}
	}
}

// sarifOf writes a report as SARIF, and checks that against the 2.1.0 schema, which the library carries.
func sarifOf(t *testing.T, r evidence.Report) *sarif.Run {
	t.Helper()
	var out bytes.Buffer
	if err := writeSARIF(&out, r); err != nil {
		t.Fatal(err)
	}
	log, err := sarif.FromBytes(out.Bytes())
	if err == nil {
		err = log.Validate()
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	return log.Runs[0]
}

func TestSARIFPutsEachFindingAtItsSource(t *testing.T) {
	run := sarifOf(t, tracedReport())
	var got []string
	for _, result := range run.Results {
		text := fmt.Sprint(result.Level, " ", *run.Tool.Driver.Rules[result.RuleIndex].ID)
		for _, location := range slices.Concat(result.Locations, result.RelatedLocations) {
			text += " " + *location.PhysicalLocation.ArtifactLocation.URI
			if region := location.PhysicalLocation.Region; region != nil {
				text += fmt.Sprint(":", *region.StartLine)
			}
		}
		got = append(got, text)
	}
	if diff := cmp.Diff([]string{
		"error bypass deploy/roles/download/tasks/main.yml:6 deploy/site.yml:3",
		"error no-proxy-malformed deploy/vars/a%20b,c%231.yml:9",
		"warning no-proxy-style scenario.yaml",
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestSARIFFingerprintsOutliveLinesNodesAndWording(t *testing.T) {
	fingerprints := func(r evidence.Report) (all []string) {
		for _, result := range sarifOf(t, r).Results {
			all = append(all, result.PartialFingerprints[fingerprintName])
		}
		return all
	}
	_, r := faultyRun().judged(t)
	before := fingerprints(r)
	for i := range r.Findings {
		f := &r.Findings[i]
		f.Line, f.Node, f.Message, f.Source = f.Line+1, "other", "reworded", []evidence.Source{sourceAt("task", "moved.yml", 40, "")}
	}
	if after := fingerprints(r); !slices.Equal(before, after) || len(slices.Compact(slices.Sorted(slices.Values(after)))) != 3 {
		t.Errorf("the fingerprints were %q, and are %q", before, after)
	}
}

func TestSARIFTellsMissingEvidenceFromAPass(t *testing.T) {
	passed := sarifOf(t, evidence.Report{Verdict: evidence.Pass})
	cut := sarifOf(t, evidence.Report{Verdict: evidence.Inconclusive, Gaps: []string{"the observer died"}})
	if passed.Results == nil || !*passed.Invocations[0].ExecutionSuccessful {
		t.Errorf("the pass has %+v", passed.Invocations[0])
	}
	if i := cut.Invocations[0]; *i.ExecutionSuccessful || *i.ToolExecutionNotifications[0].Message.Text != "the observer died" {
		t.Errorf("the run with a gap has %+v", i)
	}
}

func TestSARIFKeepsTextAsText(t *testing.T) {
	r := hostileReport()
	r.Findings[0].Hint = "Set {0} to {{ x }}."
	text := *sarifOf(t, r).Results[0].Message.Text
	if strings.Contains(text, "](") || strings.ContainsAny(text, "\x00\x1b\r") || !strings.Contains(text, "Set {{0}} to {{{{ x }}}}.") {
		t.Errorf("the message is %q", text)
	}
}
