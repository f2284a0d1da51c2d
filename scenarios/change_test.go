package scenarios_test

import (
	"os"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
)

// git runs git in the workspace, with none of the user's settings.
func (w *workspace) git(args ...string) string {
	GinkgoHelper()
	command := exec.Command("git", append([]string{"-C", w.dir, "-c", "user.name=t", "-c", "user.email=t@example.test", "-c", "maintenance.auto=false"}, args...)...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := command.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(output))
	return string(output)
}

// commitAll commits the workspace's files. The first commit starts the branch main.
func (w *workspace) commitAll() {
	GinkgoHelper()
	w.git("init", "--initial-branch=main")
	w.git("add", "--all")
	w.git("commit", "--message=change")
}

// newRepository is a workspace with a cache folder of its own, whose output git ignores.
func newRepository(scenario string) *workspace {
	w := newWorkspace(scenario)
	w.env = []string{"XDG_CACHE_HOME=" + GinkgoT().TempDir()}
	w.write(".gitignore", "proxygate-out\n")
	return w
}

var _ = Describe("A change", Label("slow", "change"), func() {
	It("is blamed only for the findings that it brought", func() {
		const scenario = `
nodes: [{name: n1}]
internet: {direct: serve, files: [{url: "http://old.example.test/", text: a}, {url: "http://fixed.example.test/", text: b}, {url: "http://new.example.test/", text: c}]}
steps:
  - name: deploy
    copy: [{from: install.sh, to: /install.sh}]
    run: |
      sh /install.sh
`
		direct := func(host string) string { return "curl -fsS http://" + host + ".example.test/\n" }
		bypassOf := func(host string) OmegaMatcher { return having("Rule", "bypass", "Target", host+".example.test:80") }
		w := newRepository(scenario)
		w.write("install.sh", direct("old")+direct("fixed"))
		w.commitAll()
		w.git("branch", "topic")
		w.write("install.sh", direct("old")+direct("fixed")+direct("new"))
		w.commitAll() // main has the new fault too, but only since the branch left it
		w.git("checkout", "topic")

		By("passing with an old finding on another line, and one fixed")
		w.write("install.sh", "# moved down\n"+direct("old"))
		session := w.run("--base", "main")
		Expect(session).To(gexec.Exit(0))
		Expect(session.Err).To(gbytes.Say("it at base"))
		Expect(w.report().Base).To(having("Rev", "main", "Old", ConsistOf(bypassOf("old")), "Fixed", ConsistOf(bypassOf("fixed"))))
		Expect(w.command("check", "proxygate-out")).To(gexec.Exit(0))
		Expect(w.git("status", "--short")).To(Equal(" M install.sh\n"))

		By("failing for a fault in the scenario's own script, with the base from the cache")
		w.write("it.yaml", "version: 1\n"+scenario+"      "+direct("new"))
		session = w.run("--base", "main")
		Expect(session).To(gexec.Exit(1))
		Expect(string(session.Err.Contents())).To(And(ContainSubstring("was run before"), Not(ContainSubstring("it at base"))))
		Expect(w.report()).To(having("Findings", ConsistOf(bypassOf("new")), "Base.Old", ConsistOf(bypassOf("old"))))
		Expect(w.command("check", "proxygate-out")).To(gexec.Exit(1))

		By("not running the base when there is nothing to compare")
		w.write("it.yaml", "version: 1\n"+scenario)
		w.write("install.sh", "curl -fsS -x $LAB_PROXY_URL http://old.example.test/")
		Expect(w.run("--base", "main")).To(gexec.Exit(0))
		Expect(w.saved().Base).To(having("Complete", true, "Ran", false))

		By("refusing a revision that does not exist, and withdrawing the pass")
		Expect(w.run("--base", "mian")).To(gexec.Exit(2))
		Expect(w.output("report.json")).NotTo(BeAnExistingFile())
	})

	It("fails if it touches a proxy site that no scenario reaches", func() {
		const scenario = `
nodes: [{name: n1}]
internet: {files: [{url: "http://dl.example.test/*", text: hello}]}
steps: [{name: deploy, playbook: site.yml}]
`
		const playbook = `
- hosts: all
  gather_facts: false
  environment: {http_proxy: "{{ lab_proxy_url }}", no_proxy: "localhost,127.0.0.1,n1,{{ lab_address }}"}
  tasks:
    - {name: Fetch the agent, command: curl -fsS http://dl.example.test/agent}
    - {name: Fetch the driver, command: "curl -fsS {{ driver_url }}", when: gpu | default(false)}
    - {name: Fetch the tracer, command: curl -fsS http://dl.example.test/tracer, when: false}
`
		w := newRepository(scenario)
		w.write("site.yml", playbook)
		w.write("group_vars/all.yml", "driver_url: http://dl.example.test/driver-1\n")
		w.commitAll()

		By("blaming the site whose variable changed, and not the one that only moved down")
		w.write("site.yml", "# Deploys the agent."+"\n"+playbook)
		w.write("group_vars/all.yml", "driver_url: http://dl.example.test/driver-2\n")
		session := w.run("--base", "main")
		Expect(session).To(gexec.Exit(1))
		Expect(w.report().Findings).To(ConsistOf(having("Rule", "site-unreached", "Message", ContainSubstring("condition was false"),
			"Source", ConsistOf(having("File", "site.yml", "Line", 8)))))
		Expect(w.saved().Base.Ran).To(BeFalse())
		Expect(w.command("check", "proxygate-out")).To(gexec.Exit(1))
		Expect(w.command("coverage", "--min", "75", "proxygate-out")).To(And(gexec.Exit(1), gbytes.Say("reached 2 of 4")))

		By("passing once another shard has reached it")
		w.write("gpu.yaml", "version: 1\nansible: {vars: {gpu: true}}"+scenario)
		Expect(w.command("run", "--base", "main", "--out", "proxygate-out/shard", "gpu.yaml")).To(gexec.Exit(0))
		Expect(w.command("check", "proxygate-out")).To(gexec.Exit(0))
		Expect(w.command("coverage", "--min", "75", "proxygate-out")).To(And(gexec.Exit(0), gbytes.Say("reached 3 of 4")))

		By("passing when one command runs both scenarios, with the base's sites from the cache")
		session = w.run("--base", "main", "gpu.yaml")
		Expect(session).To(gexec.Exit(0))
		Expect(string(session.Err.Contents())).NotTo(ContainSubstring("reading the base"))
		Expect(w.command("check", w.output(""))).To(gexec.Exit(0))
	})
})
