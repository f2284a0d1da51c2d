package syntax

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
)

var gitConfigs = []string{
	"[http]\nproxy=a", "\ufeff[HTTP]\r\n\tPROXY = a \r\n", "[http] proxy = \" a;\" b # c", "[http]\nproxy = a\\\n b\nother\n", "[http]\nproxy = a\\t\\\"b\n",
	"[http]\nproxy = a\nproxy =\n", "; [http]\n[http \"x\"]\nproxy = a\n", "[http]\nproxy = \"a\n", "[http]\nproxy = a\\x\n", "[http\nproxy = a\n", "[http]\nproxy: a\n",
}

func TestGitConfigAgreesWithGit(t *testing.T) {
	for _, text := range gitConfigs {
		cmd := exec.Command("git", "config", "--file", "-", "--default", "", "--get", "http.proxy")
		cmd.Stdin = strings.NewReader(text)
		want, gitErr := cmd.Output()
		if _, refused := errors.AsType[*exec.ExitError](gitErr); gitErr != nil && !refused {
			t.Fatal(gitErr)
		}
		entries, err := GitConfig(text)
		got := ""
		for _, entry := range entries {
			if entry.Section == "http" && strings.EqualFold(entry.Name, "proxy") {
				got = entry.Value
			}
		}
		if (err != nil) != (gitErr != nil) || err == nil && got+"\n" != string(want) {
			t.Errorf("%q: got %q, %v; git gets %q, %v", text, got, err, want, gitErr)
		}
	}
}

// fuzz checks that a parser ends, and that every line it names is in the text.
func fuzz(f *testing.F, parse func(string) ([]Entry, error), seeds ...string) {
	f.Helper()
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		last := strings.Count(text, "\n") + strings.Count(text, "\r") + 1
		entries, err := parse(text)
		for _, entry := range entries {
			if entry.Line < 1 || entry.Line > last {
				t.Errorf("%+v is not on one of %d lines", entry, last)
			}
		}
		if fault, ok := errors.AsType[*Error](err); err != nil && (!ok || fault.Cause == "" || fault.Line > last) {
			t.Errorf("bad error %#v", err)
		}
	})
}

func infallible(parse func(string) []Entry) func(string) ([]Entry, error) {
	return func(text string) ([]Entry, error) { return parse(text), nil }
}

func FuzzUnit(f *testing.F) {
	fuzz(f, func(text string) (entries []Entry, err error) {
		directives, err := Unit(text)
		for _, d := range directives {
			entries = append(entries, d.Assignments(func(c byte) (string, bool) { return "x", c == 'n' })...)
			ShownWords(d.Value)
		}
		return entries, err
	}, "[S]\r\nE=\"A=%n%4\" \\\n#c\n 'B=\\x41\\u00e9\\101\\q", "\ufeff[S\n")
}

func FuzzEnvironmentFile(f *testing.F) {
	fuzz(f, EnvironmentFile, "# c\\\nA=1\nexport B = \"a\\\"\\\n\" 'b' c\\ \r\nC='", "A=\xff")
}

func FuzzPAMEnvironment(f *testing.F) {
	fuzz(f, infallible(func(text string) []Entry { return PAMEnvironment(text, 64) }), "export A=\"a\\\n\nb\"#c\nB\nC='\n=")
}

func FuzzPAMConf(f *testing.F) {
	fuzz(f, infallible(func(text string) []Entry { return PAMConf(text, 64) }), "A DEFAULT=\"a b\"\nB\tDEFAULT= OVERRIDE=${A}\\@${")
}

func FuzzApt(f *testing.F) {
	fuzz(f, Apt, "a { b \"c\" \"d\"; /* e\n*/ f %41[ ]; } // g\n#clear a;\n#include \"x\";{", "a \"b")
}

func FuzzINI(f *testing.F) {
	fuzz(f, func(text string) ([]Entry, error) {
		dnf, _ := INI(text, Libdnf)
		python, err := INI(text, StrictConfigParser)
		return append(append(dnf, python...), Options(text)...), err
	}, "[a]\nb='c'\n d\n;e\nf: [\"G=h\"]\ni", "\ufeffa=b")
}

func FuzzGitConfig(f *testing.F) { fuzz(f, GitConfig, gitConfigs...) }
func FuzzWgetrc(f *testing.F)    { fuzz(f, Wgetrc, "\ufeffa = b\n#c=d\n=") }
func FuzzCurlrc(f *testing.F)    { fuzz(f, infallible(Curlrc), "-xa\n--b \"c\\t\\\nd: e f\n-") }

func FuzzManifest(f *testing.F) {
	f.Add("&l {kind: List, items: [*l, {spec: &s {<<: [*s], containers: [{env: [{name: a, value: $(a)$$}], envFrom: [{secretRef: {}}]}]}}]}\n---\nkind: Secret\ndata: {a: YQ==}")
	f.Add(`{"spec": {"containers": [{"env": [{"value": [1, null, true]}]}]}} {`)
	f.Fuzz(func(t *testing.T, text string) {
		documents, _ := Documents(text)
		if containers, _ := Containers(documents, nil); len(containers) > maxVariables {
			t.Errorf("%d containers", len(containers))
		}
	})
}
