package scenarios_test

import (
	"fmt"
	"path"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness/evidence"
)

var _ = Describe("A container", Label("slow", "attribution"), func() {
	// Each unit starts a container that fetches through the proxy and stays. They start together, with the same image.
	const engines = `
nodes: [{name: n1, packages: [busybox-static, docker.io, podman]}]
internet: {files: [{url: "http://dl.example.test/*", text: a}]}
components:
  - {name: apps, match: {unit: "app-*"}, proxy: %s}
  - {name: others, match: {node: n1}, proxy: allowed}
steps:
  - name: deploy
    run: |
      mkdir -p /srv/root/bin /srv/done; cp /bin/busybox /srv/root/bin/; ln -s busybox /srv/root/bin/sh
      echo 'PATH=/bin; busybox wget -qO- http://dl.example.test/$1; busybox touch /done/$1; exec busybox sleep 9999' >/srv/root/app
      printf '[storage]\ndriver="vfs"\nrunroot="/run/containers/storage"\ngraphroot="/var/lib/containers/storage"\n' >/etc/containers/storage.conf
      tar -C /srv/root -c . | podman import -q - localhost/app:1
      tar -C /srv/root -c . | docker import - localhost/app:1
      proxy=http_proxy=http://10.77.0.2:3128 direct=no_proxy=localhost,127.0.0.1,n1,10.77.0.11
      app="--env $proxy --env $direct -v /srv/done:/done localhost/app:1 sh /app"
      start() { systemd-run --quiet --no-block --unit "$@"; }
      start app-podman podman run --network host --ulimit host $app podman
      start app-sudo sudo podman run --network host --ulimit host $app sudo
      start app-docker docker run $app docker
      start app-detached -p Type=oneshot docker run --detach --network host $app detached
      docker create --name made-earlier --network host $app started
      start app-started docker start --attach made-earlier
      start app-ctr ctr run --net-host --env $proxy --env $direct --mount type=bind,src=/srv/done,dst=/done,options=rbind --rootfs /srv/root c1 /bin/sh /app ctr
      start app-watcher docker events
      docker run --detach --network host $app step
      until [ "$(ls /srv/done | wc -l)" = 7 ]; do sleep 0.1; done
    timeout: 2m
`
	units := []string{"podman", "sudo", "docker", "detached", "started", "ctr"}

	It("belongs to the unit that started it, with its traffic and its settings", func() {
		w := newWorkspace(fmt.Sprintf(engines, "forbidden"))
		Expect(w.run()).To(gexec.Exit(1))
		flows := []OmegaMatcher{having("URL", "http://dl.example.test/step", "Unit", "", "Container", true)}
		for _, name := range units {
			unit := "app-" + name + ".service"
			flows = append(flows, having("URL", "http://dl.example.test/"+name, "Unit", unit, "Container", true))
			Expect(w.report().Findings).To(ContainElements(
				having("Rule", "unexpected-proxy-user", "Unit", unit), having("Rule", "proxy-leak", "Unit", unit)), unit)
		}
		Expect(w.flows()).To(ConsistOf(flows))
		Expect(w.report().Findings).To(HaveEach(having("Component", "apps", "Unit", Not(Equal("app-watcher.service")))))
	})

	It("satisfies its unit's need of the proxy", func() {
		w := newWorkspace(fmt.Sprintf(engines, "required"))
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.outline()).To(BeEmpty())
	})
})

