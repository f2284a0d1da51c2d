package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestStepSource(t *testing.T) {
	top := t.TempDir()
	file := filepath.Join(top, "ci", "gate.yaml")
	write(t, top+"/.git", "gitdir: elsewhere")
	write(t, file, "\ufeffversion: 1\r\nnodes: [{name: probe}]\r\nsteps:\r\n  - {name: deploy, run: 'true'}\r\n  - run: 'true'\r\n    name: probe\r\n")
	if got := StepSource(file, "probe"); got.RepositoryPath() != "ci/gate.yaml" || got.String() != "gate.yaml:5" {
		t.Errorf("got %+v", got)
	}
	for _, got := range []evidence.Source{StepSource(file, "added-in-go"), StepSource("", "probe")} {
		if got != (evidence.Source{}) {
			t.Errorf("a step that no file has gives %+v", got)
		}
	}
}

func TestExcerptOf(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		line int
		want string
	}{
		"three lines on each side": {"1\n2\n3\n4\n5\n6\n7\n8\n9\n", 5, "2|3|4|5|6|7|8"},
		"at the start, with CRLF":  {"\ufeffa: 1\r\nb: 2\r\n", 1, "a: 1|b: 2"},
		"past the end":             {"a: 1\n", 2, ""},
		"a secret of several lines that starts further up": {
			"api_token: |\n  one\n  two\n  three\n  four\nno_proxy: a\nport: 80\n", 6, "  REDACTED|  REDACTED|  REDACTED|no_proxy: a|port: 80",
		},
		"a list of secrets": {"passwords:\n- one\nno_proxy: a\n", 3, "passwords:|- REDACTED|no_proxy: a"},
		"a key's body":      {strings.Repeat("QUJD", 16) + "\nproxy=a\n", 2, "REDACTED|proxy=a"},
		"a task with no_log": {
			"- name: Log in\n  shell: |\n    login me sesame\n  register: out\n  when: true\n  no_log: true\n", 1,
			"- name: Log in|  shell: REDACTED|    REDACTED|  register: REDACTED",
		},
	} {
		dir := t.TempDir()
		write(t, dir+"/file", c.text)
		got, found := ExcerptOf(dir, evidence.Source{Location: evidence.Location{File: "file", Line: c.line}})
		if text := strings.Join(got.Lines, "|"); text != c.want || found != (c.want != "") || found && got.First != max(c.line-3, 1) {
			t.Errorf("%s: got %q from line %d, want %q", name, text, got.First, c.want)
		}
	}
}
