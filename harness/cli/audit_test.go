package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/cli"
	"github.com/proxygate/proxygate/harness/evidence"
)

const auditedDropIn = "etc/systemd/system/containerd.service.d/http-proxy.conf"

func auditTree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		name = filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func runAudit(args ...string) (string, int) {
	var out strings.Builder
	status := cli.Run(append([]string{"audit"}, args...), strings.NewReader(""), &out, &out)
	return out.String(), status
}

func TestAuditJudges(t *testing.T) {
	dropIn := func(assignments string) map[string]string {
		return map[string]string{auditedDropIn: "[Service]\nEnvironment=" + assignments + "\n"}
	}
	manifest := func(text string) map[string]string { return map[string]string{"etc/kubernetes/manifests/a.yaml": text} }
	const pod = "kind: Pod\nspec: {containers: [{name: c, env: [{name: HTTPS_PROXY, value: '%'}]}]}\n"
	policy := auditTree(t, map[string]string{"s.yaml": `version: 1
nodes: [{name: cp1}]
steps: [{name: s, playbook: not-on-this-machine.yml}]
components: [{name: control-plane, match: {file: /etc/kubernetes/manifests/*}, proxy: forbidden}]
`}) + "/s.yaml"

	for _, tt := range []struct {
		name   string
		files  map[string]string
		status int
		rules  []string
	}{
		{"sound", dropIn("HTTPS_PROXY=http://u:hush%%40@gw:3128 NO_PROXY=cluster.local"), 0, nil},
		{"percent sign", dropIn("HTTPS_PROXY=http://u:hush%40@gw:3128 NO_PROXY=cluster.local"), 1, []string{"setting-ineffective"}},
		{"raw # in the password", dropIn("HTTPS_PROXY=http://u:hush#hush@gw:3128 NO_PROXY=cluster.local"), 0, []string{"proxy-url-invalid"}},
		{"malformed", dropIn(`HTTPS_PROXY=http://gw:3128 "NO_PROXY=['c', 'l']"`), 1, []string{"no-proxy-malformed"}},
		{"incomplete", dropIn("HTTPS_PROXY=http://gw:3128 NO_PROXY=localhost"), 1, []string{"no-proxy-incomplete"}},
		{"blanked", manifest(strings.Replace(pod, "%", "", 1)), 0, nil},
		{"leak", manifest(strings.Replace(pod, "%", "http://gw:3128", 1)), 1, []string{"proxy-leak"}},
		{"a leak cannot be ruled out", manifest("spec: ["), 125, []string{"settings-unreadable"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			args := []string{"--root", auditTree(t, tt.files), "--internal", "cluster.local", "--policy", policy}
			text, _ := runAudit(args...)
			out, status := runAudit(append(args, "--json")...)
			var report evidence.Report
			if err := json.Unmarshal([]byte(out), &report); err != nil {
				t.Fatalf("%v in %s", err, out)
			}
			var rules []string
			for _, finding := range report.Findings {
				rules = append(rules, finding.Rule)
			}
			if status != tt.status || !slices.Equal(rules, tt.rules) || strings.Contains(out+text, "hush") {
				t.Errorf("exit %d with %v, want %d with %v and no password:\n%s", status, rules, tt.status, tt.rules, text)
			}
		})
	}
}

