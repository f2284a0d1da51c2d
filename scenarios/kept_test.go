package scenarios_test

import (
	"context"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
)

var _ = Describe("A kept lab", Label("kept"), func() {
	It("can be entered, followed, repaired and removed", func(ctx context.Context) {
		const scenario = `
nodes: [{name: n1}]
proxy: {auth: {user: ci, password: "s3cr@t/word"}}
internet: {direct: serve, files: [{url: "http://dl.example.test/*", text: hello}]}
steps:
  - {name: deploy, playbook: site.yml}
  - {name: smoke, run: "test -e /tmp/by-hand"}
`
		const faulty = "- hosts: all\n  gather_facts: false\n  tasks: [{name: Download, command: curl -fsS http://dl.example.test/tool}]\n"
		w := newWorkspace(scenario)
		w.write("site.yml", faulty)
		session := w.run("--pause-after", "deploy")
		lab := w.saved().Lab
		DeferCleanup(func() { w.launch("down", lab).Wait(patience) })
		Expect(session).To(gexec.Exit(1))
		Expect(session.Out).To(gbytes.Say("reproduce: proxygate run it.yaml"))
		Expect(w.command("ls").Out).To(gbytes.Say(lab + ` +it +kept +\S+ +controller,n1`))

		By("following what is done in a shell")
		follow := w.start("flows", "--lab", lab, "--follow", "--exe", "curl", "--route", "proxy")
		shell := w.command("shell", "--lab", lab, "n1", "--", "bash", "-c",
			`touch /tmp/by-hand; curl -s http://by-hand.example.test >/dev/null; curl -sx "$LAB_PROXY_URL" "http://dl.example.test/?$LAB_PROXY_URL"; exit 3`)
		Expect(shell).To(gexec.Exit(3))
		Expect(shell.Out).To(gbytes.Say("hello"))
		Eventually(follow.Out, patience).Should(gbytes.Say(`proxy .* n1: curl -> http://dl.example.test/\?http://ci:REDACTED@`))
		Eventually(follow.Interrupt(), patience).Should(gexec.Exit(0))
		Expect(follow.Out.Contents()).NotTo(ContainSubstring("direct"))
		Expect(w.command("shell", "--lab", lab, "n2")).To(gexec.Exit(2))

		By("judging again after an edit, without what was done by hand")
		Expect(w.command("rerun", "--lab", lab, "deploy")).To(gexec.Exit(1))
		w.write("site.yml", faulty+`  environment: {http_proxy: "{{ lab_proxy_url }}"}`)
		Expect(w.command("rerun", "--lab", lab, "deploy", "smoke")).To(gexec.Exit(0))
		Expect(w.report().Notes).To(BeEmpty())
		Expect(w.command("check", w.output(""))).To(gexec.Exit(0))
		Expect(w.command("flows", w.output(""), "--target", "*.example.test").Out.Contents()).To(MatchRegexp(`^\S+ proxy  deploy n1: curl.*\n$`))

		By("refusing an edit that needs another lab")
		w.write("it.yaml", "version: 1\ninternal: [example.test]"+scenario)
		Expect(w.command("rerun", "--lab", lab, "deploy")).To(gexec.Exit(2))

		Expect(w.command("down", lab)).To(gexec.Exit(0))
		Expect(remains(ctx, connect(ctx), lab)).To(BeEmpty())
	})
})

var _ = Describe("Several scenarios", Label("kept"), func() {
	It("are shared out, run side by side and reported to GitHub", func() {
		w := newWorkspace("nodes: [{name: n1}]\nsteps: [{name: s, run: 'systemd-run -q --wait --unit=pull curl -S http://out.example.test || true'}]")
		for _, name := range []string{"a", "b", "j", "k"} {
			w.write(name+".yaml", "{version: 1, nodes: [{name: n1}], steps: [{name: s, run: 'true'}]}")
		}
		summary := filepath.Join(w.dir, "summary.md")
		w.env = []string{"GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY=" + summary}
		session := w.command("run", "--jobs", "2", "--shard", "1/2", "k.yaml", "j.yaml", "it.yaml", "b.yaml", "a.yaml")
		Expect(session).To(gexec.Exit(1))
		Expect(session.Out).To(gbytes.Say(`(?s)::error .*bypass.*3 scenarios: 2 passed, 1 failed`))
		Expect(os.ReadDir(filepath.Join(w.dir, "proxygate-out"))).To(ConsistOf(HaveField("Name()", "a"), HaveField("Name()", "it"), HaveField("Name()", "k")))
		Expect(os.ReadFile(summary)).To(ContainSubstring("bypass"))
		journals, _ := filepath.Glob(w.output("journals/*"))
		Expect(journals).To(HaveLen(1))
		Expect(os.ReadFile(journals[0])).To(ContainSubstring("Failed to connect to out.example.test"))
	})
})
