package scenarios_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness/evidence"
)

// standInWorld has an install script that downloads a service, an archive with a command, and a runtime in a package.
const standInWorld = `
nodes: [{name: n1}]
internet:
  files:
    - {url: "https://dl.example.test/latest/*", redirect: "https://cdn.example.test/v2/*"}
    - {url: "https://keys.example.test/signing", key_of: "https://deb.example.test/debian"}
  images: [{name: "registry.example.test/*"}]
  packages:
    - {repository: "https://deb.example.test/debian", name: runtime-common, scripts: {postinst: "mkdir /etc/runtime; exit 0"}}
    - repository: https://deb.example.test/debian
      name: runtime
      depends: ["runtime-common (>= 1.0)"]
      units: {runtime.service: /usr/bin/runtimed}
      scripts: {postinst: "touch /etc/runtime/configured; exit 0"}
  stand_ins:
    - name: install.sh
      url: https://get.example.test/
      client: curl
      answers:
        - download: {/usr/local/bin/mesh: "https://dl.example.test/latest/mesh"}
          write:
            /etc/mesh.env: "{{proxy_variables}}"
            /etc/systemd/system/mesh.service: |
              [Service]
              Type=notify
              User=nobody
              ProtectSystem=strict
              EnvironmentFile=/etc/mesh.env
              ExecStart=/usr/local/bin/mesh server
              [Install]
              WantedBy=multi-user.target
          start: mesh.service
    - name: mesh
      url: https://cdn.example.test/v2/mesh
      version: mesh v2.0
      answers: [{args: "server *", pull: "registry.example.test/pause:3", listen: 6443}]
    - {name: meshctl, url: "https://dl.example.test/meshctl.tar.gz", file: bin/meshctl, answers: [{args: "join *", print: "joined {{last}}"}]}
    - {name: runtimed, package: runtime, answers: [{listen: /run/containerd/containerd.sock}]}
    - {name: runtimectl, package: runtime, answers: [{args: "pull *", runtime_pull: "{{last}}"}]}
`

const installRuntime = `
      export https_proxy=$LAB_PROXY_URL http_proxy=$LAB_PROXY_URL no_proxy=localhost,127.0.0.1,n1,10.77.0.11
      curl -fsS https://keys.example.test/signing >/etc/apt/vendor.asc
      echo 'deb [signed-by=/etc/apt/vendor.asc] https://deb.example.test/debian stable main' >/etc/apt/sources.list
      apt-get update --error-on=any
      apt-get install -y runtime
`

