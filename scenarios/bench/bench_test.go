//go:build bench

// Package bench_test measures the lab beside the same work done without it. It
// prints figures and holds none to a limit: docs/performance.md has the method.
package bench_test

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

var rounds = flag.Int("rounds", 5, "how many times to measure each side")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func median(samples []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

// compare prints the medians of both sides, and the median, lowest and highest of the rounds' ratios.
func compare(t *testing.T, what string, ours []time.Duration, baseline string, theirs []time.Duration) {
	t.Helper()
	var ratios []float64
	for round := range ours {
		ratios = append(ratios, ours[round].Seconds()/theirs[round].Seconds())
	}
	slices.Sort(ratios)
	t.Logf("%s: %.2f s; %s: %.2f s; ratio %.2f (%.2f to %.2f over %d rounds)", what, median(ours).Seconds(), baseline, median(theirs).Seconds(),
		ratios[len(ratios)/2], ratios[0], ratios[len(ratios)-1], len(ratios))
}

// each does work for all names at once.
func each(names []string, work func(name string)) {
	var all sync.WaitGroup
	for _, name := range names {
		all.Go(func() { work(name) })
	}
	all.Wait()
}

// docker runs the command line client on the lab's engine.
func docker(t *testing.T, args ...string) string {
	t.Helper()
	output, err := exec.Command("docker", args...).CombinedOutput()
	if err != nil {
		t.Errorf("docker %s: %v\n%s", args[0], err, output)
	}
	return strings.TrimSpace(string(output))
}

// lab is a started lab, and the way to its containers.
type lab struct {
	*harness.Lab
	t  *testing.T
	id string
}

func start(t *testing.T, sc *scenario.Scenario) lab {
	t.Helper()
	out := t.TempDir()
	started := must(harness.Start(t.Context(), sc, harness.Options{Out: out}))
	t.Cleanup(func() { _ = started.Close() })
	var run evidence.Run
	if err := json.Unmarshal(must(os.ReadFile(must(filepath.Glob(out + "/*/run.json"))[0])), &run); err != nil {
		t.Fatal(err)
	}
	return lab{started, t, run.Lab}
}

func (l lab) container(member string) string { return "proxygate-" + l.id + "-" + member }

func (l lab) run(steps ...scenario.Step) *harness.Result {
	l.t.Helper()
	result := must(l.Run(l.t.Context(), steps...))
	if result.Report.Verdict != evidence.Pass {
		l.t.Fatalf("the run did not pass: %+v", result.Report)
	}
	return result
}

func (l lab) close() {
	l.t.Helper()
	if err := l.Close(); err != nil {
		l.t.Fatal(err)
	}
}

// commit makes an image of a node as the lab has set it up, with nothing of proxygate running in it.
func (l lab) commit(node string) string {
	image := docker(l.t, "commit", "--change", "LABEL proxygate.keep=true proxygate.lab=plain", l.container(node))
	l.t.Cleanup(func() { docker(l.t, "rmi", image) })
	return image
}

// boot is the least that lets systemd start without --privileged.
const boot = `umount /etc/hosts /etc/resolv.conf
printenv HOSTS >/etc/hosts || :; printenv RESOLVER >/etc/resolv.conf || :
for point in $(awk '$2 ~ "^/sys/fs/cgroup" {print $2}' /proc/mounts); do mount -o remount,bind,rw $point; done
exec /sbin/init`

const booted = `until [ -e /run/systemd/private ] && systemctl is-system-running --wait; do sleep 0.02; done`

// plainRun is the arguments of a plain docker run of a node.
func plainRun(name, image, network string, flags ...string) []string {
	return slices.Concat([]string{
		"run", "--detach", "--name", name, "--network", network, "--cap-add", "SYS_ADMIN", "--cap-add", "NET_ADMIN", "--cgroupns", "private",
		"--security-opt", "seccomp=unconfined", "--security-opt", "apparmor=unconfined", "--tmpfs", "/run:exec", "--tmpfs", "/run/lock",
		"--volume", "/var/lib/containerd", "--env", "container=docker", "--entrypoint", "sh",
	}, flags, []string{image, "-ec", boot})
}

func TestMain(m *testing.M) {
	flag.Parse()
	if err := os.Setenv("DOCKER_HOST", must(engine.Connect(context.Background())).Host); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}