var _ = Describe("A flow's task", Label("slow", "attribution"), func() {
	It("is exact while other tasks run on the same node", func() {
		w := newWorkspace(`
nodes: [{name: n1}, {name: n2}]
steps: [{name: play, playbook: site.yml}, {name: later, node: n1, run: "echo >/run/later; cat /run/later-done"}]
`)
		w.write("site.yml", `
- hosts: n1
  tasks:
    - {name: Prepare, command: mkfifo /run/busy /run/free /run/job /run/job-done /run/later /run/later-done}
    - {name: Prepare here, command: mkfifo /run/started /run/asked, delegate_to: localhost}
    - {name: Async, shell: "cat /run/job; curl -s http://async.example.test; echo >/run/job-done", async: 600, poll: 0, become: true}
    - {name: Outlives, shell: "(cat /run/later; curl -s http://outlives.example.test; echo >/run/later-done) >/dev/null 2>&1 &"}
- hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - {name: Busy, shell: "echo >/run/busy; cat /run/free; curl -s http://busy.example.test; true", when: "inventory_hostname == 'n1'"}
    - when: inventory_hostname == 'n2'
      delegate_to: n1
      block:
        - {name: Delegated, shell: "cat /run/busy; curl -s http://delegated.example.test; true"}
        - {name: Cleared, shell: "env -i /usr/bin/curl -s http://cleared.example.test; sudo curl -s http://sudo.example.test; true"}
        - {name: Raw, raw: "curl -s http://raw.example.test; true"}
        - {name: Module, uri: {url: "http://module.example.test"}, failed_when: false}
        - {name: Release, shell: "echo >/run/job; cat /run/job-done; echo >/run/free"}
- hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - {name: Early, debug: {msg: "{{ lookup('pipe', 'cat /run/started') }}{{ lookup('url', 'http://early.example.test', errors='ignore') }}{{ lookup('pipe', 'echo >/run/asked') }}"}, when: "inventory_hostname == 'n1'"}
    - {name: Late, debug: {msg: "{{ lookup('pipe', 'echo >/run/started; cat /run/asked') }}"}, when: "inventory_hostname == 'n2'"}
- hosts: n2:n1
  gather_facts: false
  tasks:
    - {name: Once, shell: "curl -s http://once.example.test; true", run_once: true, delegate_to: n1}
`)
		Expect(w.run()).To(gexec.Exit(1))
		names := map[int]string{}
		for _, task := range decodeAll[evidence.Task](w.output("tasks.jsonl")) {
			names[task.ID] = task.Name
		}
		got := map[string]string{}
		for _, f := range w.report().Findings {
			got[f.Target] = f.Task
			Expect(names[f.Flow.TaskID]).To(Equal(f.Task), f.Target)
		}
		Expect(got).To(BeComparableTo(map[string]string{
			"async.example.test:80": "Async", "outlives.example.test:80": "Outlives", "busy.example.test:80": "Busy", "delegated.example.test:80": "Delegated",
			"cleared.example.test:80": "Cleared", "sudo.example.test:80": "Cleared", "module.example.test:80": "Module", "once.example.test:80": "Once",
			"raw.example.test:80": "Raw", "early.example.test:80": "Early",
		}))
		Expect(w.flows()).To(ContainElement(having("Target", "outlives.example.test:80", "Step", "later", "TaskStep", "play")))
	})
})

var _ = Describe("A bypass", Label("slow", "attribution"), func() {
	It("carries its process's parents, up to the first that had the proxy", func() {
		w := newWorkspace(`
nodes: [{name: n1}]
steps:
  - name: fetch
    run: |
      echo 'unset http_proxy; curl -s http://wrapper.example.test; true' >/opt/wrapper
      cat >/opt/all <<'END'
      sudo curl -s http://sudo.example.test
      su - -c 'curl -s http://su.example.test; true'
      env -i /usr/bin/curl -s http://cleared.example.test
      sh /opt/wrapper
      END
      http_proxy=$LAB_PROXY_URL bash /opt/all
      curl -s http://never.example.test || true
`)
		Expect(w.run()).To(gexec.Exit(1))
		got := map[string]string{}
		for _, flow := range w.flows() {
			got[flow.Target] = fmt.Sprint("cleared: ", flow.Ancestry.Cleared)
			for _, parent := range flow.Ancestry.Parents {
				got[flow.Target] += fmt.Sprint(", ", path.Base(parent.Exe), parent.Variables)
			}
		}
		Expect(got).To(BeComparableTo(map[string]string{
			"sudo.example.test:80":    "cleared: false, sudo[http_proxy]",
			"su.example.test:80":      "cleared: false, bash[], su[http_proxy]",
			"cleared.example.test:80": "cleared: true, bash[http_proxy]",
			"wrapper.example.test:80": "cleared: false, dash[http_proxy]",
			"never.example.test:80":   "cleared: false, bash[]",
		}))
	})
})
