package scenarios_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

var _ = Describe("A rerun", Label("slow", "kept"), func() {
	It("serves what has been edited under internet", func() {
		const scenario = `
nodes: [{name: n1}]
internal: [corp.test]
steps:
  - name: deploy
    run: |
      export http_proxy=$LAB_PROXY_URL no_proxy=localhost,127.0.0.1,n1,$LAB_ADDRESS,corp.test
      echo 'deb http://deb.example.test/ ./' >/etc/apt/sources.list
      apt-get update -o APT::Update::Error-Mode=any
      [ "$(curl -fsS http://dl.example.test:8080/tool)" = right ]
      curl -fsS http://files.corp.test/page
      git ls-remote http://git.example.test/app
      apt-get install -y added
internet:
  packages: [{repository: "http://deb.example.test", name: %s}]
`
		w := newWorkspace(fmt.Sprintf(scenario, "first"))
		Expect(w.run("--keep")).To(gexec.Exit(1))
		lab := w.saved().Lab
		DeferCleanup(func() { w.launch("down", lab).Wait(patience) })

		w.write("it.yaml", "version: 1"+fmt.Sprintf(scenario, "added")+`
  files: [{url: "http://dl.example.test:8080/tool", path: tool}, {url: "http://files.corp.test/page"}]
  git: [{url: "http://git.example.test/app"}]
`)
		w.write("tool", "wrong")
		Expect(w.command("rerun", "--lab", lab, "deploy")).To(gexec.Exit(1))
		Expect(w.report().Findings).To(ConsistOf(having("Rule", "step-failed", "Source", ConsistOf(having("File", "it.yaml", "Line", 5)))))

		By("copying a served file again, although the scenario is the same")
		w.write("tool", "right")
		Expect(w.command("rerun", "--lab", lab, "deploy")).To(gexec.Exit(0))
		Expect(w.command("check", w.output(""))).To(gexec.Exit(0))

		By("no longer serving what was removed")
		w.write("it.yaml", "version: 1"+fmt.Sprintf(scenario, "added"))
		Expect(w.command("rerun", "--lab", lab, "deploy")).To(gexec.Exit(1))
	})
})
