package scenarios_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness/evidence"
)

var _ = Describe("A shell installer on the controller", Label("slow", "controller"), func() {
	const scenario = `nodes: [{name: n1, user: deploy}, {name: n2, joins: grow}]
internet: {direct: serve, files: [{url: "http://dl.example.test/*", text: hello}]}
steps:
  - name: install
    node: controller
    copy: [{from: install.sh, to: /root/install.sh}]
    run: http_proxy=$LAB_PROXY_URL no_proxy=localhost,127.0.0.1,n1,10.77.0.11 ./install.sh $LAB_NODES
  - name: grow
    node: controller
    expect: {settings: unchanged}
    run: |
      [ "$LAB_NODES" = "n1 n2" ]
      login() { ssh -o StrictHostKeyChecking=yes -o BatchMode=yes "$1" id -un; }
      [ "$(login n1) $(login 10.77.0.11) $(login root@n1) $(login n2) $(login 10.77.0.12)" = "deploy deploy root root root" ]
      [ "$(ssh-keyscan n2 2>/dev/null | cut -d' ' -f2)" = ssh-ed25519 ]
      ssh n1 'gpg --version && git --version && unzip -v && lsb_release -cs' >/dev/null
      %s
`
	const installer = `#!/bin/sh -e
%s curl -fsS http://dl.example.test/manifest
for node; do
  ssh "$node" "export http_proxy=$http_proxy no_proxy=$no_proxy; sudo %s curl -fsS http://dl.example.test/tool"
done
`
	It("passes if it takes the proxy along through ssh and sudo", func() {
		w := newWorkspace(fmt.Sprintf(scenario, ""))
		w.write("install.sh", fmt.Sprintf(installer, "", "--preserve-env=http_proxy,no_proxy"))
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.flows()).To(ContainElements(
			having("Node", "controller", "Step", "install", "Exe", "/usr/bin/curl", "Route", evidence.Proxied),
			having("Node", "n1", "Step", "install", "Exe", "/usr/bin/curl", "Unit", "", "Route", evidence.Proxied),
		))
	})

	It("fails at its line if it loses the proxy, here or on a node", func() {
		w := newWorkspace(fmt.Sprintf(scenario, `git config --global http.proxy "$LAB_PROXY_URL"`))
		w.write("install.sh", fmt.Sprintf(installer, "env -i", ""))
		Expect(w.run()).To(gexec.Exit(1))
		at := func(line int) OmegaMatcher { return HaveExactElements(having("File", "it.yaml", "Line", line)) }
		Expect(w.report().Findings).To(ContainElement(having("Rule", "setting-drift", "Node", "controller", "Source", at(9))))
		var bypassing []string
		for _, f := range w.report().Findings {
			if f.Rule == "bypass" {
				Expect(f).To(having("Exe", "/usr/bin/curl", "Source", HaveExactElements(
					having("File", "install.sh", "Line", map[string]int{"controller": 2, "n1": 4}[f.Node]), having("File", "it.yaml", "Line", 5))))
				bypassing = append(append(bypassing, f.Node), f.Nodes...)
			}
		}
		Expect(bypassing).To(ContainElements("controller", "n1"))
	})
})

var _ = Describe("The user that Ansible logs in as", Label("slow", "controller"), func() {
	It("is the node's, or else the one that the project names, and is in ansible_user", func() {
		w := newWorkspace(`
nodes:
  - {name: plain, login_proxy: {no_proxy: "localhost,127.0.0.1,plain,cloud,own,10.77.0.11,10.77.0.12,10.77.0.13"}}
  - {name: cloud, user: admin}
  - {name: own, user: deploy, vars: {ansible_user: root}}
steps: [{name: deploy, playbook: site.yml}]
`)
		w.write("site.yml", `
- hosts: all
  gather_facts: false
  vars: {want: {plain: root, cloud: admin, own: root}}
  tasks:
    - {command: id -un, register: login}
    - {shell: 'echo "$(id -un)$http_proxy"', become: true, register: raised}
    - assert:
        that:
          - login.stdout == want[inventory_hostname]
          - ansible_user == login.stdout
          - hostvars.plain.ansible_user == 'root'
          - raised.stdout == 'root'
- hosts: plain
  gather_facts: false
  tasks:
    - shell: useradd -m -p '*' made && cp -r /root/.ssh /home/made/ && chown -R made /home/made
- hosts: plain
  gather_facts: false
  vars: {second: made}
  remote_user: "{{ second }}"
  tasks:
    - command: sh -c '[ "$(id -un) {{ ansible_user }}" = "made made" ]'
    - {command: "sh -c '[ $(id -un) = root ]'", remote_user: root}
    - {command: "sh -c '[ $(id -un) = root ]'", remote_user: "{{ ansible_user | default('root') }}"}
    - {command: "sh -c '[ $(id -un) = admin ]'", delegate_to: cloud}
`)
		Expect(w.run()).To(gexec.Exit(0))
	})

	It("is refused if it is an account that cannot log in", func() {
		session := newWorkspace("nodes: [{name: n1, user: nobody}]\nsteps: [{name: s, run: 'true'}]").run()
		Expect(session).To(gexec.Exit(125))
		Expect(string(session.Out.Contents())).To(ContainSubstring("add the user nobody: the image has a system account of that name"))
	})
})
