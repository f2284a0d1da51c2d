package scenarios_test

import (
	"context"
	"os"
	"syscall"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/evidence"
)

// waiting makes one good request, then waits in its second step until /tmp/go is written.
const waiting = `
nodes: [{name: n1}]
internet: {files: [{url: "http://dl.example.test/tool", text: hello}]}
steps:
  - {name: fetch, run: 'curl -fsS -x "$LAB_PROXY_URL" http://dl.example.test/tool; mkfifo /tmp/go'}
  - {name: wait, run: "echo waiting; cat /tmp/go"}
`

func startWaiting(w *workspace) *gexec.Session {
	GinkgoHelper()
	session := w.start("run", "-v", "it.yaml")
	Eventually(session.Err, patience).Should(gbytes.Say("waiting"))
	return session
}

// expectNoVerdict checks that a broken run says why, blames nobody, and keeps what it had recorded.
func expectNoVerdict(w *workspace, session *gexec.Session, why string) {
	GinkgoHelper()
	Eventually(session, patience).Should(gexec.Exit(125))
	Expect(session.Out).To(gbytes.Say(why))
	Expect(w.report()).To(having("Verdict", evidence.Inconclusive, "Findings", BeEmpty(), "Gaps", ContainElement(MatchRegexp(why))))
	Expect(w.flows()).To(ConsistOf(having("Step", "fetch", "Target", "dl.example.test:80")))
	Expect(w.command("check", w.output(""))).To(gexec.Exit(125))
}

