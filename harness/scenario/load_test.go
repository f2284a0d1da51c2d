package scenario

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

const (
	head    = "version: 1\nnodes: [{name: n1}]\n"
	minimal = head + "steps: [{name: s, run: x}]\n"
)

func mustParse(t *testing.T, text string) *Scenario {
	t.Helper()
	s, err := Parse([]byte(text), "s.yaml")
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return s
}

func example(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/example.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestLoad(t *testing.T) {
	got, err := Load("testdata/example.yaml")
	if err != nil {
		t.Fatal(err)
	}
	dir, _ := filepath.Abs("testdata")
	want := &Scenario{
		Version: 1, Name: "upgrade", Dir: dir,
		Nodes:    []Node{{Name: "cp1", Groups: []string{"control_plane"}}, {Name: "w1", Groups: []string{"workers"}}},
		Proxy:    Proxy{Auth: &Auth{User: "ci", Password: "p@ss"}},
		Internet: Internet{Direct: Refuse, Files: []File{{URL: "https://dl.example.test/tool", Text: "hello"}}},
		Internal: []string{"cluster.local", "10.233.0.0/18"},
		Steps: []Step{
			{Name: "deploy", Playbook: "cluster.yml", Vars: Vars{"http_proxy": "{{ lab_proxy_url }}"}},
			{Name: "smoke", Node: "cp1", Run: `curl -fsS -x "$LAB_PROXY_URL" https://dl.example.test/tool`, Expect: Expect{Settings: Unchanged}},
		},
		Components: []Component{
			{Name: "runtime", Match: Match{Unit: "containerd.service"}, Proxy: Required},
			{Name: "downloads", Match: Match{Exe: "curl"}, Proxy: Allowed},
			{Name: "control-plane", Match: Match{File: "/etc/kubernetes/manifests/*"}, Proxy: Forbidden},
		},
		Rules: map[string]Severity{"no-proxy-style": Off},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func TestHowAFileIsSavedDoesNotMatter(t *testing.T) {
	text := strings.Replace(example(t), "    run: curl", "    run: |\n      echo é\n      curl", 1)
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	want := mustParse(t, text)
	asJSON, _ := json.MarshalIndent(want, "", "\t")
	for name, variant := range map[string]string{
		"CRLF":           crlf,
		"BOM":            "\ufeff" + crlf,
		"BOM, comment":   "\ufeff# note\n" + text,
		"UTF-16LE":       inUTF16(crlf, binary.LittleEndian),
		"UTF-16BE":       inUTF16(text, binary.BigEndian),
		"unquoted off":   strings.Replace(text, `"off"`, "off", 1),
		"off as false":   strings.Replace(text, `"off"`, "false", 1),
		"no for false":   strings.Replace(text, "intercept: false", "intercept: No", 1),
		"markers":        "---\n" + text + "...\n---\n",
		"no last break":  strings.TrimSpace(text),
		"quoted version": strings.Replace(text, "version: 1", `version: "1"`, 1),
		"JSON":           string(asJSON),
	} {
		if diff := cmp.Diff(want, mustParse(t, variant)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestTextStaysAsWritten(t *testing.T) {
	for _, text := range []string{"0123", "1.10", "1e3", "0x1F", "off", "true", "12:30", "2024-01-02", "1_000", ".inf"} {
		s := mustParse(t, fmt.Sprintf(minimal+"proxy: {auth: {user: u, password: %s}}\ninternet: {files: [{url: http://a.test, text: %[1]s}]}", text))
		if s.Proxy.Auth.Password != text || s.Internet.Files[0].Text != text {
			t.Errorf("%s became %q and %q", text, s.Proxy.Auth.Password, s.Internet.Files[0].Text)
		}
	}
}

func TestShorthands(t *testing.T) {
	got := mustParse(t, head+`
x-play: &play {playbook: a.yml, timeout: 90, tags: "a, b,"}
x-more: &more {playbook: b.yml, limit: n1}
steps:
  - {name: first step, <<: *play}
  - {timeout: 1h 30m, <<: [*play, *more], name: second, tags: [c], skip_tags: d}
  - {name: third, copy: [{from: a, to: /a}], timeout: 0.5}
`).Steps
	want := []Step{
		{Name: "first step", Playbook: "a.yml", Timeout: 90 * time.Second, Tags: []string{"a", "b"}},
		{Name: "second", Playbook: "a.yml", Timeout: 90 * time.Minute, Tags: []string{"c"}, SkipTags: []string{"d"}, Limit: "n1"},
		{Name: "third", Copy: []Copy{{"a", "/a"}}, Timeout: 500 * time.Millisecond},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDefaultName(t *testing.T) {
	for file, want := range map[string]string{"a/x.red.yaml": "x.red", "b.YML": "b", "my run.yaml": "my run", "v1.2": "v1.2"} {
		if s, err := Parse([]byte(minimal), file); err != nil || s.Name != want {
			t.Errorf("%s: got %+v, %v; want name %q", file, s, err, want)
		}
	}
}

// The expected values are what PyYAML, which Ansible uses, makes of each text.
func TestVarsMeanWhatTheyDoToAnsible(t *testing.T) {
	for text, want := range map[string]string{
		"yes": "true", "Off": "false", "oFF": `"oFF"`, "y": `"y"`, `"yes"`: `"yes"`, "!!str 1": `"1"`,
		"0644": "420", "0o644": `"0o644"`, "089": `"089"`, "0x1F": "31", "0b11": "3", "-1_000": "-1000", "0": "0", "22:22": "1342", "80:80": `"80:80"`,
		"1.30": "1.3", "1.0": "1.0", "1.": "1.0", ".5": "0.5", "1e3": `"1e3"`, "1.0e+3": "1000.0", "1.0e+30": "1.0e+30", "1:30.5": "90.5", "1.2.3": `"1.2.3"`,
		"123456789012345678901234567890": "123456789012345678901234567890",
		"~":                              "null", "": "null", "2024-01-02": `"2024-01-02"`,
		"[on, {a: 1}, []]":  `[true,{"a":1},[]]`,
		"!unsafe '{{ x }}'": `{"__ansible_unsafe":"{{ x }}"}`,
	} {
		s := mustParse(t, minimal+"ansible:\n  vars:\n    v: "+text)
		if got, err := json.Marshal(s.Ansible.Vars["v"]); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestLoadChecksLocalFiles(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return path
	}
	write("site.yml", "")
	write("sub/x", "")
	for step, want := range map[string]string{
		"playbook: site.yml, project: .":               "",
		"copy: [{from: sub, to: /x}]":                  "",
		"playbook: site.yaml":                          `:4:29: steps[0].playbook: "site.yaml" does not exist: did you mean "site.yml"?`,
		"playbook: own.yml, plays: '[]'":               "",
		"playbook: site.yml, plays: '[]'":              "plays would replace it",
		"playbook: own.yml, plays: '[]', project: sub": "does not hold the playbook",
		"run: ls, plays: '[]'":                         "applies only to a step with a playbook",
		"playbook: sub":                                "is a folder",
		"playbook: site.yml, project: sub":             "does not hold the playbook",
		"copy: [{from: gone, to: /x}]":                 "paths start from the scenario's folder",
	} {
		_, err := Load(write("s.yaml", head+"internet: {mirror: not-yet}\nsteps: [{name: s, "+step+"}]"))
		if want == "" && err != nil || want != "" && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", step, err, want)
		}
	}
}

func TestOnlyASavedScenarioMayHaveNoSteps(t *testing.T) {
	saved, err := (&Scenario{Nodes: []Node{{Name: "a"}}}).YAML()
	if err != nil {
		t.Fatal(err)
	}
	mustParse(t, string(saved))
	path := filepath.Join(t.TempDir(), "s.yaml")
	if err := os.WriteFile(path, saved, 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); !strings.Contains(fmt.Sprint(err), "steps: needs at least one step") {
		t.Errorf("Load: got %v", err)
	}
}
