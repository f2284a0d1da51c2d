package scenarios_test

import (
	"os"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

var _ = Describe("The reports of a project in a subfolder of its repository", Label("slow"), func() {
	It("all lead to the line of the task, and mask the secret beside it", func() {
		w := newWorkspace(`
nodes: [{name: n1}]
steps: [{name: deploy, playbook: deploy/site.yml}]
`)
		w.write("deploy/site.yml", `- hosts: all
  gather_facts: false
  vars: {db_password: not-for-the-reports}
  tasks:
    - {name: Fetch <b>, shell: "curl http://dl.example.test/ || true"}
    - {name: Skipped, get_url: {url: "http://dl.example.test/", dest: /tmp/x}, when: false}
`)
		Expect(exec.Command("git", "init", "-q", w.dir).Run()).To(Succeed())
		w.env = []string{"GITHUB_ACTIONS=true"}

		session := w.run()
		Expect(session).To(gexec.Exit(1))
		Expect(string(session.Out.Contents())).To(And(
			ContainSubstring("::error file=deploy/site.yml,line=5,"),
			MatchRegexp(`(?m)^(deploy/)?site.yml:5: error bypass`),
			MatchRegexp(`(?m)^FAIL it: 1 error; reached 1 of 2 proxy sites$`),
		))
		for file, text := range map[string]string{
			"report.html":  `class="marked" data-line="5">    - {name: Fetch &lt;b&gt;`,
			"junit.xml":    `file="deploy/site.yml" line="5"`,
			"report.sarif": `"uri": "deploy/site.yml"`,
		} {
			Expect(os.ReadFile(w.output(file))).To(ContainSubstring(text))
		}
		expectNowhere(session, []string{"not-for-the-reports"}, w.output(""))
	})
})

var _ = It("The report counts no task of a step's own plays among the project's proxy sites", Label("slow"), func() {
	w := newWorkspace(`
nodes: [{name: n1}]
steps:
  - name: deploy
    playbook: own.yml
    plays: |
      - hosts: all
        gather_facts: false
        roles: [app]
        tasks: [{get_url: {url: "http://dl.example.test/own", dest: /tmp/x}, when: false}]
`)
	w.write("roles/app/tasks/main.yml", `[{shell: "curl http://dl.example.test/ || true"}]`)
	Expect(string(w.run().Out.Contents())).To(ContainSubstring("reached 1 of 1 proxy site"))
})
