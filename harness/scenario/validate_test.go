package scenario

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func step(keys string) string { return head + "steps: [{name: s, " + keys + "}]\n" }

func node(keys string) string {
	return "version: 1\nnodes: [{" + keys + "}]\nsteps: [{name: s, run: x}]\n"
}

// Each case has exactly one fault. With fixed in place of broken, it has none.
var faultCases = []struct{ text, broken, fixed, want string }{
	{"%s" + minimal[len("version: 1\n"):], "", "version: 1\n", "s.yaml:1:1: version: is missing"},
	{"version: %s\n" + minimal[len("version: 1\n"):], "2\nfuture: x", "1", "s.yaml:1:10: version: 2 is newer"},
	{"version: %s\n" + minimal[len("version: 1\n"):], "one", "1", `"one" is not a whole number`},
	{"%s", "# nothing\n", minimal, "the file is empty"},
	{"%s", "- hosts: all\n", minimal, "this is a list"},
	{minimal + "---\n%s", "name: b", "", "s.yaml:4:1: a second YAML document"},
	{minimal + "internal:\n%s- a\n", "\t", " ", "s.yaml:5:1: not valid YAML: found character that cannot start any token: indent with spaces"},
	{head + "steps:\n- name: s\n  run: %s\n", "echo a: b", "'echo a: b'", "s.yaml:5:14: not valid YAML: mapping values are not allowed in this context: quote"},
	{minimal + "name: a\n%s: b\n", "name", "description", `s.yaml:5:1: key "name" is given twice, first on line 4`},
	{head + "steps: %s", "", "[{name: s, run: x}]", "steps: is missing or empty"},
	{head + "%s: [{name: s, run: x}]", "setps", "steps", `s.yaml:3:1: unknown key "setps": did you mean "steps"?`},
	{"version: 1\nnodes: [%s]\nsteps: [{name: s, run: x}]", "", "{name: a}", "needs at least one node"},
	{"version: 1\nnodes: [%s]\nsteps: [{name: s, run: x}]", "a", "{name: a}", "nodes[0]: must be a mapping"},
	{minimal + "name: %s", "../x", "x.red", "it holds a slash"},
	{minimal + "name: %s", "..", "a b", "another folder"},
	{minimal + "network: %s", "ipv5", "dual", `did you mean "ipv4"?`},
	{minimal + "<<: %s", "x", "{name: x}", "<< merges mappings"},
	{node("name: %s"), "Controller", "control", "runs Ansible"},
	{node("name: %s"), "a_b", "a-b.example.test", "a host name has"},
	{node("name: %s"), "10.0.0.1", "n10", "read as an address"},
	{node("name: a}, {name: %s"), "A", "b", "is a duplicate of nodes[0].name"},
	{node("name: a, groups: %s"), `"a,b"`, "kube-master", "not one group name"},
	{node("name: a, image: %s"), "Debian 12", "debian12", "not an image reference"},
	{node("name: a, packages: [%s]"), "a b", "g++", "not one package name"},
	{node("name: a, joins: %s"), "z", "s", `unknown step "z"`},
	{node("name: a, second_address: %s"), "maybe", "yes", "neither true nor false"},
	{"version: 1\nnodes: [{name: a}, {name: b, joins: t}]\nsteps: [{name: s, node: %s, run: x}, {name: t, node: b, run: x}]", "b", "a", "not running yet"},
	{step("%s"), "node: n1", "run: x", "steps[0]: does nothing"},
	{step("run: x, %s"), "pull: a.test/b", "copy: [{from: a, to: /b}]", "this has run and pull"},
	{step("%s: a.yml"), "playbok", "playbook", `s.yaml:3:19: steps[0]: unknown key "playbok": did you mean "playbook"?`},
	{step("playbook: a, %s: b"), "skip-tags", "skip_tags", `did you mean "skip_tags"?`},
	{step("%s: x, tags: a"), "run", "playbook", "tags: applies only to a step with a playbook"},
	{step("%s: x, until: {task: a}"), "run", "playbook", "until.task: applies only"},
	{step("%s: x, until: {file: /a}"), "pull", "run", "until.file: applies only"},
	{step("playbook: a, %s: n1"), "node", "limit", "use limit"},
	{step("run: x, node: %s"), "n2", "n1", `s.yaml:3:33: steps[0].node: unknown node "n2": did you mean "n1"?`},
	{step("run: x, timeout: %s"), "5 minutes", "5m", "is not a duration"},
	{step("run: x, node: %s"), "master", "controller", `unknown node "master": choose from n1, controller`},
	{step("%s: x, node: controller"), "pull", "run", "the controller has no container runtime"},
	{node("name: a, user: %s"), "-o", "de.ploy-1", "cannot name a user"},
	{minimal + "internet: {git: [{url: '%s'}]}", "git@a.test:b", "https://a.test/b", "must start with http://"},
	{minimal + "internet: {git: [{url: '%s'}]}", "http://a.test/*", "http://a.test/b.git", "cannot hold *"},
	{minimal + "internet: {git: [{url: 'http://a.test/b'}, {url: 'http://a.test/%s'}]}", "b.git", "c.git", "is a duplicate"},
	{minimal + "internet: {git: [{url: 'http://a.test/b', branch: %s}]}", "a..b", "release/1.2", "cannot name a git branch"},
	{minimal + "internet: {git: [{url: 'http://a.test/b', tags: [%s]}]}", "--all", "v1.2+k1", "cannot name a git tag"},
	{step("run: x, timeout: %s"), "0", "1", "must be above zero"},
	{step("run: x, timeout: %s"), "1e99", "1e3", "is not a duration"},
	{step("run: %s"), "[a]", "'[a]'", "must be text, but is a list"},
	{step("run: x, expect: {settings: %s}"), "unchnaged", "unchanged", `did you mean "unchanged"?`},
	{step("copy: [{from: a, to: %s}]"), "b", "/b", "must start with /"},
	{step("run: x") + "ansible: {copy: [{from: a, to: %s}]}\n", "b", "/b", "must start with /"},
	{step("run: x}, {run: x, name: %s"), "s", "t", "duplicate of steps[0].name"},
	{step("playbook: a, vars: {a: %s}"), "{{ b }}", `"{{ b }}"`, "quote a value that starts with {{"},
	{step("playbook: a, vars: {a: %s}"), ".inf", `".inf"`, "JSON cannot carry"},
	{step("playbook: a, vars: {a: 1, %s: 2}"), "a", "b", "given twice"},
	{minimal + "internal: [%s]", "10.0.0.0/33", "10.0.0.0/32", "is not a range"},
	{minimal + "internal: [%s]", "10.0.0.300", "'fd00::1'", "is not a name, an address or a range"},
	{minimal + "internal: [%s]", "a.test:80", ".a.test", "has a port"},
	{minimal + "internal: ['%s']", "10.*", "*.a.test", "is a glob"},
	{minimal + "internal: %s", "a, b", "[a, b]", "several entries"},
	{minimal + "watch: [%s]", "etc/*", "/etc/*", "must start with /"},
	{minimal + "internet: {files: [{url: '%s'}]}", "a.test/x", "http://a.test/x", "must start with http://"},
	{minimal + "internet: {files: [{url: '%s'}]}", "http://*.test/x", "http://a.test/*", "only in the path"},
	{minimal + "internet: {files: [{url: '%s'}]}", "http://a.test:70000/", "http://[fd00::1]:7000/", "port outside"},
	{minimal + "internet: {files: [{url: http://a.test, text: a%s}]}", ", path: b", "", "not both"},
	{minimal + "internet: {images: [{name: '%s'}]}", "*.test/a", "r.test/*:*", "only after the host"},
	{minimal + "internet: {packages: [{repository: http://a.test, name: a, format: %s}]}", "dep", "rpm", `did you mean "deb"?`},
	{minimal + "internet: {packages: [{repository: http://a.test%s}]}", ", version: 2", "", "name: is missing"},
	{minimal + "internet: {packages: [{repository: http://a.test, files: {/a: b}%s}]}", "", ", name: a", "name: is missing"},
	{minimal + "proxy: {faults: [{status: %s}]}", "302", "400", "from 400 to 599"},
	{minimal + "proxy: {connect_ports: [%s]}", "0", "443", "not a port"},
	{minimal + "proxy: {deny: [%s]}", "http://a.test", "a.test", "not one host"},
	{minimal + "proxy: {auth: {user: '%s', password: pw}}", "a:b", "a@b", "no colon"},
	{minimal + "proxy: {faults: [{%s}]}", "host: a", "status: 502", "does nothing"},
	{minimal + "proxy: {faults: [{outage: true, %s}]}", "status: 502", "delay: 1s", "sends no answer"},
	{minimal + "components: [{name: a, match: {%s}, proxy: allowed}]", "", "exe: a", "match: needs at least one"},
	{minimal + "components: [{name: a, match: {node: '%s'}, proxy: allowed}]", "m*", "n*", "unknown node"},
	{minimal + "components: [{name: a, match: {%s: a}, proxy: configured}]", "role", "unit", "is a systemd service"},
	{minimal + "components: [{name: a, match: {unit: a}, proxy: %s, undecided: true}]", "forbidden", "allowed", "goes only with proxy: allowed"},
	{minimal + "components: [{name: a, match: {exe: a}, proxy: allowed, client: %s}]", "golang", "go", "unknown client"},
	{minimal + "components: [{name: a, match: {exe: a}%s}]", "", ", proxy: required", "proxy: is missing"},
	{minimal + "components: [{name: a, match: {exe: a}, proxy: allowed}, {name: a, match: {exe: b}, proxy: %s}]", "forbidden", "required", "different names"},
	{minimal + "rules: {%s: off}", "no_proxy_style", "no-proxy-style", `s.yaml:4:9: rules.no_proxy_style: unknown rule "no_proxy_style": did you mean "no-proxy-style"?`},
	{minimal + "rules: {bypass: %s}", "warn", "warning", `did you mean "warning"?`},
	{minimal + "rules: {bypass: %s}", "", "error", "needs a severity"},
}

