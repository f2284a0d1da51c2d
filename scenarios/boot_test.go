package scenarios_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

var _ = Describe("A node", Label("slow", "boot"), func() {
	It("boots the same from an image with a cgroup volume and an unreadable shadow file, whatever the engine's defaults", func(ctx context.Context) {
		built := newWorkspace("").command("images", "debian12")
		Expect(built).To(gexec.Exit(0))
		e := connect(ctx)
		made, err := e.Client.ContainerCreate(ctx, client.ContainerCreateOptions{
			Config:     &container.Config{Image: strings.TrimSpace(string(built.Out.Contents())), Entrypoint: []string{"chmod", "000", "/etc/shadow"}},
			HostConfig: &container.HostConfig{NetworkMode: "none"},
		})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func(ctx context.Context) {
			Expect(e.Client.ContainerRemove(ctx, made.ID, client.ContainerRemoveOptions{Force: true})).Error().NotTo(HaveOccurred())
		})
		ended := e.Client.ContainerWait(ctx, made.ID, client.ContainerWaitOptions{Condition: container.WaitConditionNextExit})
		Expect(e.Client.ContainerStart(ctx, made.ID, client.ContainerStartOptions{})).Error().NotTo(HaveOccurred())
		Eventually(ended.Result, patience).Should(Receive(HaveField("StatusCode", BeZero())))
		image := "localhost/proxygate-test/volume:" + strings.ToLower(rand.Text())
		Expect(e.Client.ContainerCommit(ctx, made.ID, client.ContainerCommitOptions{Reference: image, Changes: []string{"VOLUME /sys/fs/cgroup"}})).Error().NotTo(HaveOccurred())
		DeferCleanup(func(ctx context.Context) {
			Expect(e.Client.ImageRemove(ctx, image, client.ImageRemoveOptions{})).Error().NotTo(HaveOccurred())
		})

		w := newWorkspace(fmt.Sprintf(`
nodes: [{name: n1, image: %q}]
steps:
  - name: look
    run: |
      test "$(stat -c %%a /etc/shadow)" = 400
      test -z "$(ip -6 address)"
      systemd-run --quiet --wait --unit fetcher curl -s http://dl.example.test || true
      mkfifo /tmp/go; echo waiting; cat /tmp/go
`, image))
		session := startWaiting(w)
		node, err := e.Client.ContainerInspect(ctx, w.container("n1"), client.ContainerInspectOptions{})
		Expect(err).NotTo(HaveOccurred())
		Expect(node.Container.HostConfig.Init).To(HaveValue(BeFalse()))
		execIn(ctx, e, w.container("n1"), "echo >/tmp/go")
		Eventually(session, patience).Should(gexec.Exit(1))
		Expect(w.report().Findings).To(ConsistOf(having("Rule", "bypass", "Unit", "fetcher.service")))
	})
})