func TestAuditFindsTextLostToASpace(t *testing.T) {
	const profile = "etc/profile.d/p.sh"
	for _, tt := range []struct {
		file, line string
		lost       bool
		// listed is a setting that must be in force.
		listed string
	}{
		{profile, "export http_proxy = http://gw:3128", true, ""},
		{profile, "export http_proxy= http://u:hush@gw:3128 TOKEN=hush", true, ""},
		{profile, "export http_proxy =http://u:12 hush hush@gw:3128", true, ""},
		{profile, "export no_proxy=localhost, 127.0.0.1, .corp # hush", true, "no_proxy=localhost,"},
		{profile, "export no_proxy=localhost, registry", true, "no_proxy=localhost,"},
		{profile, "export no_proxy=localhost, registry\r", true, "no_proxy=localhost,"},
		{profile, "export no_proxy=localhost .corp", true, "no_proxy=localhost"},
		{profile, "http_proxy=http://gw:3128; export http_proxy", false, "http_proxy=http://gw:3128"},
		{profile, "no_proxy=a,; export no_proxy NO_PROXY", false, "no_proxy=a,"},
		{profile, "export no_proxy= OTHER=x", false, ""},
		{profile, `export no_proxy="localhost, .corp"`, false, "no_proxy=localhost, .corp"},
		{profile, "export no_proxy=localhost, OTHER=x", false, "no_proxy=localhost,"},
		{profile, "export no_proxy=localhost OTHER", false, "no_proxy=localhost"},
		{profile, "export no_proxy=localhost $UNSET", false, "no_proxy=localhost"},
		{profile, "export no_proxy=localhost $(cat /etc/more)", false, "no_proxy=localhost"},
		{profile, "export no_proxy=localhost {http,https}_proxy=http://gw:3128", false, "no_proxy=localhost"},
		{auditedDropIn, "Environment=NO_PROXY=localhost, 127.0.0.1, .corp TOKEN=hush", true, "NO_PROXY=localhost,"},
		{auditedDropIn, "Environment=NO_PROXY=localhost registry", true, "NO_PROXY=localhost"},
		{auditedDropIn, "Environment=HTTP_PROXY= http://u:hush@gw:3128", true, ""},
		{auditedDropIn, `Environment="NO_PROXY=localhost, .corp"`, false, "NO_PROXY=localhost, .corp"},
		{auditedDropIn, "Environment=NO_PROXY=localhost, OTHER=x", false, "NO_PROXY=localhost,"},
		{auditedDropIn, "Environment=NO_PROXY=localhost # hush", false, "NO_PROXY=localhost"},
		{auditedDropIn, "Environment=NO_PROXY= OTHER=x", false, ""},
	} {
		t.Run(tt.line, func(t *testing.T) {
			first := map[string]string{profile: "# proxy", auditedDropIn: "[Service]"}[tt.file]
			root := auditTree(t, map[string]string{tt.file: first + "\n" + tt.line + "\n"})
			text, _ := runAudit("--root", root)
			out, status := runAudit("--root", root, "--json")
			var report evidence.Report
			if err := json.Unmarshal([]byte(out), &report); err != nil {
				t.Fatalf("%v in %s", err, out)
			}
			reported := slices.ContainsFunc(report.Findings, func(f evidence.Finding) bool {
				return f.Rule == "setting-ineffective" && f.File == "/"+tt.file && f.Line == 2
			})
			if reported != tt.lost || (status == 1) != tt.lost {
				t.Errorf("exit %d, reported %t, want reported %t:\n%s", status, reported, tt.lost, text)
			}
			if tt.listed != "" && !strings.Contains(text, "  "+tt.listed+"  /"+tt.file+":2\n") {
				t.Errorf("%s is not in force:\n%s", tt.listed, text)
			}
			if strings.Contains(strings.ReplaceAll(out+text, root, ""), "hush") {
				t.Errorf("a secret was saved:\n%s", out)
			}
		})
	}
}

func TestAuditListsSettings(t *testing.T) {
	out, _ := runAudit("--root", auditTree(t, map[string]string{auditedDropIn: "[Service]\nEnvironment=NO_PROXY=a\nEnvironment=NO_PROXY=b\n"}))
	want := "unit-files containerd.service\n  NO_PROXY=a  /" + auditedDropIn + ":2  (overridden)\n  NO_PROXY=b  /" + auditedDropIn + ":3\n\n"
	if !strings.HasPrefix(out, want) {
		t.Errorf("got\n%s\nwant\n%s", out, want)
	}
}

func TestAuditRefusesBadUsage(t *testing.T) {
	root := auditTree(t, map[string]string{"etc/environment": ""})
	for want, args := range map[string][]string{
		"no such file":     {"--root", root + "/absent"},
		"--root: open :":   {"--root", ""},
		"not a directory":  {"--root", root + "/etc/environment"},
		"has no etc":       {"--root", root + "/etc"},
		"--internal":       {"--root", root, "--internal", "10.0.0.0/33"},
		"has a port":       {"--root", root, "--internal", "corp.test:443"},
		"is a glob":        {"--root", root, "--internal", "10.*"},
		"an absolute glob": {"--root", root, "--watch", "app.env"},
		"absent.yaml":      {"--root", root, "--policy", "absent.yaml"},
	} {
		if out, status := runAudit(args...); status != 2 || !strings.Contains(out, want) {
			t.Errorf("%v: exit %d with %q, want 2 with %q", args, status, out, want)
		}
	}
}

func TestAuditPrintsNothingElseOfALine(t *testing.T) {
	root := auditTree(t, map[string]string{
		auditedDropIn:              "[Service]\nEnvironment=\"HTTP_PROXY=http://gw:3128\" \"DB=hush\" CONTAINERD_NO_PROXY=a;b\nEnvironment=HTTPS_PROXY=http://u:hush hush@gw:3128\n",
		"root/.docker/config.json": `{"auths": {"r": {"auth": "hush"}}, "proxies": {"default": {"httpProxy": "http://gw:3128"}}}`,
	})
	for _, args := range [][]string{{"--root", root}, {"--root", root, "--json"}} {
		out, status := runAudit(args...)
		if status != 1 || strings.Contains(out, "hush") || !strings.Contains(out, "CONTAINERD_NO_PROXY in") || !strings.Contains(out, "httpProxy") {
			t.Errorf("%v: exit %d with\n%s", args, status, out)
		}
	}
}
