package scenarios_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness/evidence"
)

var _ = Describe("A pull", Label("slow", "pull"), func() {
	const scenario = `
nodes: [{name: n1, packages: [busybox-static, docker.io, podman]}]
internet: {direct: serve, images: [{name: "registry.example.test/*"}]}
steps:
  - name: configure
    run: |
      printf '[storage]\ndriver="vfs"\nrunroot="/run/containers/storage"\ngraphroot="/var/lib/containers/storage"\n' >/etc/containers/storage.conf
      printf 'HTTPS_PROXY=%%s\nNO_PROXY=localhost,127.0.0.1,n1,10.77.0.11\n' "$LAB_PROXY_URL" >%s
      mkdir -p /etc/systemd/system/docker.service.d
      printf '[Service]\nEnvironmentFile=/etc/environment\n' >/etc/systemd/system/docker.service.d/proxy.conf
      systemctl daemon-reload
      systemctl restart docker
  - {name: docker, pull: "registry.example.test/first:1"}
  - name: remove docker
    run: |
      docker image inspect registry.example.test/first:1 >/dev/null
      systemctl stop docker.socket docker containerd
      rm -f /run/docker.sock $(command -v dockerd containerd)
  - {name: podman, pull: "registry.example.test/second:1"}
  - {name: check, run: "podman image exists registry.example.test/second:1"}
`
	DescribeTable("goes through Docker or Podman", func(file string, status int, route evidence.Route) {
		w := newWorkspace(fmt.Sprintf(scenario, file))
		Expect(w.run()).To(gexec.Exit(status))
		Expect(w.saved().Steps).To(And(HaveLen(5), HaveEach(HaveField("Outcome", evidence.Succeeded))))
		Expect(w.flows()).To(ContainElements(
			having("Step", "docker", "Unit", "docker.service", "Route", route),
			having("Step", "podman", "Exe", "/usr/bin/podman", "Route", route),
		))
	},
		Entry("and passes if they have the proxy", "/etc/environment", 0, evidence.Proxied),
		Entry("and fails if they do not", "/dev/null", 1, evidence.Direct),
	)

	It("fails at once on a node with no runtime", func() {
		// A pull that waited for a runtime would time out instead.
		w := newWorkspace("nodes: [{name: n1}]\nsteps: [{name: pull, pull: registry.example.test/app, timeout: 15s}]")
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.saved().Steps).To(ConsistOf(having(
			"Outcome", evidence.Failed, "Failures", ConsistOf(HaveField("Output", ContainSubstring("the node has no container runtime"))),
		)))
	})
})
