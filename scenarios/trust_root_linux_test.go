package scenarios_test

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/moby/moby/client"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	"golang.org/x/sys/unix"
)

// These mount a file system and start an engine, so they need root: make test-slow.
var _ = Describe("A run", Label("trust", "slow"), func() {
	DescribeTable("has no verdict when the output folder fills up", func(script string) {
		w := newWorkspace("nodes: [{name: n1}]\nrules: {bypass: warning}\nsteps: [{name: quiet, run: 'true'}, {name: loud, run: '" + script + "'}]")
		out := filepath.Join(w.dir, "proxygate-out")
		Expect(os.Mkdir(out, 0o755)).To(Succeed())
		Expect(unix.Mount("tmpfs", out, "tmpfs", 0, "size=256k")).To(Succeed())
		DeferCleanup(unix.Unmount, out, 0)
		session := w.run()
		Expect(session).To(gexec.Exit(125))
		Expect(session.Out).To(gbytes.Say("no space left on device"))
		Expect(w.saved().Steps[0].Name).To(Equal("quiet"))
		Expect(w.command("check", w.output(""))).To(gexec.Exit(125))
	},
		Entry("with a log", "seq 200000"),
		Entry("with flows", "for i in {1..3000}; do : 2>/dev/null </dev/tcp/203.0.113.1/$i || true; done"),
	)

	It("has no verdict when the engine is killed, and the next run sweeps up", func(ctx context.Context) {
		// Socket paths are short, so the spec's own folder will not do.
		dir, err := os.MkdirTemp("", "engine")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(os.RemoveAll, dir)
		private := func(verb string) {
			script := exec.Command("../fixtures/engine.sh", verb)
			script.Env, script.Stderr = append(os.Environ(), "PROXYGATE_ENGINE_DIR="+dir), GinkgoWriter
			Expect(script.Run()).To(Succeed())
		}
		private("start")
		DeferCleanup(private, "stop")

		quick := newWorkspace("nodes: [{name: n1}]\nsteps: [{name: s, run: 'true'}]")
		Expect(quick.run()).To(gexec.Exit(0))
		image, err := connect(ctx).Client.ImageSave(ctx, []string{quick.saved().Nodes[0].Image})
		Expect(err).NotTo(HaveOccurred())
		defer image.Close()
		GinkgoT().Setenv("DOCKER_HOST", "unix://"+dir+"/docker.sock")
		e := connect(ctx)
		loaded, err := e.Client.ImageLoad(ctx, image, client.ImageLoadWithQuiet(true))
		Expect(err).NotTo(HaveOccurred())
		Expect(io.Copy(GinkgoWriter, loaded)).Error().NotTo(HaveOccurred())
		Expect(loaded.Close()).To(Succeed())

		w := newWorkspace(waiting)
		session := startWaiting(w)
		text, err := os.ReadFile(dir + "/docker.pid")
		Expect(err).NotTo(HaveOccurred())
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		Expect(err).NotTo(HaveOccurred())
		Expect(unix.Kill(pid, unix.SIGKILL)).To(Succeed())
		expectNoVerdict(w, session, "the engine stopped answering")

		private("start")
		Expect(remains(ctx, e, w.saved().Lab)).NotTo(BeEmpty())
		Expect(quick.run()).To(gexec.Exit(0))
		Expect(remains(ctx, e, w.saved().Lab)).To(BeEmpty())
	})
})
