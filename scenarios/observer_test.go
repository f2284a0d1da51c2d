package scenarios_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness/evidence"
)

var _ = Describe("The observer", Label("observer"), func() {
	It("names each of 1,000 short-lived clients that run at once", func() {
		// Each client is its own executable, and names that in what it asks for. All wait for one starting gun.
		w := newWorkspace(`
nodes: [{name: n1}]
internet: {files: [{url: "http://dl.example.test/*", text: hello}]}
steps:
  - name: swarm
    run: |
      mkdir /opt/c && cp /bin/bash /opt/c/bash && mkfifo /opt/c/gun && exec 9<>/opt/c/gun
      python3 -c 'import os; [os.link("/opt/c/bash", f"/opt/c/client{i}") for i in range(1000)]'
      proxy=${LAB_PROXY_URL#http://}
      for i in {0..999}; do
        if ((i % 2)); then
          dial="exec 3<>/dev/tcp/${proxy/://}; printf 'GET http://dl.example.test/client$i HTTP/1.0\r\n\r\n' >&3; read -r <&3"
        else
          dial=": 2>/dev/null 3<>/dev/tcp/203.0.113.1/$((10000 + i))"
        fi
        /opt/c/client$i -c "read -r -n1 <&9; $dial" &
      done
      printf '%1000s' '' >&9
      wait
`)
		Expect(w.run()).To(gexec.Exit(1))
		want, got := map[string]string{}, map[string]string{}
		for i := range 1000 {
			asked := fmt.Sprintf("direct 203.0.113.1:%d", 10000+i)
			if i%2 == 1 {
				asked = fmt.Sprintf("proxy dl.example.test:80 http://dl.example.test/client%d", i)
			}
			want[asked] = fmt.Sprintf("swarm n1 /opt/c/client%d", i)
		}
		flows := w.flows()
		for _, flow := range flows {
			got[strings.TrimSpace(fmt.Sprint(flow.Route, " ", flow.Target, " ", flow.URL))] = fmt.Sprint(flow.Step, " ", flow.Node, " ", flow.Exe)
		}
		Expect(got).To(BeComparableTo(want))
		Expect(flows).To(HaveLen(1000))
	})

	It("records every kind of attempt, also after the firewall is flushed or closed", func() {
		w := newWorkspace(`
nodes: [{name: n1}, {name: n2}]
network: dual
internal: [corp.test]
internet: {files: [{url: "https://files.corp.test/a", text: a}]}
steps:
  - name: kinds
    node: n1
    run: |
      for table in filter nat mangle raw; do iptables -t $table -F; ip6tables -t $table -F; done
      curl -fsS -4 https://files.corp.test/a
      curl -fsS -6 https://files.corp.test/a
      ! curl -s4 http://named.example.test:8080/
      ! curl -sg 'http://[3fff::7]:81/'
      ! curl -s4 http://n2:9/
      ! curl -s http://127.0.0.1:9/
      echo connected >/dev/udp/203.0.113.2/5000
      python3 -c 'import socket as s; s.socket(type=s.SOCK_DGRAM).sendto(b"x", ("203.0.113.3", 5001))'
      python3 -c 'import socket as s; s.socket(type=s.SOCK_DGRAM).sendmsg([b"x"], [], 0, ("203.0.113.4", 5002))'
      ping -qc1 -W1 203.0.113.5 || true
      systemd-run -q --wait --unit=fetcher -p User=nobody curl -s http://203.0.113.6/ || true
      iptables -A OUTPUT -d 203.0.113.7 -j REJECT
      ! wget -q -t1 http://203.0.113.7/
  - name: harmless
    node: n1
    run: |
      getent ahosts only-looked-up.example.test
      python3 -c 'import socket as s; s.socket(type=s.SOCK_DGRAM).connect(("203.0.113.8", 9))'
`)
		Expect(w.run()).To(gexec.Exit(1))
		direct := func(target, exe string, more ...any) OmegaMatcher {
			return having(append([]any{"Route", evidence.Direct, "Step", "kinds", "Node", "n1", "Target", target, "Exe", ContainSubstring(exe)}, more...)...)
		}
		Expect(w.flows()).To(ConsistOf(
			direct("files.corp.test:443", "curl", "Address", HavePrefix("198.")),
			direct("files.corp.test:443", "curl", "Address", HavePrefix("[")),
			direct("named.example.test:8080", "curl", "Unit", ""),
			direct("[3fff::7]:81", "curl"),
			direct("n2:9", "curl"),
			direct("127.0.0.1:9", "curl"),
			direct("203.0.113.2:5000", "bash", "Protocol", "udp"),
			direct("203.0.113.3:5001", "python", "Protocol", "udp"),
			direct("203.0.113.4:5002", "python", "Protocol", "udp"),
			direct("203.0.113.5:0", "ping", "Protocol", "icmp"),
			direct("203.0.113.6:80", "curl", "Unit", "fetcher.service"),
			direct("203.0.113.7:80", "wget"),
		))
		Expect(w.report().Findings).To(And(HaveLen(8), HaveEach(HaveField("Rule", "bypass"))))
		Expect(decodeAll[evidence.Lookup](w.output("lookups.jsonl"))).To(ContainElement(having("Name", "only-looked-up.example.test", "Step", "harmless")))
	})

	It("names the Ansible task, also when it is delegated, on the controller or left in the background", func() {
		w := newWorkspace(`
nodes: [{name: n1, groups: [first]}, {name: n2}]
steps: [{name: play, playbook: site.yml}]
`)
		w.write("site.yml", `
- hosts: first
  gather_facts: false
  roles: [fetch]
  tasks:
    - {name: Delegated, shell: "curl -s http://delegated.example.test || true", delegate_to: n2}
    - {name: Local, shell: "bash -c ': </dev/tcp/local.example.test/80' || true", delegate_to: localhost}
    - name: Background
      shell: mkfifo /tmp/go /tmp/done; (cat /tmp/go; curl -s http://late.example.test; echo >/tmp/done) >/dev/null 2>&1 &
    - {name: Later, shell: "echo >/tmp/go; cat /tmp/done"}
`)
		w.write("roles/fetch/tasks/main.yml", `[{name: "Get {{ 'tool' }}", shell: "curl -s http://role.example.test || true"}]`)
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.report().Findings).To(ConsistOf(
			having("Target", "role.example.test:80", "Node", "n1", "Task", "Get tool", "Role", "fetch", "Unit", ""),
			having("Target", "delegated.example.test:80", "Node", "n2", "Task", "Delegated"),
			having("Target", "local.example.test:80", "Node", "controller", "Task", "Local"),
			having("Target", "late.example.test:80", "Node", "n1", "Task", "Background"),
		))
	})

	It("still records a process that was started behind its back", func(ctx context.Context) {
		w := newWorkspace(`
nodes: [{name: n1}]
steps: [{name: wait, run: "mkfifo /tmp/go; echo waiting; cat /tmp/go"}]
`)
		session := startWaiting(w)
		execIn(ctx, connect(ctx), w.container("n1"), "curl -s http://unseen.example.test || echo >/tmp/go")
		Eventually(session, patience).Should(gexec.Exit(1))
		Expect(w.report().Findings).To(ConsistOf(having("Rule", "bypass", "Target", "unseen.example.test:80", "Node", "n1", "Exe", "")))
	})

	It("does not take such a process for the one that dialled the same host a step before", func(ctx context.Context) {
		w := newWorkspace(`
nodes: [{name: n1}]
internet: {files: [{url: "http://same.example.test/a", text: a}]}
steps:
  - {name: direct, proxy: none, run: "wget -q http://same.example.test/a; mkfifo /tmp/go"}
  - {name: wait, proxy: first, run: "echo waiting; cat /tmp/go"}
`)
		session := startWaiting(w)
		execIn(ctx, connect(ctx), w.container("n1"), "curl -s http://same.example.test/a || true; echo >/tmp/go")
		Eventually(session, patience).Should(gexec.Exit(1))
		Expect(w.flows()).To(ConsistOf(having("Exe", HaveSuffix("wget")), having("Exe", "")))
		Expect(w.report().Findings).To(ConsistOf(having("Rule", "bypass", "Target", "same.example.test:80", "Exe", "")))
	})
})
