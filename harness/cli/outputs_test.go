package cli_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const savedBadRun = "testdata/v1/bad"

func contentsOf(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestExecKeepsTheFileOfOriginCA(t *testing.T) {
	// The certificate is proxygate's own, as when one proxy forwards to another.
	dir := t.TempDir()
	for range 2 {
		if status, output := runChild(t, "exec", "--intercept", "--out", dir, "--", "true"); status != 0 {
			t.Fatalf("status %d: %s", status, output)
		}
	}
	path := filepath.Join(dir, "ca.pem")
	before := contentsOf(t, path)
	status, output := runChild(t, "exec", "--intercept", "--origin-ca", path, "--out", dir, "--", "true")
	if status != 2 || !strings.Contains(output, path) || contentsOf(t, path) != before {
		t.Errorf("status %d: %s", status, output)
	}
}

func TestExecLeavesTheBytesOfAPipeAsTheyAre(t *testing.T) {
	const data = "s3cret! czNjcmV0IQ== http://u:p@h/?token=t"
	cmd := childProxygate(t, "exec", "--auth", "ci:s3cret!", "--", "sh", "-c", `printf %s "$0"; printf %s "$0" >&2`, data)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if stdout, err := cmd.Output(); err != nil || string(stdout) != data || !strings.HasPrefix(stderr.String(), data) {
		t.Errorf("error %v, output %q and %q", err, stdout, &stderr)
	}
}

func TestExecRecordsNoCredential(t *testing.T) {
	t.Setenv("VAULT_TOKEN", "hvs.Zq7kWX")
	dir := t.TempDir()
	_, output := runChild(t, "exec", "-v", "--out", dir, "--", "sh", "-c",
		`curl -qs -A "$VAULT_TOKEN" "http://a.test/$VAULT_TOKEN?ref=main&X-Amz-Signature=$(echo 0a1b)c3d4" >/dev/null`)
	_, shown := runChild(t, "flows", dir)
	for _, text := range []string{output, shown, contentsOf(t, dir, "flows.jsonl"), contentsOf(t, dir, "flows.har")} {
		if strings.Contains(text, "Zq7kWX") || strings.Contains(text, "c3d4") || !strings.Contains(text, "/REDACTED?ref=main&X-Amz-Signature=REDACTED") {
			t.Errorf("got %s", text)
		}
	}
}

func TestCheckReplacesItsOwnReportsOnly(t *testing.T) {
	out := t.TempDir()
	for range 2 {
		if status, output := runChild(t, "check", "--out", out, savedBadRun); status != 1 {
			t.Fatalf("status %d: %s", status, output)
		}
	}
	path := filepath.Join(out, "cluster", "report.html")
	if err := os.WriteFile(path, []byte("mine"), 0o644); err != nil {
		t.Fatal(err)
	}
	if status, output := runChild(t, "check", "--out", out, savedBadRun); status != 2 || !strings.Contains(output, path) || contentsOf(t, path) != "mine" {
		t.Errorf("status %d: %s", status, output)
	}
}

func TestBaselineIsLeftAsItWasWhenWritingFails(t *testing.T) {
	path := filepath.Join(t.TempDir(), "baseline.yaml")
	before := "version: 1\naccept:\n" + strings.Repeat("  - {rule: bypass, target: 'old.test:80', reason: known}\n", 100)
	if err := os.WriteFile(path, []byte(before), 0o644); err != nil {
		t.Fatal(err)
	}
	child := childProxygate(t, "baseline", "--reason", "new", "--out", path, savedBadRun)
	// A limit on the size of files stands in for a full disk.
	limited := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -f 2; exec "$0"`, child.Path)
	limited.Env = child.Env
	output, _ := limited.CombinedOutput()
	left, _ := os.ReadDir(filepath.Dir(path))
	if limited.ProcessState.ExitCode() != 125 || !strings.Contains(string(output), path) || contentsOf(t, path) != before || len(left) != 1 {
		t.Errorf("%v, %d files: %s", limited.ProcessState, len(left), output)
	}
}
