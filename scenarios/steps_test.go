package scenarios_test

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness/evidence"
)

var _ = Describe("A step", Label("steps"), func() {
	const playbook = `
- hosts: all
  gather_facts: false
  tasks:
    - {name: Make the file, raw: touch /made}
    - {name: Hang, raw: sleep 600}
`
	play := func(steps string) *workspace {
		w := newWorkspace("nodes: [{name: n1}]\nsteps:\n" + steps)
		w.write("site.yml", playbook)
		return w
	}

	It("stops early after a named task, or once a file exists", func() {
		w := play(`
  - {name: task, playbook: site.yml, until: {task: "Make the *"}}
  - {name: check, run: "rm /made"}
  - {name: file, playbook: site.yml, until: {file: /made}}
  - {name: script, run: "touch /other; sleep 600", until: {file: /other}}
`)
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.saved().Steps).To(HaveExactElements(
			HaveField("Outcome", evidence.Stopped), HaveField("Outcome", evidence.Succeeded),
			HaveField("Outcome", evidence.Stopped), HaveField("Outcome", evidence.Stopped),
		))
	})

	It("fails when its tags select nothing, although some tasks always run", func() {
		w := play(`
  - {name: untagged, playbook: always.yml}
  - {name: by-its-other-tag, playbook: always.yml, tags: facts}
  - {name: right, playbook: tagged.yml, tags: runtime}
  - {name: mistyped, playbook: tagged.yml, tags: runtmie}
`)
		w.write("always.yml", "[{hosts: all, gather_facts: false, tasks: [{debug: , tags: [always, facts]}]}]")
		w.write("tagged.yml", `[{hosts: all, gather_facts: false, handlers: [{name: Restart, debug: }],
  tasks: [{block: [{debug: , changed_when: true, notify: Restart}], tags: always}, {debug: , tags: runtime}]}]`)
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.report().Findings).To(ConsistOf(having("Rule", "step-failed", "Step", "mistyped", "Message", ContainSubstring("ran no task"))))
	})

	DescribeTable("fails, and ends the run,", func(step string, finding ...any) {
		w := play("  - " + step + "\n  - {name: next, run: 'true'}\n")
		w.write("fails.yml", "[{hosts: all, gather_facts: false, tasks: [{name: Ignored, fail: {}, ignore_errors: true}, {name: Break, fail: {msg: broken}}]}]")
		w.write("nobody.yml", "[{hosts: absent, tasks: [{ping: }]}]")
		w.write("empty.yml", "[{hosts: all, gather_facts: false, tasks: [{debug: }]}]")
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.report().Findings).To(ConsistOf(having(append([]any{"Rule", "step-failed", "Step", "s"}, finding...)...)))
		Expect(w.saved().Steps).To(HaveLen(1))
	},
		Entry("at a script's first error", `{name: s, run: "echo last words; (exit 7); echo unreached"}`,
			"Node", "n1", "Message", ContainSubstring("exit status 7"), "Detail", "last words"),
		Entry("when a script hangs", `{name: s, run: "sleep 600", timeout: 1s}`, "Message", ContainSubstring("timed out")),
		Entry("when its file never comes", `{name: s, run: "true", until: {file: /never}}`, "Message", ContainSubstring("without creating /never")),
		Entry("when its file is there already", `{name: s, run: "true", until: {file: /etc/passwd}}`, "Message", ContainSubstring("exists before")),
		Entry("at a task that fails", `{name: s, playbook: fails.yml}`, "Node", "n1", "Task", "Break", "Detail", "broken"),
		Entry("when a playbook matches no host", `{name: s, playbook: nobody.yml}`, "Message", ContainSubstring("ran no task")),
		Entry("when its task never comes", Label("slow"), `{name: s, playbook: empty.yml, until: {task: Never}}`, "Message", ContainSubstring(`named "Never"`)),
	)

	It("gets its files, streams its output, and may leave a server running", func() {
		w := newWorkspace(`
nodes: [{name: n1}, {name: late.example.test, joins: grow}]
steps:
  - name: serve
    copy: [{from: site, to: /srv/site}]
    run: |
      /srv/site/start
      until curl -fs http://127.0.0.1:8000/page; do sleep 0.1; done
  - {name: grow, node: late.example.test, run: "curl -fsS http://n1:8000/page"}
`)
		w.write("site/page", "the page\n")
		w.write("site/start", "#!/bin/sh\npython3 -m http.server -d /srv/site &\n")
		session := w.run("--verbose")
		Expect(session).To(gexec.Exit(0))
		Expect(session.Err).To(gbytes.Say(`(?s)\| the page.*serve: succeeded.*\| the page.*grow: succeeded`))
		Expect(os.ReadFile(w.output(w.saved().Steps[1].Log))).To(BeEquivalentTo("the page\n"))
	})

	It("says what a user's own image lacks", func(ctx SpecContext) {
		w := play("  - {name: s, playbook: site.yml}\n")
		Expect(w.run("--pause-after", "nonesuch")).To(gexec.Exit(2))
		w.write("it.yaml", "{version: 1, nodes: [{name: n1, image: ansible-debian12}], steps: [{name: s, playbook: site.yml}]}")
		Expect(w.run()).To(gexec.Exit(125))
		Expect(w.report().Gaps).To(ConsistOf(MatchRegexp(`n1 .*the image lacks .*sshd`)))
		Expect(remains(ctx, connect(ctx), w.saved().Lab)).To(BeEmpty())
	})
})
