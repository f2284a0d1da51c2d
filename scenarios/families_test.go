package scenarios_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness/evidence"
)

var _ = Describe("A node outside Debian's family", Label("slow", "families"), func() {
	It("takes its family's path in Ansible, and its package manager obeys its own proxy setting", func() {
		w := newWorkspace(`
nodes:
  - {name: rocky, image: rocky9, groups: [dnf], vars: {facts: Rocky 9 RedHat dnf}}
  - {name: suse, image: opensuse16, groups: [zypper], vars: {facts: openSUSE Leap 16 Suse zypper}}
  - {name: alma, image: alma9, vars: {facts: AlmaLinux 9 RedHat dnf}}
  - {name: oracle, image: oracle9, vars: {facts: OracleLinux 9 RedHat dnf}}
  - {name: centos, image: centos8, vars: {facts: CentOS 8 RedHat dnf}}
  - {name: rhel8, image: rhel8, vars: {facts: RedHat 8 RedHat dnf}}
  - {name: rhel9, image: rhel9, vars: {facts: RedHat 9 RedHat dnf}}
  - {name: fedora, image: fedora42, vars: {facts: Fedora 42 RedHat dnf}}
  - {name: coreos, image: fedora-coreos, vars: {facts: Fedora 42 RedHat atomic_container}}
  - {name: flatcar, image: flatcar, vars: {facts: Flatcar 4230 Flatcar unknown}}
ansible: {image: ansible-debian13}
internet:
  direct: serve
  packages:
    - {repository: "https://packages.distribution.test/rpm", format: rpm, name: greeter, files: {/usr/bin/greet: "#!/bin/sh\necho hello\n"}}
steps:
  - {name: deploy, playbook: site.yml}
  - {name: dnf-without, node: rocky, run: "sed -i /^proxy/d /etc/yum.conf --follow-symlinks; yum --refresh makecache"}
  - {name: zypper-without, node: suse, run: "sed -i /PROXY_ENABLED/d /etc/sysconfig/proxy; zypper refresh --force"}
`)
		w.write("site.yml", `
- hosts: all
  gather_subset: [min]
  tasks:
    - ansible.builtin.assert:
        that: ([ansible_distribution, ansible_distribution_major_version, ansible_os_family, ansible_pkg_mgr] | join(' ')).startswith(facts)
        fail_msg: "{{ [ansible_distribution, ansible_distribution_major_version, ansible_os_family, ansible_pkg_mgr] }}"
- hosts: dnf:zypper
  gather_facts: false
  tasks:
    - ansible.builtin.lineinfile: {path: /etc/dnf/dnf.conf, line: "proxy={{ lab_proxy_url }}"}
      when: "'dnf' in group_names"
    - ansible.builtin.copy: {dest: /etc/sysconfig/proxy, content: "PROXY_ENABLED=yes\nHTTPS_PROXY={{ lab_proxy_url }}\n"}
      when: "'zypper' in group_names"
    - ansible.builtin.package: {name: [curl, greeter], update_cache: true}
    - ansible.builtin.command: greet
    - ansible.builtin.yum: {name: "*", state: latest}
      when: "'dnf' in group_names"
`)
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.report().Findings).To(ConsistOf(
			having("Rule", "bypass", "Step", "dnf-without", "Node", "rocky"),
			having("Rule", "bypass", "Step", "zypper-without", "Node", "suse"),
			having("Rule", "setting-ineffective", "Step", "zypper-without", "File", "/etc/sysconfig/proxy"),
		))
		Expect(w.flows()).To(ContainElements(
			having("Route", evidence.Proxied, "Step", "deploy", "Node", "rocky", "Target", "packages.distribution.test:443"),
			having("Route", evidence.Proxied, "Step", "deploy", "Node", "suse", "Target", "packages.distribution.test:443"),
		))
		Expect(w.report().Notes).To(ContainElements(
			MatchRegexp(`^rocky .* real .*Rocky Linux 9`),
			HavePrefix("centos did not run the real CentOS Linux 8, but debian13"),
		))
	})
})