var _ = Describe("A run", Label("trust"), func() {
	var w *workspace
	var e *engine.Engine
	BeforeEach(func(ctx context.Context) { w, e = newWorkspace(waiting), connect(ctx) })
	kill := func(ctx context.Context, member string) {
		Expect(e.Client.ContainerKill(ctx, w.container(member), client.ContainerKillOptions{})).Error().NotTo(HaveOccurred())
	}

	It("passes, and leaves nothing, if nothing is broken", func(ctx context.Context) {
		session := startWaiting(w)
		Expect(remains(ctx, e, w.saved().Lab)).NotTo(BeEmpty())
		execIn(ctx, e, w.container("n1"), "echo >/tmp/go")
		Eventually(session, patience).Should(gexec.Exit(0))
		Expect(remains(ctx, e, w.saved().Lab)).To(BeEmpty())
	})

	DescribeTable("has no verdict, keeps its evidence and leaves nothing", func(ctx context.Context, why string, harm func(context.Context, *gexec.Session)) {
		session := startWaiting(w)
		harm(ctx, session)
		expectNoVerdict(w, session, why)
		Expect(remains(ctx, e, w.saved().Lab)).To(BeEmpty())
	},
		Entry("when the gateway is killed", "the gateway stopped", func(ctx context.Context, _ *gexec.Session) { kill(ctx, "_gateway") }),
		Entry("when a node is killed", "the observer on n1 is gone", func(ctx context.Context, _ *gexec.Session) { kill(ctx, "n1") }),
		Entry("when the observer is killed", "the observer on n1 is gone", func(ctx context.Context, _ *gexec.Session) {
			execIn(ctx, e, w.container("n1"), "(sleep 0.5; pkill -KILL -f '__proxygate [a]gent') &>/dev/null &")
		}),
		Entry("after SIGINT", "interrupted", func(_ context.Context, session *gexec.Session) { session.Interrupt() }),
		Entry("after SIGTERM", "interrupted", func(_ context.Context, session *gexec.Session) { session.Terminate() }),
	)

	It("leaves nothing if it is interrupted while the lab starts", func(ctx context.Context) {
		session := w.start("run", "it.yaml")
		Eventually(func() error { _, err := os.Stat(w.output("run.json")); return err }, patience, "10ms").Should(Succeed())
		Eventually(func() string { return w.saved().Lab }, patience, "10ms").ShouldNot(BeEmpty())
		Eventually(remains, patience, "10ms").WithArguments(ctx, e, w.saved().Lab).ShouldNot(BeEmpty())
		Eventually(session.Interrupt(), patience).Should(gexec.Exit(125))
		Expect(remains(ctx, e, w.saved().Lab)).To(BeEmpty())
	})

	It("refuses a second run into its folder", func(ctx context.Context) {
		session := startWaiting(w)
		second := w.run()
		Expect(second).To(gexec.Exit(2))
		Expect(second.Err).To(gbytes.Say("another run is writing there"))
		execIn(ctx, e, w.container("n1"), "echo >/tmp/go")
		Eventually(session, patience).Should(gexec.Exit(0))
	})

	It("leaves no earlier verdict when its rerun is killed", func() {
		Expect(w.run("--pause-after", "fetch")).To(gexec.Exit(0))
		lab := w.saved().Lab
		DeferCleanup(func() { w.launch("down", lab).Wait(patience) })
		Expect(w.output("report.json")).To(BeARegularFile())
		rerun := w.start("rerun", "-v", "--lab", lab, "wait")
		Eventually(rerun.Err, patience).Should(gbytes.Say("waiting"))
		Expect(w.command("rerun", "--lab", lab, "fetch")).To(gexec.Exit(2))
		Eventually(rerun.Kill(), patience).Should(gexec.Exit())
		Expect(w.output("report.json")).NotTo(BeAnExistingFile())
		Expect(w.output("junit.xml")).NotTo(BeAnExistingFile())
	})

	It("has no verdict without an engine", func() {
		w.env = []string{"DOCKER_HOST=unix://" + w.dir + "/absent.sock"}
		Expect(w.run()).To(gexec.Exit(125))
		Expect(w.report()).To(having("Verdict", evidence.Inconclusive, "Gaps", ConsistOf(ContainSubstring("absent.sock"))))
	})

	It("sweeps what SIGKILL left, but no live lab, kept lab or stranger", func(ctx context.Context) {
		live, kept := newWorkspace(waiting), newWorkspace(waiting)
		liveSession := startWaiting(live)
		Expect(kept.run("--pause-after", "fetch")).To(gexec.Exit(0))
		DeferCleanup(func() { Expect(kept.launch("down", kept.saved().Lab).Wait(patience)).To(gexec.Exit(0)) })
		stranger, remove, err := e.Create(ctx, &container.Config{Image: live.saved().Nodes[0].ImageID, Cmd: []string{"true"}}, &container.HostConfig{NetworkMode: "none"})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(remove)
		liveBefore, keptBefore := remains(ctx, e, live.saved().Lab), remains(ctx, e, kept.saved().Lab)

		Eventually(startWaiting(w).Signal(syscall.SIGKILL), patience).Should(gexec.Exit())
		Expect(w.command("check", w.output(""))).To(gexec.Exit(125))
		// Another spec's run may sweep it first, and then there is no gateway at all.
		Eventually(func() bool {
			gateway, err := e.Client.ContainerInspect(ctx, w.container("_gateway"), client.ContainerInspectOptions{})
			return err == nil && gateway.Container.State.Running
		}, patience).Should(BeFalse())
		Expect(newWorkspace("nodes: [{name: n1}]\nsteps: [{name: s, run: 'true'}]").run()).To(gexec.Exit(0))

		Expect(remains(ctx, e, w.saved().Lab)).To(BeEmpty())
		Expect(remains(ctx, e, live.saved().Lab)).To(ConsistOf(liveBefore))
		Expect(remains(ctx, e, kept.saved().Lab)).To(ConsistOf(keptBefore))
		Expect(e.Client.ContainerInspect(ctx, stranger, client.ContainerInspectOptions{})).Error().NotTo(HaveOccurred())
		execIn(ctx, e, live.container("n1"), "echo >/tmp/go")
		Eventually(liveSession, patience).Should(gexec.Exit(0))
	})
})
