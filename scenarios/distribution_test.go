package scenarios_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness/evidence"
)

var _ = Describe("The distribution's repository", Label("slow", "distribution"), func() {
	It("serves each node its own packages through the proxy, whatever the allow list", func(ctx context.Context) {
		w := newWorkspace(`
nodes: [{name: n1}, {name: n2, image: debian13}]
proxy: {allow: [dl.example.test]}
internet:
  packages:
    - {repository: "http://packages.distribution.test/debian", name: greeter, files: {/usr/bin/greet: "#!/bin/sh\necho hello\n"}}
steps:
  - name: shell
    run: |
      export http_proxy=$LAB_PROXY_URL no_proxy=localhost,n1,n2,10.77.0.11,10.77.0.12 DEBIAN_FRONTEND=noninteractive
      before=$(dpkg --verify curl bash dash libc6 sudo | grep -v ^missing || true)
      apt-get purge -y wget
      apt-get update --error-on=any
      apt-get --simulate dist-upgrade | grep '^0 upgraded'
      apt-get install -y curl wget greeter
      apt-get install -y --reinstall curl bash dash libc6 sudo
      [ "$(dpkg --verify curl bash dash libc6 sudo wget | grep -v ^missing || true)" = "$before" ]
      [ "$(greet)" = hello ]
      wget --version
      test -u /usr/bin/sudo
  - {name: ansible, playbook: site.yml}
`)
		w.write("site.yml", `
- hosts: n1
  gather_facts: false
  environment: {http_proxy: "{{ lab_proxy_url }}", no_proxy: "localhost,n1,n2,10.77.0.11,10.77.0.12"}
  tasks:
    - ansible.builtin.apt: {name: [curl, rsync], state: latest, update_cache: true}
`)
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.report().Findings).To(BeEmpty())
		Expect(w.flows()).To(ContainElements(
			having("Route", evidence.Proxied, "Node", "n1", "Status", 200, "URL", MatchRegexp(`/wget_.*\.deb$`)),
			having("Route", evidence.Proxied, "Node", "n2", "Status", 200, "URL", HaveSuffix("/dists/trixie/InRelease")),
			having("Route", evidence.Proxied, "Step", "ansible", "Target", "packages.distribution.test:80"),
		))
		Expect(remains(ctx, connect(ctx), w.saved().Lab)).To(BeEmpty())
	})

	It("makes an apt that was not given the proxy a bypass, although apt itself succeeds", func() {
		w := newWorkspace(`
nodes: [{name: n1}]
steps:
  - {name: packages, run: "apt-get update -o Acquire::Retries=0; apt-get install -y rsync"}
`)
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.saved().Steps).To(HaveEach(HaveField("Outcome", evidence.Succeeded)))
		Expect(w.report().Findings).To(ConsistOf(having("Rule", "bypass", "Target", "packages.distribution.test:80")))
	})

	// No Red Hat-like image can be built without a registry, so Debian's dnf is given the source that such a node gets.
	It("lets dnf refresh through the proxy, and makes it a bypass without", func() {
		w := newWorkspace(`
nodes: [{name: n1, packages: [dnf]}]
steps:
  - name: with-proxy
    run: |
      mkdir -p /etc/yum.repos.d
      printf '[baseos]\nbaseurl=https://packages.distribution.test/rpm\ngpgcheck=0\nskip_if_unavailable=0\n' >/etc/yum.repos.d/stock.repo
      dnf --releasever=9 --setopt=proxy=$LAB_PROXY_URL makecache
  - {name: without, run: "dnf --releasever=9 --refresh --setopt=retries=1 makecache || true"}
`)
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.report().Findings).To(ConsistOf(having("Rule", "bypass", "Step", "without", "Steps", BeEmpty(), "Target", "packages.distribution.test:443")))
	})
})
