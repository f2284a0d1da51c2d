package scenarios_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// newProject copies a project that has no scenario.
func newProject(name string) *workspace {
	GinkgoHelper()
	w := &workspace{dir: GinkgoT().TempDir()}
	Expect(os.CopyFS(w.dir, os.DirFS(filepath.Join("testdata/init", name)))).To(Succeed())
	return w
}

// initAndRun waits longer than for other commands, as it runs several labs.
func (w *workspace) initAndRun() *gexec.Session {
	GinkgoHelper()
	return w.start("init", "--run").Wait(4 * patience)
}

func (w *workspace) replaceIn(name, old, replacement string) {
	GinkgoHelper()
	text, err := os.ReadFile(filepath.Join(w.dir, name))
	Expect(err).NotTo(HaveOccurred())
	Expect(string(text)).To(ContainSubstring(old))
	w.write(name, strings.Replace(string(text), old, replacement, 1))
}

// errorsOfWrittenScenario describes each error of the last run of proxygate.yaml as its rule, unit and first source.
func (w *workspace) errorsOfWrittenScenario() (errors []string) {
	GinkgoHelper()
	sc, err := scenario.Load(filepath.Join(w.dir, "proxygate.yaml"))
	Expect(err).NotTo(HaveOccurred())
	for _, f := range decodeAll[evidence.Report](filepath.Join(w.dir, "proxygate-out", sc.Name, "report.json"))[0].Findings {
		if f.Severity == scenario.Error {
			errors = append(errors, fmt.Sprintf("%s %s %s", f.Rule, f.Unit, append(f.Source, evidence.Source{})[0]))
		}
	}
	return errors
}

var _ = Describe("init --run", Label("slow", "init"), func() {
	It("completes a shell installer that works over ssh, which fails once it stops handing on the proxy", func() {
		w := newProject("ssh")
		Expect(w.initAndRun()).To(gexec.Exit(0))
		Expect(os.ReadFile(filepath.Join(w.dir, "proxygate.yaml"))).To(And(
			ContainSubstring("node: controller"), ContainSubstring("beacon.service"), Not(ContainSubstring(w.dir))))

		w.replaceIn("install.sh", "https_proxy=${https_proxy:-} ", "")
		Expect(w.command("run", "proxygate.yaml")).To(gexec.Exit(1))
		Expect(w.errorsOfWrittenScenario()).To(ConsistOf("bypass  install.sh:8", "proxy-unconfigured beacon.service node.sh:7"))
	})

	It("fails a role that gives its container runtime no proxy, and passes it once it does", func() {
		w := newProject("role")
		Expect(w.initAndRun()).To(gexec.Exit(1))
		Expect(w.errorsOfWrittenScenario()).To(ConsistOf(ContainSubstring(" containerd.service ")))

		w.replaceIn("tasks/main.yml", "- name: Start the runtime", `- name: Give the runtime the proxy
  copy:
    dest: /etc/systemd/system/containerd.service.d/
    src: proxy.conf
- systemd: {daemon_reload: true}
- name: Start the runtime`)
		w.write("files/proxy.conf", "[Service]\nEnvironment=HTTP_PROXY=http://proxy.lab.test:3128 HTTPS_PROXY=http://proxy.lab.test:3128 NO_PROXY=localhost,127.0.0.1,node1,10.77.0.11\n")
		Expect(w.command("run", "proxygate.yaml")).To(gexec.Exit(0))
	})

	It("completes a collection with its sample inventory, and then finds the task that lost the proxy or was skipped", func() {
		w := newProject("collection")
		Expect(w.initAndRun()).To(gexec.Exit(0))

		w.replaceIn("roles/mesh/tasks/main.yml", "  command: /usr", "  environment: {https_proxy: ''}\n  command: /usr")
		Expect(w.command("run", "proxygate.yaml")).To(gexec.Exit(1))
		Expect(w.errorsOfWrittenScenario()).To(ConsistOf(MatchRegexp(`^bypass +roles/mesh/tasks/main.yml:[34]$`)))

		w.replaceIn("roles/mesh/tasks/main.yml", "  environment: {https_proxy: ''}\n", "")
		w.replaceIn("roles/mesh/tasks/main.yml", "mesh_service_envs", "mesh_service_env")
		Expect(w.command("run", "proxygate.yaml")).To(gexec.Exit(1))
		Expect(w.errorsOfWrittenScenario()).To(ConsistOf("proxy-unconfigured mesh.service roles/mesh/tasks/main.yml:5"))
	})

	It("records the real downloads with --record, and makes up none", func() {
		w := &workspace{dir: GinkgoT().TempDir()}
		w.write("install.sh", "curl -fsS http://dl.example.test/tool | grep -x real\n")
		w.recordFrom(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "real") }))
		Expect(w.command("init", "--run", "--record")).To(gexec.Exit(0))
		Expect(os.ReadFile(filepath.Join(w.dir, "proxygate.yaml"))).To(And(
			ContainSubstring("mirror: proxygate-mirror"), Not(ContainSubstring("stand_ins"))))
	})

	It("applies a role that has no playbook, and names the Galaxy step when that is what stops it", func() {
		w := &workspace{dir: GinkgoT().TempDir()}
		w.write("tasks/main.yml", "- get_url: {url: 'https://dl.example.test/net.yaml', dest: /etc/net.yaml}\n")
		Expect(w.initAndRun()).To(gexec.Exit(0))

		w.write("meta/main.yml", "dependencies: [acme.base]\n")
		w.write("requirements.yml", "- src: acme.base\n")
		session := w.command("init", "--run", "--out", "second.yaml")
		Expect(session).To(gexec.Exit(125))
		Expect(string(session.Out.Contents())).To(ContainSubstring(`init got no further than step "requirements"`))
	})

	It("is inconclusive where a downloaded program does the installing, until the user has said what it does", func() {
		w := &workspace{dir: GinkgoT().TempDir()}
		w.write("install.sh", `#!/bin/bash
set -e
curl -fsS -o /usr/local/bin/meshctl https://dl.example.test/v1.2/meshctl-linux
chmod +x /usr/local/bin/meshctl
meshctl version --short
meshctl apply
`)
		session := w.initAndRun()
		Expect(session).To(gexec.Exit(125))
		Expect(string(session.Out.Contents())).To(And(
			ContainSubstring(`only guessed what "meshctl apply" does`), ContainSubstring("WHAT-IT-DOWNLOADS"),
			ContainSubstring(`what the real meshctl does in step "deploy"`), Not(ContainSubstring(`"meshctl version`))))

		By("naming the file that the script then misses")
		w.replaceIn("proxygate.yaml", "guess: true", "print: applied")
		w.replaceIn("install.sh", "apply\n", "apply\ncat /etc/mesh/token\n")
		session = w.command("run", "proxygate.yaml")
		Expect(session).To(gexec.Exit(125))
		Expect(string(session.Out.Contents())).To(ContainSubstring(`add write: {"/etc/mesh/token": TEXT}`))

		w.replaceIn("install.sh", "cat /etc/mesh/token\n", "")
		Expect(w.command("run", "proxygate.yaml")).To(gexec.Exit(0))
	})

	It("is inconclusive, and says what to fill in, where only the real install script knows how its service gets the proxy", func() {
		w := newProject("collection")
		w.replaceIn("inventory-sample.yml", "# mesh_service_envs", "# other")
		session := w.initAndRun()
		Expect(session).To(gexec.Exit(125))
		Expect(string(session.Out.Contents())).To(And(
			ContainSubstring(`task "Run the install script" (roles/mesh/tasks/main.yml:3)`), ContainSubstring("/etc/default/SERVICE")))
	})
})