var _ = Describe("Stand-ins", Label("slow", "stand-ins"), func() {
	It("are downloaded, verified, installed and observed like the real programs", func() {
		w := newWorkspace(standInWorld + `
proxy: {auth: {user: deploy, password: "s3cret/word"}}
components:
  - {name: mesh, match: {unit: mesh.service, exe: /usr/local/bin/mesh}, proxy: required}
  - {name: runtime, match: {unit: runtime.service}, proxy: required}
  - {name: rest, match: {node: n1}, proxy: allowed}
rules: {credential-exposed: off}
steps:
  - name: install
    run: |
      mkdir -p /etc/systemd/system/runtime.service.d
      printf '[Service]\nEnvironmentFile=/etc/mesh.env\n' >/etc/systemd/system/runtime.service.d/proxy.conf
      export https_proxy=$LAB_PROXY_URL no_proxy=localhost,127.0.0.1,n1,10.77.0.11
      curl -fsS https://get.example.test/ | sh -
      [ "$(mesh --version)" = "mesh v2.0" ]
      pgrep -x mesh
      [ "$(curl -fsSk https://n1:6443/healthz) $(curl -fsS http://n1:6443/)" = "ok ok" ]
      curl -fsSO https://dl.example.test/meshctl.tar.gz
      curl -fsS https://dl.example.test/SHA256SUMS | sha256sum --check
      tar -xzf meshctl.tar.gz bin/meshctl
      [ "$(bin/meshctl join 'a b')" = "joined a b" ]` + installRuntime + `
      test -f /etc/runtime/configured
      systemctl is-enabled runtime
  - {name: pull, pull: "registry.example.test/app:1"}
  - {name: command, run: "runtimectl pull registry.example.test/app:2"}
  - {name: remove, run: "dpkg --remove runtime; rm -r /etc/systemd/system/runtime.service.d; systemctl daemon-reload; ! pgrep -x runtimed"}
`)
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.report().Findings).To(BeEmpty())
		Expect(w.report().Notes).To(ContainElement(ContainSubstring("took the place of install.sh, mesh, meshctl, runtimed, runtimectl:")))
		Expect(w.flows()).To(ContainElements(
			having("Route", evidence.Proxied, "Exe", "install.sh", "Target", "cdn.example.test:443"),
			having("Route", evidence.Proxied, "Exe", "/usr/local/bin/mesh", "Script", "", "Unit", "mesh.service", "Target", "registry.example.test:443"),
			having("Route", evidence.Proxied, "Exe", "/usr/bin/runtimed", "Step", "pull"),
			having("Route", evidence.Proxied, "Exe", "/usr/bin/runtimed", "Step", "command"),
		))
		snapshots := decodeAll[evidence.Snapshot](w.output("settings.jsonl"))
		Expect(snapshots[1].Holders).To(ContainElement(having("Kind", evidence.Running, "Exe", "/usr/local/bin/mesh", "Client", "go")))
	})

	It("go direct when the deploy gives them no proxy", func() {
		// This runtime is asked over Docker's API, and the other spec's over CRI.
		w := newWorkspace(strings.Replace(standInWorld, "/run/containerd/containerd.sock", "/run/docker.sock", 1) + `
steps:
  - name: install
    run: |` + installRuntime + `
  - {name: pull, pull: "registry.example.test/app:1"}
`)
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.report().Findings).To(ContainElement(having("Rule", "bypass", "Unit", "runtime.service", "Exe", "/usr/bin/runtimed")))
	})

	It("are on a node from the start, hand over to real programs, and have checksums and keys that a playbook can pin", func() {
		w := newWorkspace(`
nodes: [{name: n1, groups: [servers]}]
internet:
  files: [{url: "https://dl.example.test/notes", text: notes}]
  packages: [{repository: "https://deb.example.test/debian", name: hello}]
  stand_ins:
    - {name: fetcher, nodes: "serv*", answers: [{exec: [curl, -fsS, "{{args}}"]}]}
    - {name: elsewhere, nodes: n2}
    - name: mesh
      url: https://dl.example.test/*/mesh
      answers: [{args: [init, join], write: {/etc/mesh/ca.crt: "{{certificate}}", /etc/mesh/api.crt: "{{certificate node address}}"}}]
steps:
  - {name: probe, run: "fetcher -x $LAB_PROXY_URL https://dl.example.test/notes; false", may_fail: {reason: it always does}}
  - {name: deploy, playbook: site.yml, may_fail: {reason: so does this, task: "Last*"}}
  - name: check
    run: |
      test ! -e /usr/bin/elsewhere
      openssl verify -CAfile /etc/mesh/ca.crt -verify_ip $LAB_ADDRESS /etc/mesh/api.crt
  - name: last
    may_fail: {reason: what it leaves behind is still waited for}
    run: |
      systemd-run sh -c "sleep 1; curl -x $LAB_PROXY_URL https://dl.example.test/notes"
      fetcher -x $LAB_PROXY_URL https://dl.example.test/notes; false
`)
		w.write("site.yml", `
- hosts: all
  gather_facts: false
  environment: {https_proxy: "{{ lab_proxy_url }}", no_proxy: "localhost,127.0.0.1,n1,10.77.0.11"}
  tasks:
    - ansible.builtin.get_url: {url: "https://dl.example.test/v1/mesh", checksum: "sha256:{{ lab_sha256.mesh }}", dest: /usr/bin/mesh, mode: "755"}
    - ansible.builtin.assert: {that: "lab_sha256['https://dl.example.test/notes'] == 'notes' | hash('sha256')"}
    - ansible.builtin.shell: curl -fsS https://deb.example.test/debian/gpg | gpg --show-keys | grep {{ lab_apt_key_fingerprint }}
    - ansible.builtin.command: mesh join
    - {name: Last of all, ansible.builtin.fail: {}}
`)
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.report().Findings).To(BeEmpty())
		Expect(w.report().Notes).To(ContainElements(ContainSubstring("it always does"), ContainSubstring("so does this")))
		Expect(w.saved().Steps).To(HaveLen(4))
		Expect(w.flows()).To(ContainElement(having("Step", "last", "Unit", HavePrefix("run-"))))
		Expect(w.flows()).To(ContainElement(having("Route", evidence.Proxied, "Exe", "/usr/bin/curl", "Step", "probe")))
	})

	It("make a run inconclusive, not red, when they lack an answer, a file or the pinned checksum", func() {
		w := newWorkspace(strings.Replace(standInWorld, "[{name: n1}]", "[{name: n1, image: debian13}, {name: n2}]", 1) + `
steps:
  - {name: tools, node: controller, run: "curl -fsS -x $LAB_PROXY_URL https://cdn.example.test/v2/mesh | bash -s -- --version"}
  - {name: deploy, playbook: site.yml}
`)
		w.write("site.yml", `
- hosts: all
  gather_facts: false
  environment: {https_proxy: "{{ lab_proxy_url }}", no_proxy: "localhost,n1,n2,10.77.0.11,10.77.0.12"}
  tasks:
    - ansible.builtin.get_url:
        url: https://cdn.example.test/v2/mesh
        checksum: "sha256:{{ 'https://cdn.example.test/v2/mesh.sha256' if inventory_hostname == 'n1' else 'a' * 64 }}"
        dest: /usr/local/bin/mesh
        mode: "755"
    - {name: Make a token, ansible.builtin.command: mesh token create, failed_when: false}
    - {name: Read it, ansible.builtin.slurp: {src: /var/lib/mesh/token}}
`)
		Expect(w.run()).To(gexec.Exit(125))
		Expect(w.report().Findings).To(BeEmpty())
		Expect(w.saved().StandInCalls).To(ConsistOf(
			having("StandIn", "mesh", "Unanswered", false, "Node", "controller"),
			having("StandIn", "mesh", "Unanswered", true, "Args", Equal([]string{"token", "create"}), "Task", "Make a token", "TaskID", 3)))
		Expect(w.report().GapDetails).To(ContainElements(
			having("Kind", evidence.GapStandIn, "Message", ContainSubstring(`{args: "token *"`)),
			having("Kind", evidence.GapStandIn, "Message", ContainSubstring("refused the stand-in mesh")),
			having("Kind", evidence.GapStandIn, "Message", ContainSubstring(`write: {"/var/lib/mesh/token"`)),
		))
	})
})

