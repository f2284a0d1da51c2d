package scenarios_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

var _ = Describe("A playbook that Ansible ends early with status 0", Label("slow", "steps"), func() {
	run := func(fatal string) (*workspace, *gexec.Session) {
		w := newWorkspace("nodes: [{name: n1, image: debian13}, {name: n2, image: debian13}]\nsteps: [{name: deploy, playbook: site.yml}]\n")
		w.write("site.yml", `
- hosts: all
  gather_facts: false
  any_errors_fatal: `+fatal+`
  tasks:
    - {block: [{fail: , when: inventory_hostname == 'n1'}], rescue: [{debug: }]}
    - {block: [{fail: , when: inventory_hostname == 'n2'}], rescue: [{debug: }]}
- {name: The rest, hosts: all, gather_facts: false, tasks: [{debug: }]}
`)
		return w, w.run()
	}

	It("fails its step, and passes once it runs whole", func() {
		w, session := run("true")
		Expect(session).To(gexec.Exit(1))
		Expect(w.report().Findings).To(ContainElement(And(HaveField("Rule", "step-failed"), HaveField("Message", ContainSubstring(`before the play "The rest"`)))))

		_, session = run("false")
		Expect(session).To(gexec.Exit(0))
	})
})