func TestFaults(t *testing.T) {
	for _, c := range faultCases {
		mustParse(t, fmt.Sprintf(c.text, c.fixed))
		text := fmt.Sprintf(c.text, c.broken)
		_, err := Parse([]byte(text), "s.yaml")
		if got := fmt.Sprint(err); !strings.Contains(got, c.want) || strings.Contains(got, "\n") {
			t.Errorf("%s\ngot:  %s\nwant: %s", text, got, c.want)
		}
	}
}

func TestEveryFaultAtOnce(t *testing.T) {
	_, err := Parse([]byte(`version: 1
nodes:
  - name: web
    grops: [a b]
steps:
  - name: deploy
    run: x
    node: wbe
    timeout: soon
rules: {bypas: off}
`), "s.yaml")
	const want = `s.yaml:4:5: nodes[0]: unknown key "grops": did you mean "groups"?
s.yaml:4:13: nodes[0].groups[0]: "a b" is not one group name: use letters, digits, _, - and .
s.yaml:8:11: steps[0].node: unknown node "wbe": did you mean "web"?
s.yaml:9:14: steps[0].timeout: "soon" is not a duration such as 90s or 1h30m, or a number of seconds
s.yaml:10:9: rules.bypas: unknown rule "bypas": did you mean "bypass"?`
	if fmt.Sprint(err) != want {
		t.Errorf("got:\n%v\nwant:\n%s", err, want)
	}
}

