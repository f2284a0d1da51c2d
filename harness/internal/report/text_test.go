package report

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(read(t, path), got); diff != "" {
		t.Errorf("%s (go test -update rewrites it):\n%s", path, diff)
	}
}

func failedReport() evidence.Report {
	line := `Environment="HTTP_PROXY=http://proxy.lab.test:3128" "HTTPS_PROXY=http://proxy.lab.test:3128" "NO_PROXY=[` + strings.Repeat("'1', ", 40) + `]"`
	return evidence.Report{
		Version: 1, Scenario: "upgrade", Verdict: evidence.Fail, Reproduce: "proxygate run upgrade.yaml", Notes: []string{"kubeadm is a\nstand-in"},
		Findings: []evidence.Finding{{
			Rule: "bypass", Severity: scenario.Error, Message: "curl dialled dl.example.test:443 directly", Count: 2,
			Step: "deploy", Node: "cp1", Nodes: []string{"cp1", "w1"}, Component: "downloads", Actor: curl, Target: "dl.example.test:443",
			Flow:   &evidence.Flow{Route: evidence.Direct, Target: "dl.example.test:443", Address: "198.18.0.1:443"},
			Detail: "It had no_proxy,\nbut no https_proxy.\n", Hint: "Give the task the proxy.",
		}, {
			Rule: "no-proxy-malformed", Severity: scenario.Error, Message: "NO_PROXY is a list of characters", Count: 1,
			Step: "deploy", Steps: []string{"deploy", "upgrade"}, Node: "cp1", Actor: containerd,
			Place: evidence.Place{File: "/etc/systemd/system/containerd.service.d/proxy.conf", Line: 2, Text: line}, Mark: [2]int{strings.Index(line, "["), len(line) - 1},
		}, {
			Rule: "no-proxy-style", Severity: scenario.Warning, Message: "no_proxy has a space after a comma, 100%", Count: 1,
			Place: evidence.Place{File: "/etc/environment", Line: 1, Text: "\tno_proxy=内部, b"}, Mark: [2]int{17, 18},
		}},
	}
}

func terminal(r evidence.Report, o TerminalOptions) string {
	var out strings.Builder
	Terminal(&out, r, o)
	return out.String()
}

func TestTerminal(t *testing.T) {
	o := TerminalOptions{Dir: "out/upgrade"}
	plain := terminal(failedReport(), o)
	golden(t, "fail.txt", plain)
	golden(t, "pass.txt", terminal(evidence.Report{Scenario: "upgrade", Verdict: evidence.Pass, Reproduce: "unwanted"}, o))
	golden(t, "inconclusive.txt", terminal(evidence.Report{
		Scenario: "upgrade", Verdict: evidence.Inconclusive, Gaps: []string{"the observer on w1 died"}, Reproduce: "proxygate run upgrade.yaml",
	}, TerminalOptions{}))

	o.Color = true
	colored := terminal(failedReport(), o)
	if colored == plain || regexp.MustCompile(`\x1b\[[\d;]+m`).ReplaceAllString(colored, "") != plain {
		t.Errorf("colour should add colour and nothing else:\n%s", colored)
	}
}

func TestGitHub(t *testing.T) {
	var annotations, summary strings.Builder
	if err := Annotations(&annotations, failedReport()); err != nil {
		t.Fatal(err)
	}
	if err := Summary(&summary, failedReport()); err != nil {
		t.Fatal(err)
	}
	golden(t, "annotations.txt", annotations.String())
	golden(t, "summary.md", summary.String())
}

func TestFloodsAreCut(t *testing.T) {
	r := evidence.Report{Verdict: evidence.Fail}
	long := strings.Repeat(strings.Repeat("&", 2000)+"\n", 100)
	for range 1000 {
		r.Findings = append(r.Findings, evidence.Finding{Rule: "bypass", Severity: scenario.Error, Message: long, Detail: long + "the last line"})
	}
	var annotations, summary strings.Builder
	_, _ = Annotations(&annotations, r), Summary(&summary, r)
	text := terminal(r, TerminalOptions{})
	if n := strings.Count(text, "\n"); n > 300 || !strings.Contains(text, "Not shown: 980 bypass.") || !strings.Contains(text, "| the last line") {
		t.Errorf("the terminal got %d lines, ending in %s", n, tail(text, 200))
	}
	if n := strings.Count(annotations.String(), "\n"); n != maxAnnotations {
		t.Errorf("%d annotations", n)
	}
	if summary.Len() > 1<<20 {
		t.Errorf("the summary has %d bytes, and GitHub takes 1 MiB", summary.Len())
	}
}

func TestLabTextStaysText(t *testing.T) {
	var annotations, summary strings.Builder
	_, _ = Annotations(&annotations, hostileReport()), Summary(&summary, hostileReport())
	text := terminal(hostileReport(), TerminalOptions{Dir: hostile})
	for name, c := range map[string]struct{ text, never string }{
		"terminal":    {text, `(?m)^\s*::|##\[`},
		"annotations": {strings.TrimSuffix(annotations.String(), "\n"), `##\[|group\]%0A|\n[^:]|\n::error::`},
		"summary":     {regexp.MustCompile(`(?s)<pre>\n[^<]*\n</pre>|</?details>|<summary>[\w ,]+</summary>`).ReplaceAllString(summary.String(), ""), "<|[^\\\\]([`[|]|\\*a)"},
	} {
		if !strings.Contains(c.text, "onerror") {
			t.Errorf("%s: the text is lost", name)
		}
		if found := regexp.MustCompile(c.never + `|[\x00\x1b\r\x{202e}]`).FindString(c.text); found != "" {
			t.Errorf("%s holds %q:\n%s", name, found, c.text)
		}
	}
}

func TestExcerpt(t *testing.T) {
	long := strings.Repeat("x", 100)
	for _, c := range []struct {
		text string
		mark [2]int
		want string
	}{
		{"  a=b,,c\r\n", [2]int{5, 7}, "{a=b ,, c}"},
		{long + "BAD" + long, [2]int{100, 103}, "{…xxxxxx BAD xxx…}"},
		{long + "BAD", [2]int{100, 103}, "{…xxxxxxxxx BAD }"},
		{"a=" + long, [2]int{2, 102}, "{a= xxxxxxxxxx… }"},
		{long, [2]int{}, "{  xxxxxxxxxxxx…}"},
		{"aéb", [2]int{2, 99}, "{a éb }"},
		{"ab", [2]int{2, -1}, "{  ab}"},
	} {
		if got := fmt.Sprint(*excerptOf(c.text, c.mark, 12)); got != c.want {
			t.Errorf("%q %v: got %s, want %s", c.text, c.mark, got, c.want)
		}
	}
}

func FuzzExcerpt(f *testing.F) {
	f.Add(hostile, 3, 40)
	f.Add("内部\xff", -1, 4)
	f.Fuzz(func(t *testing.T, text string, start, end int) {
		d := describe(evidence.Finding{Place: evidence.Place{Text: text}, Mark: [2]int{start, end}, Detail: text}, brief)
		for _, line := range d.body(palette{}) {
			if !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) || strings.Contains(line, "##[") {
				t.Fatalf("unsafe line %q", line)
			}
		}
	})
}
