package scenarios_test

import (
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
)

var _ = Describe("An output folder", Label("slow", "saved"), func() {
	It("never shows a pass that the last run did not earn", func() {
		scenario := func(script string) string {
			return "nodes: [{name: n1}]\nsteps: [{name: deploy, proxy: none, run: '" + script + "'}]\nrules: {mirror-miss: error}\n"
		}
		w := newWorkspace(scenario("true"))
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.command("check", "proxygate-out")).To(gexec.Exit(0))

		By("noticing a saved scenario that has lost its end")
		text, err := os.ReadFile(w.output("scenario.yaml"))
		Expect(err).NotTo(HaveOccurred())
		start, _, found := strings.Cut(string(text), "rules:")
		Expect(found).To(BeTrue())
		Expect(os.WriteFile(w.output("scenario.yaml"), []byte(start), 0o644)).To(Succeed())
		Expect(w.command("check", "proxygate-out")).To(And(gexec.Exit(125), gbytes.Say("scenario.yaml was cut short")))

		By("leaving no verdict when the next run is killed")
		w.write("it.yaml", "version: 1\n"+scenario("sleep 600"))
		session := w.start("run", "it.yaml")
		Eventually(session.Err, patience).Should(gbytes.Say("deploy: started"))
		Eventually(session.Kill(), patience).Should(gexec.Exit())
		Expect(w.output("report.json")).NotTo(BeAnExistingFile())
		Expect(w.command("check", "proxygate-out")).To(gexec.Exit(125))

		By("not passing a crash that a baseline accepts")
		w.write("it.yaml", "version: 1\n"+scenario("ls /missing"))
		w.write("known.yaml", "{version: 1, accept: [{rule: step-failed, reason: known}]}")
		Expect(w.run("--baseline", "known.yaml")).To(gexec.Exit(125))
		Expect(w.report()).To(having("Accepted", HaveLen(1), "GapDetails", ConsistOf(having("Kind", BeEquivalentTo("step-failed"), "Step", "deploy"))))
	})
})