func TestFaultsKeepThePassword(t *testing.T) {
	for _, rest := range []string{
		"proxy: {auth: {user: u, password: *s3cret}}",
		"proxy: {auth: {user: u, password: !s3cret }}",
		"proxy: {auth: {user: u, password: a,s3cret}}",
		"proxy: {auth: {user: u, password: a,s3cret,s3cret}}",
		"proxy: {auth: {user: u, password:s3cret}}",
		"proxy: {auth: {user: u, password: [s3cret]}}",
		"proxy: {auth: {user: u, password: \"s3cret\\n\"}}",
		"proxy: {auth: {user: u, password: \"s3cret}}",
		"proxy: {auth: {user: 'u:s3cret'}}",
		"proxy: {auth: 'u:s3cret'}",
		"proxy: {user: u, password:s3cret}",
		"proxy: http://u:s3cret@proxy.test",
		"internal: ['http://u:s3cret@a.test']",
		"network: s3cret\nproxy: {auth: {user: u, password: s3cret}}",
		"rules: {s3cret: off}\nproxy: {auth: {user: u, password: s3cret}}",
	} {
		if _, err := Parse([]byte(minimal+rest), "s.yaml"); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v", rest, err)
		}
	}
}

func TestLimits(t *testing.T) {
	bomb := "x-0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	nodes := func(n int) string {
		text := "version: 1\nsteps: [{name: s, run: x}]\nnodes:\n"
		for i := range n {
			text += fmt.Sprintf("- name: n%d\n", i)
		}
		return text
	}
	mustParse(t, nodes(maxNodes))
	for want, text := range map[string]string{
		"larger than 4 MiB":      minimal + strings.Repeat("#", maxFileBytes),
		"aliases expanded":       minimal + bomb,
		"nested more than":       minimal + "x-a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100),
		"alias refers to itself": minimal + "x-a: &a [*a]",
		"the limit is 200":       nodes(maxNodes + 1),
		"and 900 more faults":    minimal + "watch: [" + strings.Repeat("a,", 1000) + "]",
	} {
		if _, err := Parse([]byte(text), "s.yaml"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %.300v, want %q", err, want)
		}
	}
}

func TestValidateGoValues(t *testing.T) {
	s := &Scenario{Nodes: []Node{{Name: "a"}, {Name: "b", Joins: "later"}}}
	if err := s.Validate(); err != nil {
		t.Errorf("a lab whose steps come later: %v", err)
	}
	if err := s.ValidateSteps(Step{Name: "s", Node: "a", Run: "x"}); err != nil {
		t.Errorf("a good step: %v", err)
	}
	for want, bad := range map[string]Step{
		`steps[0].node: unknown node "c"`:            {Name: "s", Node: "c", Run: "x"},
		`steps[0].playbook: "none" does not exist`:   {Name: "s", Playbook: "none"},
		"steps[0].vars: cannot be passed to Ansible": {Name: "s", Playbook: "testdata/cluster.yml", Vars: Vars{"a": math.NaN()}},
	} {
		if err := s.ValidateSteps(bad); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := (&Scenario{}).Validate(); fmt.Sprint(err) != "nodes: needs at least one node" {
		t.Errorf("no nodes: got %v", err)
	}
}
