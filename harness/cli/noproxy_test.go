package cli_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/cli"
)

// runNoproxy runs the command with no proxy variables but the given ones.
func runNoproxy(t *testing.T, env map[string]string, stdin string, args ...string) (output string, status int) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasSuffix(strings.ToLower(name), "_proxy") {
			t.Setenv(name, "") // restores it afterwards
			if err := os.Unsetenv(name); err != nil {
				t.Fatal(err)
			}
		}
	}
	for name, value := range env {
		t.Setenv(name, value)
	}
	var out strings.Builder
	status = cli.Run(append([]string{"noproxy"}, args...), strings.NewReader(stdin), &out, &out)
	return out.String(), status
}

func TestNoproxyCommands(t *testing.T) {
	bad := map[string]string{"NO_PROXY": "a;b", "no_proxy": "a,b"}
	proxy := map[string]string{"https_proxy": "http://ci:hunter2@proxy.test:3128", "no_proxy": "10.0.0.0/8"}
	for _, tt := range []struct {
		name   string
		env    map[string]string
		stdin  string
		args   []string
		status int
		want   string
	}{
		{"valid", bad, "a;b", []string{"lint", "a,b,c"}, 0, "value: ok\n"},
		{"empty", bad, "", []string{"lint", ""}, 0, "value: ok, and empty\n"},
		{"style", nil, "", []string{"lint", "one, two"}, 0, "repaired: one,two\n"},
		{"malformed", nil, "", []string{"lint", "one,two:x,three"}, 1, `value: malformed
error: bad port in "two:x": it must be a number from 1 to 65535 [bad-port, at character 5]
    one,two:x,three
        ^^^^^
repaired: one,two,three
`},
		{"long", nil, strings.Repeat("x", 200) + ",one\ntwo," + strings.Repeat("y", 200), []string{"lint"}, 1, `
    ...xxxxxxxxxxxxxxxxxxxx,one\ntwo,yyyyyyyyyyyyyyyyyyyy...
                               ^^
`},
		{"password", nil, "", []string{"lint", "http://ci:hunter2@proxy.test"}, 1, "http://ci:REDACTED@proxy.test"},
		{"environment", bad, "", []string{"lint"}, 1, "NO_PROXY: malformed\n"},
		{"variables differ", bad, "", []string{"lint"}, 1, "no_proxy: ok\nnote: the variables differ"},
		{"nothing set", nil, "", []string{"lint"}, 0, "nothing to check"},
		{"piped", bad, "a,b\n", []string{"lint"}, 0, "standard input: ok\n"},
		{"BOM and CRLF", nil, "\ufeffa,b\r\n", []string{"lint", "-"}, 0, "standard input: ok\n"},
		{"two newlines", nil, "a,b\n\n", []string{"lint", "-"}, 1, "newline"},
		{"empty input", bad, "", []string{"lint", "-"}, 0, "standard input: ok, and empty\n"},
		{"endless input", nil, strings.Repeat("a", 17<<20), []string{"lint", "-"}, 2, "more than 16 MiB"},
		{"unquoted", nil, "", []string{"lint", "a,", "b"}, 2, "put it in quotes"},
		{"dash", nil, "", []string{"lint", "- one"}, 2, "put -- before"},
		{"dash after --", nil, "", []string{"lint", "--", "- one\n- two"}, 1, "repaired: one,two\n"},
		{"entry", proxy, "", []string{"explain", "https://10.1.2.3"}, 0, `go             direct  no_proxy has "10.0.0.0/8"`},
		{"variable", proxy, "", []string{"explain", "https://10.1.2.3"}, 0, "wget           proxy   https_proxy names http://proxy.test:3128;"},
		{"no scheme", nil, "", []string{"explain", "one.test"}, 2, "must start with http://"},
		{"bad URL", nil, "", []string{"explain", "http://ci:hunter2@one:x"}, 2, "does not parse"},
		{"no URL", nil, "", []string{"explain"}, 2, "takes one URL"},
		{"no command", nil, "", nil, 2, "lint or explain"},
		{"unknown command", nil, "", []string{"lnit"}, 2, `unknown command "lnit"`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, status := runNoproxy(t, tt.env, tt.stdin, tt.args...)
			if status != tt.status || !strings.Contains(got, tt.want) || strings.Contains(got, "hunter2") {
				t.Errorf("got status %d and\n%s\nwant status %d and\n%s", status, got, tt.status, tt.want)
			}
		})
	}
}

func TestNoproxyExplainJSON(t *testing.T) {
	env := map[string]string{"http_proxy": "proxy.test:3128", "no_proxy": "10.0.0.0/8"}
	output, status := runNoproxy(t, env, "", "explain", "--json", "http://10.1.2.3/")
	var got map[string]map[string]map[string]string
	if err := json.Unmarshal([]byte(output), &got); err != nil || status != 0 {
		t.Fatalf("status %d, %v:\n%s", status, err, output)
	}
	for client, want := range map[string]string{
		"go": "direct", "curl": "direct", "wget": "proxy", "urllib": "proxy", "requests": "direct", "apt": "error", "git": "direct",
	} {
		if route := got["clients"][client]["route"]; route != want {
			t.Errorf("%s: got %q, want %q", client, route, want)
		}
	}
}