var _ = Describe("A generated RPM", Label("slow", "stand-ins"), func() {
	It("brings its dependency, unit, script and stand-in", func() {
		w := newWorkspace(`
nodes: [{name: n1, packages: [dnf]}]
internet:
  packages:
    - {repository: "https://rpm.example.test/el", format: rpm, name: lib, version: "2:1.5-3", files: {/etc/lib.conf: a}}
    - repository: https://rpm.example.test/el
      format: rpm
      name: tool
      depends: ["lib (>= 2:1.2)"]
      units: {tool.service: /usr/bin/tool}
      scripts: {postinst: "touch /etc/tool"}
  stand_ins: [{name: tool, package: tool, version: v1}]
steps:
  - name: install
    run: |
      mkdir -p /etc/yum.repos.d
      printf '[el]\nbaseurl=https://rpm.example.test/el\ngpgcheck=0\n' >/etc/yum.repos.d/el.repo
      dnf --releasever=9 --setopt=proxy=$LAB_PROXY_URL -y install tool
      test -f /etc/lib.conf -a -f /etc/tool -a -f /usr/lib/systemd/system/tool.service
      [ "$(tool --version)" = v1 ]
`)
		Expect(w.run()).To(gexec.Exit(0))
	})
})

var _ = Describe("A real package of the distribution", Label("slow", "distribution-packages"), func() {
	It("is served with its dependencies, through the proxy", func() {
		w := newWorkspace(`
nodes: [{name: n1}]
internet: {distribution_packages: [jq, curl]}
steps:
  - name: install
    run: |
      export http_proxy=$LAB_PROXY_URL no_proxy=localhost,n1,10.77.0.11
      apt-get update --error-on=any
      apt-get install -y jq curl
      [ "$(echo '{"a": 2}' | jq .a)" = 2 ]
`)
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.flows()).To(ContainElement(having("Route", evidence.Proxied, "Status", 200, "URL", MatchRegexp(`/libjq1_.*\.deb$`))))
	})

	It("must exist", func() {
		w := newWorkspace(`
nodes: [{name: n1}]
internet: {distribution_packages: [jq, j.]}
steps: [{name: install, run: "true"}]
`)
		Expect(w.run()).To(gexec.Exit(125))
		Expect(w.report().GapDetails).To(ConsistOf(having("Kind", evidence.GapNotStarted, "Message", ContainSubstring(`has a package "j."`))))
	})
})

var _ = It("The stand-in for an interpreter goes by its own name", Label("slow"), func() {
	w := newWorkspace(`
nodes: [{name: n1}]
internet:
  files: [{url: "https://index.example.test/"}]
  stand_ins: [{name: pypy3, nodes: n1, answers: [{fetch: "https://index.example.test/"}]}]
steps: [{name: deploy, run: "pypy3 -m pip install yaml || true"}]
`)
	Expect(string(w.run().Out.Contents())).To(ContainSubstring("error bypass: pypy3 "))
})
