package scenarios_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness/evidence"
)

var _ = Describe("The Kubespray gate with no profile named", Label("slow", "change"), func() {
	It("runs the profiles that reach a change, and passes only if one did", func() {
		w := newRepository("")
		w.env = append(w.env, "GITHUB_BASE_REF=", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME=", "CI_MERGE_REQUEST_DIFF_BASE_SHA=", "CI_MERGE_REQUEST_TARGET_BRANCH_SHA=")
		Expect(os.CopyFS(w.dir, os.DirFS("testdata/tiny-kubespray"))).To(Succeed())
		w.commitAll()
		edit := func(file, old, replacement string) {
			w.git("checkout", ".")
			text, err := os.ReadFile(filepath.Join(w.dir, file))
			Expect(err).NotTo(HaveOccurred())
			w.write(file, strings.Replace(string(text), old, replacement, 1))
		}
		// This checkout installs no runtime for quick's probes.
		gate := func() *gexec.Session {
			return w.command("kubespray", "--steps", "deploy", "--until", "Fetch kubeadm", "--jobs", "2", "--out", "proxygate-out", ".")
		}
		path := func(name string) string { return filepath.Join(w.dir, "proxygate-out", name, "report.json") }
		report := func(name string) evidence.Report { return decodeAll[evidence.Report](path(name))[0] }

		By("keeping the run of a commit as the base of changes to it")
		Expect(w.command("kubespray", "--rev", "HEAD", "--profile", "gpu", "--out", "proxygate-out", ".")).To(gexec.Exit(1))

		By("going on to the profile that reaches a task which lost its proxy, where an old fault does not count")
		edit("roles/gpu/tasks/main.yml", `environment: "{{ fetch_env }}"`, "")
		session := gate()
		Expect(session.Err).To(gbytes.Say("kubespray-gpu. the base, .* was run before"))
		Expect(session).To(And(gexec.Exit(1), gbytes.Say("agent .*: for roles/gpu/tasks/main.yml"), gbytes.Say("reached 4 of 4 proxy sites .100%.")))
		Expect(report("kubespray")).To(having("Verdict", evidence.Pass, "Base", BeNil()))
		Expect(report("kubespray-agent")).To(having("Verdict", evidence.Pass, "Base.Old", HaveLen(1)))
		Expect(report("kubespray-gpu").Findings).To(ConsistOf(having("Rule", "bypass", "Task", "Fetch the driver")))
		Expect(w.command("check", "proxygate-out")).To(gexec.Exit(1))

		By("reporting a site that no profile can reach, without trying them, and leaving no earlier verdict")
		edit("roles/gpu/tasks/main.yml", "when: gpu", "when: tpu")
		session = gate()
		Expect(session).To(gexec.Exit(1))
		Expect(session.Err).To(gbytes.Say("kubespray-agent. the base, .* was run before"))
		Expect(report("kubespray").Findings).To(ConsistOf(having("Rule", "site-unreached", "Source", ConsistOf(having("File", "roles/gpu/tasks/main.yml")))))
		Expect(path("kubespray-gpu")).NotTo(BeAnExistingFile())

		By("passing a harmless change of a variable that ran at some of its sites")
		edit("roles/kubespray_defaults/defaults/main.yml", "localhost,127.0.0.1", "127.0.0.1,localhost")
		Expect(gate()).To(And(gexec.Exit(0), gbytes.Say("agent .*: for the variable fetch_env")))
		Expect(path("kubespray-gpu")).NotTo(BeAnExistingFile())

		By("giving no verdict on a pull request whose target was not fetched")
		w.env = append(w.env, "GITHUB_BASE_REF=release", "GITHUB_WORKSPACE="+w.dir)
		Expect(gate()).To(And(gexec.Exit(125), gbytes.Say("it is unknown what was changed")))
		Expect(report("kubespray").Verdict).To(Equal(evidence.Inconclusive))
	})
})
