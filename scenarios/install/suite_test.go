//go:build install && linux

// Package install_test runs one small scenario in each way that proxygate can be installed and reach an engine.
package install_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/evidence"
)

var (
	checkout, testdata string
	// binary is a static build of the checkout, and host the engine that it finds.
	binary, host string
)

func TestInstall(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Install")
}

var _ = BeforeSuite(func(ctx context.Context) {
	Expect(os.Geteuid()).To(BeZero(), "these specs make namespaces and engines, which needs root")
	var err error
	checkout, err = filepath.Abs("../..")
	Expect(err).NotTo(HaveOccurred())
	testdata = filepath.Join(checkout, "scenarios/install/testdata")
	e, err := engine.Connect(ctx)
	Expect(err).NotTo(HaveOccurred())
	host = e.Host
	Expect(e.Close()).To(Succeed())
	binary = filepath.Join(folder(), "proxygate")
	bash(ctx, checkout, `CGO_ENABLED=0 go build -o "$1" ./cmd/proxygate; "$1" images debian12`, binary)
})

// folder is open to other users, and short enough for an engine's sockets.
func folder() string {
	GinkgoHelper()
	dir, err := os.MkdirTemp("", "install")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(os.RemoveAll, dir)
	Expect(os.Chmod(dir, 0o755)).To(Succeed())
	return dir
}

// bash runs a script that must succeed, and returns what it printed.
func bash(ctx context.Context, dir, script string, args ...string) string {
	GinkgoHelper()
	var output strings.Builder
	cmd := exec.CommandContext(ctx, "bash", append([]string{"-euo", "pipefail", "-c", script, "bash"}, args...)...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "DOCKER_HOST="+host, "CHECKOUT="+checkout, "TESTDATA="+testdata)
	cmd.Stdout = io.MultiWriter(&output, GinkgoWriter)
	cmd.Stderr = cmd.Stdout
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = time.Minute
	Expect(cmd.Run()).To(Succeed(), script)
	return output.String()
}

// workspace holds a program and what session.sh needs. Its scenario's name is unique on a shared engine.
func workspace(ctx context.Context, program, image string) string {
	GinkgoHelper()
	dir := folder()
	bash(ctx, dir, `
		cp -P "$1" proxygate
		cp "$TESTDATA"/{session.sh,tool.txt} .
		sed "s/debian12/$2/" "$TESTDATA/smoke.yaml" >"${PWD##*/}.yaml"`, program, image)
	return dir
}

// saveImage puts the default node's image into dir, for an engine that cannot build it.
func saveImage(ctx context.Context, dir string) {
	GinkgoHelper()
	bash(ctx, dir, `docker save --output image.tar "$(./proxygate images | awk '$1 == "debian12" { print $3 }')"`)
}

// expectSound checks what session.sh told, and returns it.
func expectSound(transcript string) map[string]string {
	GinkgoHelper()
	told := map[string]string{}
	for line := range strings.Lines(transcript) {
		if rest, ok := strings.CutPrefix(line, "@"); ok {
			key, value, _ := strings.Cut(rest, " ")
			told[key] = strings.TrimSpace(value)
		}
	}
	for key, want := range map[string]string{
		"doctor": "0", "run": "1", "rerun": "0", "shell-output": "typed", "shell-status": "7",
		"systemd": "running", "host-variables": "0", "after": "", "networks-after": told["networks-before"],
	} {
		Expect(told).To(HaveKeyWithValue(key, want))
	}
	Expect(told["terminal"]).To(ContainSubstring("/dev/pts/"))
	Expect(strings.Fields(told["during"])).To(HaveLen(4), "two containers and two volumes")

	var report evidence.Report
	Expect(json.Unmarshal([]byte(told["report"]), &report)).To(Succeed())
	Expect(report.Gaps).To(BeEmpty())
	var seen []string
	for _, f := range report.Findings {
		seen = append(seen, fmt.Sprintln(f.Rule, f.Step, f.Unit, f.Target+f.File))
	}
	for flows := json.NewDecoder(strings.NewReader(told["flows"])); flows.More(); {
		var f evidence.Flow
		Expect(flows.Decode(&f)).To(Succeed())
		seen = append(seen, fmt.Sprintln(f.Route, f.Step, f.Unit+f.Exe, f.Target))
	}
	Expect(seen).To(ConsistOf(
		"bypass bypass fetch.service direct.example.test:80\n",
		"no-proxy-malformed drop-in fetch.service /etc/systemd/system/fetch.service.d/proxy.conf\n",
		"proxy proxied /usr/bin/curl dl.example.test:443\n",
		"proxy proxied /usr/bin/curl local.example.test:443\n",
		"direct bypass fetch.service/usr/bin/curl direct.example.test:80\n",
	))
	return told
}
