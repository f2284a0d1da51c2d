package baseline

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/proxygate/proxygate/harness/evidence"
)

const sample = "# Ask the platform team first.\nversion: 1\naccept:\n  - rule: bypass\n    target: a.test:443\n    reason: known\n"

func TestParseSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "b.yaml is not a baseline",
		"- a":                                "b.yaml is not a baseline",
		"version: [":                         "b.yaml: yaml:",
		"version: 2\naccept: {a: b}":         "use a newer proxygate",
		"version: 1\naccept:\n- rule: bypas": "b.yaml:3: there is no rule \"bypas\"\nb.yaml:3: the entry needs a reason",
		"version: 1\naccept:\n-":             "an empty entry",
		sample + "    host: x\n":             "b.yaml:7: field host is not a key of an entry",
		sample + "---\n" + sample:            "b.yaml:7: a second YAML document",
		strings.Repeat("#", maxBytes+1):      "larger than",
	} {
		if _, err := Parse([]byte(text), "b.yaml"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestAppendKeepsWhatIsThere(t *testing.T) {
	entry := Entry{Rule: "proxy-leak", File: "/a: #b", Reason: "off"}
	for text, before := range map[string]int{
		"": 0, "version: 1\n": 0, "version: 1\naccept:\n": 0, "{version: 1, accept: []}": 0,
		sample: 1, sample + "---\n": 1, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"): 1,
	} {
		out, err := Append([]byte(text), []Entry{entry})
		if err != nil {
			t.Fatal(err)
		}
		b, err := Parse(out, "b.yaml")
		if err != nil || len(b.Accept) != before+1 || b.Accept[before] != entry || before > 0 && !strings.Contains(string(out), "platform team") {
			t.Errorf("%q became %q: %v", text, out, err)
		}
	}
}

func TestAnEntryForAnUnknownProcessAcceptsNoOther(t *testing.T) {
	finding := evidence.Finding{Rule: "bypass", Target: "a.test:443", Flow: &evidence.Flow{}}
	var b Baseline
	b.Add("s", finding, "known")
	b.Add("s", finding, "again")
	named := finding
	named.Exe = "/usr/bin/curl"
	got := []bool{len(b.Accept) == 1, b.Accept[0].Accepts("s", finding), b.Accept[0].Accepts("other", finding), b.Accept[0].Accepts("s", named)}
	if diff := cmp.Diff([]bool{true, true, false, false}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnEntryWithCredentialsInItsURLAcceptsTheMaskedFinding(t *testing.T) {
	b, err := Parse([]byte("version: 1\naccept: [{rule: mirror-miss, cause: 'https://a.test/x?v=1&token=abc', reason: known}]"), "b.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for cause, want := range map[string]bool{"https://a.test/x?v=1&token=REDACTED": true, "https://a.test/x?v=2&token=REDACTED": false} {
		if got := b.Accept[0].Accepts("s", evidence.Finding{Rule: "mirror-miss", Cause: cause}); got != want {
			t.Errorf("%s is accepted: %t", cause, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte("version: 1\naccept: [&a {rule: bypass, reason: x}, *a]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := Parse(data, "b.yaml")
		if err != nil {
			return
		}
		for _, entry := range b.Accept {
			if entry.Rule == "" || strings.TrimSpace(entry.Reason) == "" {
				t.Errorf("accepted %+v", entry)
			}
		}
	})
}
