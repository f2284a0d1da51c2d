package kubespray

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/scenario"
)

func TestText(t *testing.T) {
	vars := variables{
		"host": "a.test", "port": 8080, "tool_version": "1.2", "loop": "x{{ loop }}", "flag": true,
		"url":       "https://{{host}}:{{ port }}/{{ tool_version }}{{ unknown }}/{{ host | upper }}",
		"condition": "{% if a %}b{% endif %}",
	}
	for name, want := range map[string]string{"url": "https://a.test:8080/*/*", "condition": "*", "unknown": "*", "flag": "true"} {
		same(t, name, vars.text(name), want)
	}
	if _, known := vars.plain("loop"); known {
		t.Error("a variable that refers to itself is known")
	}
}

func TestParseVars(t *testing.T) {
	file := filepath.Join(writeTree(t, files{"vars.yml": "a: file\nb: true"}), "vars.yml")
	for _, c := range []struct {
		args []string
		want scenario.Vars
	}{
		{[]string{"a=false b=", "c=x=y"}, scenario.Vars{"a": "false", "b": "", "c": "x=y"}},
		{[]string{`a="x y" b='z' c={{ d | e }}/f`}, scenario.Vars{"a": "x y", "b": "z", "c": "{{ d | e }}/f"}},
		{[]string{`{"a": ["x"], b: false}`}, scenario.Vars{"a": []any{"x"}, "b": false}},
		{[]string{`{a: no, b: "no", c: 0644}`}, scenario.Vars{"a": false, "b": "no", "c": 0o644}},
		{[]string{"@" + file, "a=later"}, scenario.Vars{"a": "later", "b": true}},
		{[]string{""}, nil},
		{[]string{"a=b c"}, nil},
		{[]string{`a="b`}, nil},
		{[]string{"{a: [b"}, nil},
		{[]string{"@missing"}, nil},
	} {
		got, err := ParseVars(c.args)
		same(t, strings.Join(c.args, " "), got, c.want)
		same(t, "refused", err != nil, c.want == nil)
	}
}

func TestParseProxy(t *testing.T) {
	got, err := ParseProxy(`{intercept: true, auth: {user: ci, password: "p@ss"}}`)
	same(t, "proxy", []any{got, err}, []any{scenario.Proxy{Intercept: true, Auth: &scenario.Auth{User: "ci", Password: "p@ss"}}, nil})
	got, err = ParseProxy(`{intercept: yes, auth: {user: ci, password: 007}}`)
	same(t, "as in a scenario", []any{got, err}, []any{scenario.Proxy{Intercept: true, Auth: &scenario.Auth{User: "ci", Password: "007"}}, nil})
	_, err = ParseProxy(`{auth: {user: ci, password: hunter2}, intercpt: true}`)
	if err == nil || !strings.Contains(err.Error(), "intercpt") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func FuzzParseVars(f *testing.F) {
	for _, seed := range []string{"a=b c='d e'", "a={{ b }}", `{"a": 1}`, "a={{ a }}{{ a }}{{ a }}{{ a }}{{ a }}", "="} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		if strings.HasPrefix(strings.TrimSpace(arg), "@") {
			return // would read any file
		}
		vars, err := ParseVars([]string{arg})
		if (vars == nil) != (err != nil) {
			t.Errorf("got %v and %v", vars, err)
		}
		for name := range vars {
			variables(vars).text(name)
		}
	})
}
