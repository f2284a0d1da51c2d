package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/proxygate/proxygate/harness/evidence"
)

const (
	goodRun, badRun = "testdata/v1/good", "testdata/v1/bad"
	savedBaseline   = "testdata/v1/baseline.yaml"
)

// expectExit runs a command, checks its status and that its output has each text, and returns its standard output.
func expectExit(t *testing.T, status int, args []string, texts ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	got := Run(args, nil, &stdout, &stderr)
	output := stdout.String() + stderr.String()
	if got != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(output, text) }) {
		t.Errorf("%q: status %d, want %d and %q in:\n%s", args, got, status, texts, output)
	}
	return stdout.String()
}

// editedRun copies a saved run, and replaces a text in one of its files.
func editedRun(t *testing.T, from, file, old, replacement string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "run")
	if err := os.CopyFS(dir, os.DirFS(from)); err != nil {
		t.Fatal(err)
	}
	text := savedText(t, dir, file)
	if !strings.Contains(text, old) {
		t.Fatalf("%s has no %q", file, old)
	}
	if err := os.WriteFile(filepath.Join(dir, file), []byte(strings.ReplaceAll(text, old, replacement)), 0o644); err != nil {
		t.Fatal(err)
	}
	return dir
}

func savedText(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestCheckReadsVersion1(t *testing.T) {
	out := t.TempDir()
	expectExit(t, exitPass, []string{"check", goodRun}, "PASS cluster")
	expectExit(t, exitFindings, []string{"check", "--out", out, badRun}, "FAIL cluster")
	var report evidence.Report
	if err := json.Unmarshal([]byte(savedText(t, out, "cluster", "report.json")), &report); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range report.Findings {
		got = append(got, fmt.Sprint(f.Rule, " ", f.Step, " ", f.Component, " ", f.Target, f.File, ":", f.Line))
	}
	want := []string{
		"bypass deploy downloads dl.example.test:443:0",
		"no-proxy-malformed deploy agent /etc/systemd/system/agent.service:2",
		"proxy-leak upgrade control-plane /etc/kubernetes/manifests/api.yaml:8",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if _, err := os.Stat(filepath.Join(badRun, "report.json")); err == nil {
		t.Error("check wrote into the saved run")
	}
}

func TestCheckStatus(t *testing.T) {
	policy := func(from, old, replacement string) string {
		return filepath.Join(editedRun(t, from, "scenario.yaml", old, replacement), "scenario.yaml")
	}
	flows := savedText(t, goodRun, "flows.jsonl")
	for _, row := range []struct {
		status int
		says   string
		args   []string
	}{
		{exitFindings, "PASS cluster", []string{"testdata/v1"}},
		{exitPass, "3 accepted", []string{"--baseline", savedBaseline, badRun}},
		{exitPass, "no longer applies: bypass", []string{"--baseline", savedBaseline, goodRun}},
		{exitFindings, "1 error", []string{"--only", "proxy-leak", badRun}},
		{exitPass, "other rules have 3 findings", []string{"--only", "stale-proxy,proxy-unused", badRun}},
		{exitFindings, "unexpected-proxy-user", []string{"--policy", policy(goodRun, "proxy: allowed", "proxy: forbidden"), goodRun}},
		{exitFindings, "setting-drift", []string{"--policy", policy(goodRun, "name: upgrade\n", "name: upgrade\n    expect: {settings: absent}\n"), goodRun}},
		{exitNoVerdict, "holds 1", []string{editedRun(t, goodRun, "flows.jsonl", flows[:strings.Index(flows, "\n")+1], "")}},
		{exitNoVerdict, "flows.jsonl:2", []string{editedRun(t, goodRun, "flows.jsonl", flows, flows[:len(flows)-9])}},
		{exitNoVerdict, "damaged", []string{editedRun(t, goodRun, "run.json", `"flows": 2,`, `"flows`)}},
		{exitUsage, "newer proxygate", []string{editedRun(t, goodRun, "run.json", `"version": 1`, `"version": 2`)}},
		{exitUsage, "no saved run", []string{t.TempDir()}},
		{exitUsage, `no rule "bypas"`, []string{"--only", "bypas", goodRun}},
		{exitUsage, `both named "cluster"`, []string{"--out", t.TempDir(), "testdata/v1"}},
		{exitUsage, "not a directory", []string{"--out", savedBaseline, goodRun}},
		{exitUsage, "gone.yaml", []string{"--baseline", "gone.yaml", goodRun}},
		{exitUsage, "usage: proxygate check DIR", nil},
	} {
		expectExit(t, row.status, append([]string{"check"}, row.args...), row.says)
	}
}

func TestDiffOfSavedRuns(t *testing.T) {
	want := `A: testdata/v1/good
B: testdata/v1/bad
Routes
  deploy: curl to dl.example.test:443: proxy -> direct
Settings
  deploy, upgrade: /etc/systemd/system/agent.service, on n1
    - no_proxy=localhost,n1,10.77.0.11,corp.test
    + no_proxy=localhost;n1;10.77.0.11;corp.test
  upgrade: /etc/kubernetes/manifests/api.yaml, on n1
    + [api] HTTPS_PROXY=http://proxy.lab.test:3128
`
	if diff := cmp.Diff(want, expectExit(t, exitPass, []string{"diff", goodRun, badRun})); diff != "" {
		t.Error(diff)
	}
	expectExit(t, exitFindings, []string{"diff", "--exit-code", goodRun, badRun})
	expectExit(t, exitPass, []string{"diff", "--exit-code", goodRun, editedRun(t, goodRun, "flows.jsonl", `"pid":`, `"pid":1`)}, "No route or setting differs")
	expectExit(t, exitPass, []string{"diff", goodRun, editedRun(t, goodRun, "run.json", "succeeded", "failed")}, "step deploy: succeeded -> failed")
	expectExit(t, exitPass, []string{"diff", goodRun, editedRun(t, goodRun, "flows.jsonl", "dl.example", `\u001b[2J`)}, `\x1b[2J.test:443: not seen -> proxy`)
	expectExit(t, exitNoVerdict, []string{"diff", goodRun, editedRun(t, goodRun, "run.json", `"flows": 2`, `"flows": 3`)}, "lost")
}

func TestLearntComponentsPassTheirRun(t *testing.T) {
	learnt := expectExit(t, exitPass, []string{"learn", goodRun},
		`{name: "agent", match: {unit: "agent.service"}, proxy: required}`, `match: {exe: "curl"}, proxy: allowed}`)
	text := savedText(t, goodRun, "scenario.yaml")
	expectExit(t, exitPass, []string{"check", editedRun(t, goodRun, "scenario.yaml", text[strings.Index(text, "components:"):], learnt)}, "no findings")

	expectExit(t, exitPass, []string{"learn", badRun}, "FAULT: bypassed the proxy for dl.example.test:443")
	idle := editedRun(t, goodRun, "flows.jsonl", `"unit":"agent.service",`, "")
	expectExit(t, exitPass, []string{"learn", goodRun, idle}, `{unit: "agent.service"}, proxy: allowed}`)
	if hosts := expectExit(t, exitPass, []string{"learn", "--hosts", "testdata/v1"}); hosts != "dl.example.test:443\n" {
		t.Errorf("the hosts are %q", hosts)
	}
}

func TestBaselineCommand(t *testing.T) {
	file := filepath.Join(t.TempDir(), "ci", "known.yaml")
	write := []string{"baseline", "--reason", "known; see the tracker", "--out", file, badRun}
	expectExit(t, exitPass, write, "3 added")
	expectExit(t, exitPass, write, "0 added, 3 in all")
	if diff := cmp.Diff(savedText(t, savedBaseline), savedText(t, file)); diff != "" {
		t.Error(diff)
	}
	expectExit(t, exitFindings, []string{"check", "--baseline", file, editedRun(t, badRun, "flows.jsonl", "dl.example", "new.example")}, "1 error")

	expectExit(t, exitPass, []string{"baseline", editedRun(t, badRun, "run.json", `"flows": 2`, `"flows": 3`)}, "lacks evidence")

	blank := filepath.Join(t.TempDir(), "blank.yaml")
	expectExit(t, exitPass, []string{"baseline", "--out", blank, badRun}, "fill in")
	expectExit(t, exitUsage, []string{"check", "--baseline", blank, badRun}, "blank.yaml:4: the entry needs a reason")
}

func TestFlowsShowsARecording(t *testing.T) {
	dir := t.TempDir()
	expectExit(t, exitUsage, []string{"flows", dir}, "no saved run")
	if err := os.WriteFile(filepath.Join(dir, "flows.jsonl"), []byte(savedText(t, goodRun, "flows.jsonl")), 0o644); err != nil {
		t.Fatal(err)
	}
	expectExit(t, exitPass, []string{"flows", dir}, "dl.example.test:443")
}
