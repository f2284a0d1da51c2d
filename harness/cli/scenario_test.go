package cli

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestInitValidateAndSchema(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{"site.yml": "- hosts: web\n", "bad.yaml": "version: 1\nndoes: [{name: a}]\n"} {
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		args           string
		status         int
		stdout, stderr string
	}{
		{"init", exitPass, "Wrote proxygate.yaml for site.yml", ""},
		{"init", exitUsage, "", "already exists"},
		{"validate proxygate.yaml", exitPass, "proxygate.yaml: ok", ""},
		{"validate bad.yaml proxygate.yaml", exitUsage, "proxygate.yaml: ok", "bad.yaml:1:1: steps: is missing or empty\nbad.yaml:2:1: unknown key"},
		{"validate gone.yaml", exitUsage, "", "gone.yaml: no such file"},
		{"validate", exitUsage, "", "at least one"},
		{"validate .", exitUsage, "", ". is a folder"},
		{"audit node1", exitUsage, "", "--root DIR"},
		{"proxy 3128", exitUsage, "", "--listen ADDR"},
		{"help valdate", exitUsage, "", "validate"},
		{"help noproxy lint", exitPass, "repair it", ""},
		{"completion bsh", exitUsage, "", `"bsh"`},
		{"completion bash", exitPass, "bash completion", ""},
		{"schema", exitPass, `"$schema"`, ""},
	} {
		var stdout, stderr strings.Builder
		status := Run(strings.Fields(c.args), nil, &stdout, &stderr)
		if status != c.status || !strings.Contains(stdout.String(), c.stdout) || !strings.Contains(stderr.String(), c.stderr) {
			t.Errorf("%s: status %d\n%s%s", c.args, status, &stdout, &stderr)
		}
		if c.args == "schema" && !json.Valid([]byte(stdout.String())) {
			t.Error("the schema is not JSON")
		}
	}
}
