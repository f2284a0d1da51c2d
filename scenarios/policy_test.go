package scenarios_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/matchers"
	"github.com/proxygate/proxygate/harness/scenario"
	"github.com/proxygate/proxygate/harness/suite"
)

var _ = Describe("A policy", Label("slow", "policy"), func() {
	It("does not stop an open lab whose components come later, though a whole run must test them", func(ctx SpecContext) {
		lab := suite.Start(ctx, &scenario.Scenario{
			Name: "early", Nodes: []scenario.Node{{Name: "n1"}},
			Components: []scenario.Component{{Name: "store", Match: scenario.Match{Unit: "store"}, Proxy: scenario.Forbidden}},
		})
		early, err := lab.Run(ctx, scenario.Step{Name: "prepare", Run: "true"})
		Expect(early, err).To(matchers.Pass())
		Expect(early.Report.Findings).To(BeEmpty())
		Expect(early.Report.Notes).To(ContainElement(ContainSubstring("so far, none of the scenario's components")))
		_, err = harness.Check(early.Dir, nil)
		Expect(err).To(MatchError(ContainSubstring("none of the scenario's components")))

		Expect(lab.Run(ctx, scenario.Step{Name: "leak", Run: "systemd-run --unit=store -E https_proxy=$LAB_PROXY_URL sleep infinity"})).
			To(matchers.HaveFinding("proxy-leak"))
		Expect(lab.Close()).To(Succeed())

		whole, err := harness.Run(ctx, early.Scenario, harness.Options{Out: GinkgoT().TempDir()})
		Expect(err).To(MatchError(ContainSubstring("none of the scenario's components")))
		Expect(whole.Report.Verdict).To(Equal(evidence.Inconclusive))
	}, SpecTimeout(2*patience))

	It("that learn proposes fails a runtime without the proxy, and passes it once it has one", func() {
		w := newWorkspace("\n" + strings.Replace(textOf("testdata/policy/runtime.yaml"), "version: 1\n", "", 1))
		w.write("site.yml", textOf("testdata/policy/site.yml"))
		Expect(w.run()).To(gexec.Exit(0))
		proposal := string(w.command("learn", w.output("")).Out.Contents())
		Expect(proposal).To(And(
			ContainSubstring(`match: {unit: "docker.service"}, proxy: configured, client: go}`), ContainSubstring(`match: {task: "Get the installer"}`),
			Not(ContainSubstring("python3\"")), Not(ContainSubstring("proxy: forbidden")),
		))

		accepted := textOf("testdata/policy/runtime.yaml") + proposal
		w.write("it.yaml", accepted)
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.report().Findings).To(ConsistOf(And(
			having("Rule", "proxy-unconfigured", "Unit", "docker.service"), HaveField("Source", ContainElement(HaveField("File", "site.yml"))),
		)))

		w.write("it.yaml", strings.Replace(accepted, "for_docker: false", "for_docker: true", 1))
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.report().Findings).To(BeEmpty())
	})
})

var _ = Describe("A bypass whose proxy was dropped on the way", Label("slow", "policy"), func() {
	It("shows the chain of parents and the one that dropped it, and is gone once each keeps it", func(ctx SpecContext) {
		run := func(faulty string) *harness.Result {
			dir := GinkgoT().TempDir()
			for _, name := range []string{"dropped.yaml", "become.yml"} {
				text := strings.ReplaceAll(textOf(filepath.Join("testdata", "policy", name)), "$FAULT", faulty)
				Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)).To(Succeed())
			}
			sc, err := scenario.Load(filepath.Join(dir, "dropped.yaml"))
			Expect(err).NotTo(HaveOccurred())
			return suite.Run(ctx, sc)
		}
		Expect(errorsOf(run("true"))).To(ConsistOf(
			MatchRegexp(`^bypass sudo\.\S+ .*lost at sudo.* parents: sudo \(has the proxy\) > curl$`),
			MatchRegexp(`^bypass su\.\S+ .*lost at su:.* parents: su \(has the proxy\) > .*curl$`),
			MatchRegexp(`^bypass cleared\.\S+ .*env -i.* parents: .*curl$`),
			MatchRegexp(`^bypass path\.\S+ .*env -i.* parents: .*curl$`),
			MatchRegexp(`^bypass kept\.\S+ .*cleared, as by env -i.* parents: sudo \(has the proxy\) > curl$`),
			MatchRegexp(`^bypass wrapper\.\S+ .*calls, which started it, had http_proxy.* parents: calls \(has the proxy\) > curl$`),
			MatchRegexp(`^bypass exec\.\S+ .*through /opt/execs.* parents: .*execs > curl$`),
			MatchRegexp(`^bypass become\.\S+ .*lost at sudo.* parents: sudo \(has the proxy\) > .*python3`),
		))
		Expect(run("false")).To(matchers.Pass())
	}, SpecTimeout(4*patience))
})
