package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestFaultsInWhatTheInternetServes(t *testing.T) {
	file := func(keys string) string { return `files: [{url: "https://a.test/x", ` + keys + `}]` }
	pkg := func(keys string) string { return `packages: [{repository: "https://a.test", name: p, ` + keys + `}]` }
	standIn := func(keys string) string { return pkg("") + `, stand_ins: [{name: tool, ` + keys + `}]` }
	answer := func(keys string) string { return standIn(`package: p, answers: [{` + keys + `}]`) }
	for _, c := range []struct{ text, broken, fixed, want string }{
		{file("redirect: %s"), "ftp://b.test", "../y", "must start with http"},
		{file("redirect: y, status: %s"), "200", "308", "not the status of a redirect"},
		{file("status: %s"), "99", "404", "not an HTTP status"},
		{file("text: a, %s: y"), "redirect", "checksum_of", "has text or redirect, not both"},
		{file("headers: {%s: b}"), "a b", "a-b", "not an HTTP header"},
		{pkg("") + ", " + file("key_of: %s"), "https://b.test", "https://a.test/", "no entry of internet.packages"},
		{pkg("depends: [%s]"), "a >= 1", "a (>= 1)", "not a dependency"},
		{pkg("units: {%s: /bin/a}"), "a", "a.service", "not the name of a unit"},
		{pkg("scripts: {%s: a}"), "postinstall", "postinst", "unknown script"},
		{"distribution_packages: [%s]", "-y", "g++", "not a package name"},
		{standIn("%s"), "version: 1", "package: p", "needs url, package or nodes"},
		{standIn("package: %s"), "q", "p", `no generated package "q"`},
		{standIn("package: p, file: %s"), "bin/a", "/bin/a", "must start with /"},
		{standIn("package: p, client: %s"), "crul", "curl", `did you mean "curl"?`},
		{standIn("package: p}, {package: p, name: %s"), "tool", "other", "is a duplicate"},
		{standIn("package: p}, {package: p, name: %s"), "/bin/a", "a", "not a program's name"},
		{file("") + ", " + standIn("url: %s"), "https://a.test/x", "https://a.test/y", "duplicate of internet.files[0].url"},
		{answer("listen: %s"), "70000", "/run/a.sock", "neither a port"},
		{answer("write: {%s: a}"), "a", `"{{last}}"`, "must start with /"},
		{answer("remove: %s"), "a", "/a/*", "must start with /"},
		{answer("exec: /bin/a, service: %s"), "true", "false", "exec cannot go with service"},
		{standIn("nodes: '*', file: %s"), "bin/a", "/bin/a", "must start with /"},
		{answer("exit: 1, service: %s"), "true", "false", "cannot go with service"},
		{answer("print: %s"), `"{{ lab_proxy_url }}"`, `"{{proxy_variables}}"`, `"lab_proxy_url" not defined`},
	} {
		load := func(value string) error {
			name := filepath.Join(t.TempDir(), "s.yaml")
			if err := os.WriteFile(name, []byte(minimal+"internet: {"+fmt.Sprintf(c.text, value)+"}\n"), 0o644); err != nil {
				t.Fatal(err)
			}
			_, err := Load(name)
			return err
		}
		if err := load(c.broken); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %s: got %v, want %q", c.text, c.broken, err, c.want)
		}
		if err := load(c.fixed); err != nil {
			t.Errorf("%s with %s: %v", c.text, c.fixed, err)
		}
	}
}

func TestTheStandInManualsScenarioParses(t *testing.T) {
	mustParse(t, regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(readDoc(t, "stand-ins.md"))[1])
}
