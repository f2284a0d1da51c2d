//go:build bench

package bench_test

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

var (
	kubespray    = flag.String("kubespray", "", "a clone of Kubespray")
	kubesprayRev = flag.String("kubespray-rev", "46dbdd399", "the revision of Kubespray to measure")
)

// gateKubespray times one command. Findings are no error here, since Kubespray has faults.
func gateKubespray(t *testing.T, proxygate, checkout string, flags ...string) time.Duration {
	t.Helper()
	command := exec.Command(proxygate, append([]string{"kubespray", "--out", t.TempDir(), checkout}, flags...)...)
	return timed(func() {
		output, err := command.CombinedOutput()
		if exit := (*exec.ExitError)(nil); err != nil && (!errors.As(err, &exit) || exit.ExitCode() != 1) {
			t.Fatalf("%s: %v\n%s", command, err, output)
		}
	})
}

// scratchKubespray checks the revision out into a folder of the test's own.
func scratchKubespray(t *testing.T) string {
	t.Helper()
	if *kubespray == "" {
		t.Skip("there is no Kubespray to measure: give -kubespray")
	}
	dir := t.TempDir()
	for _, args := range [][]string{{"clone", "--shared", "--no-checkout", *kubespray, dir}, {"-C", dir, "checkout", "--detach", *kubesprayRev}} {
		if output, err := exec.Command("git", args...).CombinedOutput(); err != nil {
			t.Fatalf("git %v: %v\n%s", args, err, output)
		}
	}
	return dir
}

// TestKubesprayQuick compares the profile quick with what the rival runs with no flags. For the first release, those are the same checks.
func TestKubesprayQuick(t *testing.T) {
	checkout := scratchKubespray(t)
	if *rival == "" {
		t.Skip("there is nothing to compare with: give -rival")
	}
	// A short run of each build makes its images.
	for _, proxygate := range []string{*binary, *rival} {
		gateKubespray(t, proxygate, checkout, "--steps", "deploy", "--until", "*")
	}
	var ours, theirs []time.Duration
	for range *rounds {
		ours = append(ours, gateKubespray(t, *binary, checkout, "--profile", "quick"))
		theirs = append(theirs, gateKubespray(t, *rival, checkout))
	}
	compare(t, "quick", ours, "the other build", theirs)
}

// TestKubesprayOneRole times the gate with no flags, on a tree in which one role has an uncommitted change.
// The last role selects two of the longest profiles, ha and kubeadm-etcd.
func TestKubesprayOneRole(t *testing.T) {
	checkout := scratchKubespray(t)
	for _, file := range []string{"roles/container-engine/cri-o/tasks/main.yaml", "roles/etcd/tasks/main.yml", "roles/kubernetes/kubeadm/tasks/main.yml"} {
		path := filepath.Join(checkout, file)
		text := must(os.ReadFile(path))
		if err := os.WriteFile(path, append(text, "\n- name: Say that the role is done\n  debug:\n"...), 0o600); err != nil {
			t.Fatal(err)
		}
		t.Logf("a change to %s: %.0f s", file, gateKubespray(t, *binary, checkout).Seconds())
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestKubesprayMatrix(t *testing.T) {
	t.Logf("the matrix: %.0f s", gateKubespray(t, *binary, scratchKubespray(t), "--matrix").Seconds())
}
