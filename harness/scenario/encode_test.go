package scenario

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// The same cases every time, unless the command line gives another seed.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestYAMLIsReadable(t *testing.T) {
	s := Scenario{
		Nodes: []Node{{Name: "a", Groups: []string{"web"}}},
		Steps: []Step{
			{Name: "one", Run: "true\nfalse\n", Timeout: time.Hour},
			{Name: "two", Playbook: "p.yml", Vars: Vars{"list": []string{"no"}, "big": 1e21}},
		},
		Rules: map[string]Severity{"bypass": Off},
	}
	const want = `version: 1
nodes:
  - name: a
    groups: [web]
steps:
  - name: one
    run: |
      true
      false
    timeout: 1h
  - name: two
    playbook: p.yml
    vars:
      big: 1.0e+21
      list: ["no"]
rules: {bypass: "off"}
`
	if got, err := s.YAML(); err != nil || string(got) != want {
		t.Errorf("got %v:\n%s", err, got)
	}
}

var awkwardText = rapid.OneOf(rapid.String(), rapid.Custom(func(t *rapid.T) string {
	pieces := rapid.SampledFrom([]string{
		"a", " ", "\n", "\n", "\t", "\r", "\u0085", "\u2028", "\ufeff", "#", ": ", ":", "- ", "?", "---", "...", "'", `"`, `\`, "{{", "]", ",", "&", "*", "!", "|", "%",
		"<<", "=", "~", "null", "off", "y", "0", "1", ".", "e3", "0x", "2024-01-02", "é", "😀", strings.Repeat("word ", 30),
	})
	return strings.Join(rapid.SliceOfN(pieces, 0, 5).Draw(t, "pieces"), "")
}))

func variables(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		awkwardText.AsAny(), rapid.Bool().AsAny(), rapid.Int().AsAny(), rapid.Just[any](nil),
		rapid.SampledFrom([]json.Number{"1.0", "-0.25", "1.5e+300", "99999999999999999999"}).AsAny(),
	}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(variables(depth-1), 0, 3).AsAny(), rapid.MapOfN(awkwardText, variables(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func TestYAMLRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := &Scenario{
			Version: 1, Name: "s", Dir: ".",
			Description: awkwardText.Draw(t, "description"),
			Notes:       rapid.SliceOfN(awkwardText, 1, 8).Draw(t, "notes"),
			Nodes:       []Node{{Name: "no", LoginProxy: &LoginProxy{}}},
			Ansible:     Ansible{Env: map[string]string{"A": awkwardText.Draw(t, "env")}},
			Internet:    Internet{Files: []File{{URL: "http://a.test/", Text: string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))}}},
			Steps: []Step{{
				Name: "0123", Playbook: "p.yml", Tags: []string{"a,b"},
				Vars:    rapid.MapOfN(awkwardText, variables(2), 1, 8).Draw(t, "vars"),
				Timeout: time.Duration(rapid.Int64Min(0).Draw(t, "timeout")),
			}},
		}
		data, err := want.YAML()
		if err != nil {
			t.Fatal(err)
		}
		got, err := Parse(data, "s.yaml")
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%v\n%s\n%s", err, diff, data)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(example(f)))
	for _, c := range faultCases {
		f.Add(fmt.Appendf(nil, c.text, c.broken))
		f.Add(fmt.Appendf(nil, c.text, c.fixed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse(data, "s.yaml")
		if err != nil {
			if !strings.HasPrefix(err.Error(), "s.yaml:") {
				t.Fatalf("the fault does not name the file: %v", err)
			}
			return
		}
		if err := s.Validate(); err != nil {
			t.Fatalf("parsed, but not valid: %v", err)
		}
		again, err := s.YAML()
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(s, mustParse(t, string(again))); diff != "" {
			t.Fatal(diff)
		}
	})
}
