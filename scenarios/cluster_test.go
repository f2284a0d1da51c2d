//go:build cluster

package scenarios_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/proxygate/proxygate/harness/evidence"
)

// clusterRelease is the newest release with two minor versions of Kubernetes that an assembled mirror can hold.
const clusterRelease = "v2.31.0"

// kernelCounters are the files under /proc/sys that report and do not set.
var kernelCounters = regexp.MustCompile(`/(dentry-state|[a-z]+-nr|inode-state|quota/.*|ns_last_pid|pty/nr|random/(uuid|entropy_avail)|nf_conntrack_count)$`)

// kernelState is what a cluster must leave alone, on an engine that shares this machine's kernel.
func kernelState() map[string]string {
	state := map[string]string{}
	read := func(path string) {
		// Some are write-only, and a kernel without modules has no list of them.
		if data, err := os.ReadFile(path); err == nil && !kernelCounters.MatchString(path) {
			state[path] = string(data)
		}
	}
	Expect(filepath.WalkDir("/proc/sys", func(path string, _ fs.DirEntry, _ error) error {
		read(path)
		return nil
	})).To(Succeed())
	Expect(state).To(HaveKey("/proc/sys/vm/overcommit_memory"))
	read("/sys/module/nf_conntrack/parameters/hashsize")
	for _, table := range []string{"/proc/modules", "/proc/swaps"} {
		read(table)
		// The other columns count uses.
		state[table] = regexp.MustCompile(`(?m)[ \t].*`).ReplaceAllString(state[table], "")
	}
	return state
}

// clusterRun is the outcome of proxygate kubespray --depth cluster.
type clusterRun struct {
	status int
	report evidence.Report
	flows  []evidence.Flow
}

// gateCluster keeps its output, which takes long to make again, under proxygate-out/cluster.
func gateCluster(ctx context.Context, name string, args ...string) (run clusterRun) {
	GinkgoHelper()
	out := filepath.Join("..", "proxygate-out", "cluster", name)
	if mirror := os.Getenv("MIRROR"); mirror != "" {
		args = append(args, "--mirror", mirror)
	}
	cmd := exec.CommandContext(ctx, binary, append([]string{"kubespray", "--depth", "cluster", "--out", out}, args...)...)
	cmd.Stdout, cmd.Stderr = GinkgoWriter, GinkgoWriter
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	before := kernelState()
	err := cmd.Run()
	Expect(kernelState()).To(BeComparableTo(before), "the host has changed")
	run.status = cmd.ProcessState.ExitCode()
	Expect(run.status).To(BeElementOf(0, 1), "no verdict: %v", err)

	report, err := os.ReadFile(filepath.Join(out, "kubespray", "report.json"))
	Expect(err).NotTo(HaveOccurred())
	Expect(json.Unmarshal(report, &run.report)).To(Succeed())
	flows, err := os.ReadFile(filepath.Join(out, "kubespray", "flows.jsonl"))
	Expect(err).NotTo(HaveOccurred())
	for line := range bytes.Lines(flows) {
		var flow evidence.Flow
		Expect(json.Unmarshal(line, &flow)).To(Succeed())
		run.flows = append(run.flows, flow)
	}
	return run
}

// leakyCopy exports the release, and gives the proxy to the play that upgrades the control plane.
func leakyCopy(ctx context.Context, repository string) string {
	dir := GinkgoT().TempDir()
	output, err := exec.CommandContext(ctx, "bash", "-o", "pipefail", "-c", `git -C "$1" archive "$2" | tar -x -C "$3"`, "-", repository, clusterRelease, dir).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(output))

	playbook := filepath.Join(dir, "playbooks", "upgrade_cluster.yml")
	text, err := os.ReadFile(playbook)
	Expect(err).NotTo(HaveOccurred())
	const hosts = "\n  hosts: kube_control_plane\n"
	head, rest, found := strings.Cut(string(text), hosts)
	Expect(found).To(BeTrue())
	Expect(os.WriteFile(playbook, []byte(head+hosts+strings.Replace(rest, "proxy_disable_env", "proxy_env", 1)), 0o644)).To(Succeed())
	return dir
}

var _ = Describe("Kubespray, up to a live cluster", Label("cluster"), Serial, func() {
	var repository string
	// The time that an interrupted gate has to remove its lab.
	grace := GracePeriod(3 * time.Minute)
	BeforeEach(func() {
		repository = os.Getenv("KUBESPRAY")
		Expect(repository).To(BeADirectory(), "set KUBESPRAY to a clone of kubernetes-sigs/kubespray")
	})

	It("deploys with a release, upgrades with the checkout, and names a pod's traffic", grace, func(ctx context.Context) {
		run := gateCluster(ctx, "upgrade", "--from", clusterRelease, repository)
		Expect(run.report.Findings).NotTo(ContainElement(HaveField("Severity", BeEquivalentTo("error"))))
		Expect(run.status).To(BeZero())
		Expect(run.report.Notes).NotTo(ContainElement(ContainSubstring("not the next minor version")))
		for route, target := range map[evidence.Route]string{evidence.Proxied: "registry.example.test:80", evidence.Direct: "registry.intranet.test:80"} {
			Expect(run.flows).To(ContainElement(And(
				HaveField("Route", route), HaveField("Target", target), HaveField("Pod", "proxygate/probe"), HaveField("Exe", "/usr/bin/curl"))))
		}
	})

	It("finds the proxy in the manifests that kubeadm wrote, when the upgrade is given it, and goes on to scale and reset", grace, func(ctx context.Context) {
		run := gateCluster(ctx, "leak", "--nodes", "1", "--scale", "--reset", leakyCopy(ctx, repository))
		Expect(run.status).To(Equal(1))
		for _, program := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
			Expect(run.report.Findings).To(ContainElement(And(
				HaveField("Rule", "proxy-leak"), HaveField("Step", "upgrade"), HaveField("File", "/etc/kubernetes/manifests/"+program+".yaml"))))
		}
		Expect(run.report.Findings).NotTo(ContainElement(HaveField("Rule", "step-failed")))
		Expect(run.report.Findings).NotTo(ContainElement(And(HaveField("Rule", "proxy-leak"), HaveField("Step", HavePrefix("deploy")))))
		Expect(run.flows).To(ContainElement(And(HaveField("Step", "scale"), HaveField("Node", "w1"), HaveField("Route", evidence.Proxied))))
		Expect(run.report.Gaps).To(BeEmpty())
	})
})
