package scenarios_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness/evidence"
)

// outline gives each finding as "rule cause node unit target", without the parts that it lacks.
func (w *workspace) outline() (lines []string) {
	for _, f := range w.report().Findings {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(f.Rule, " ", f.Cause, " ", f.Node, " ", f.Unit, " ", f.Target)), " "))
	}
	return lines
}

var _ = Describe("A lookup", Label("slow", "traffic"), func() {
	// resolver answers every query on a loopback address with the response code and address in its arguments.
	const resolver = `
      cat >/opt/resolver <<'END'
      import os, socket, sys
      server = socket.socket(type=socket.SOCK_DGRAM)
      server.bind((sys.argv[1], 53))
      os.fork() and sys.exit()
      while True:
          query, client = server.recvfrom(512)
          question = query[12:query.index(0, 12) + 5]
          record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton(sys.argv[3]) if sys.argv[3:] else b""
          server.sendto(query[:2] + bytes([0x85, 0x80 | int(sys.argv[2]), 0, 1, 0, bool(record), 0, 0, 0, 0]) + question + record, client)
      END
      use() { printf '%s\n' "$@" 'options timeout:1 attempts:1' >/etc/resolv.conf; }`

	It("that fails does not hide a bypass", func() {
		w := newWorkspace(`
nodes: [{name: n1}, {name: n2}]
internal: [10.96.0.0/12, cluster.local]
steps:
  - name: fetch
    node: n1
    run: |` + resolver + `
      python3 /opt/resolver 127.0.0.3 3; python3 /opt/resolver 127.0.0.4 0 0.0.0.0
      use 'nameserver 10.96.0.10';  curl -s http://service.example.test || true
      use 'nameserver 127.0.0.53';  wget -q http://loopback.example.test || true
      use 'nameserver 10.77.0.12';  python3 -c 'import socket; socket.create_connection(("peer.example.test", 80))' 2>/dev/null || true
      use 'nameserver 127.0.0.3';   curl -s http://denied.example.test || true
      use 'nameserver 127.0.0.4';   curl -s http://blocked.example.test || true
      use 'nameserver 10.96.0.10' 'search svc.cluster.local' 'options ndots:5'; curl -s http://searched.example.test || true
      use; https_proxy=$LAB_PROXY_URL curl -s https://proxied.example.test || true
      iptables -A OUTPUT -p udp --dport 53 -j DROP
      use 'nameserver 10.77.0.1';   wget -q http://firewalled.example.test || true
      echo 'hosts: files' >/etc/nsswitch.conf; curl -s http://no-dns.example.test || true
rules: {no-proxy-incomplete: "off"}
`)
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.outline()).To(ConsistOf(
			"bypass n1 service.example.test", "bypass n1 loopback.example.test", "bypass n1 peer.example.test", "bypass n1 denied.example.test",
			"bypass n1 blocked.example.test", "bypass n1 searched.example.test", "lookup-failed proxy n1 proxy.lab.test",
			"lookup-failed unknown-name n1", "lookup-failed unknown-name n1",
		))
	})

	It("of a correct deployment is no fault", func() {
		w := newWorkspace(`
nodes: [{name: n1}]
internal: [10.96.0.0/12, cluster.local]
internet: {files: [{url: "http://dl.example.test/a", text: a}]}
steps:
  - name: fetch
    run: |` + resolver + `
      python3 /opt/resolver 127.0.0.5 0 10.96.0.80
      use 'nameserver 10.96.0.10' 'nameserver 10.77.0.1' 'search svc.cluster.local' 'options ndots:5'
      curl -fsS -x "$LAB_PROXY_URL" http://dl.example.test/a
      python3 -c 'import socket; socket.gethostbyname("only-checked.example.test")'
      use 'nameserver 127.0.0.5'; curl -s http://mirror.example.test || true
      use 'nameserver 10.96.0.10' 'search svc.cluster.local' 'options ndots:5'
      getent hosts dl.example.test || true
      for host in kubernetes.default api.cluster.local database; do curl -s "http://$host" || true; done
      curl -fsS -x 10.77.0.2:3128 http://dl.example.test/a
      python3 -c 'import socket; socket.socket(type=socket.SOCK_DGRAM).connect(("203.0.113.53", 53))'
`)
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.outline()).To(BeEmpty())
		Expect(w.saved().FailedLookups).To(HaveLen(3))
	})
})

var _ = Describe("Work that the last step leaves behind", Label("slow", "traffic"), func() {
	const leftBehind = `
nodes: [{name: n1}]
internet: {files: [{url: "http://dl.example.test/", text: a}]}
steps:
  - name: deploy
    run: |
      get="/usr/bin/curl -s %s http://dl.example.test/"
      start() { systemd-run --quiet --no-block --unit "$@"; }
      start job -p ExecStartPre='/bin/sleep 1' $get
      start timer --on-active=3 $get
      start script sh -c "sleep 2; sleep 1; $get"
      start python python3 -c "import os, time; time.sleep(2); os.system('$get')"
      start retry -p Restart=on-failure -p RestartSec=4 sh -c "mkdir /run/tried && exit 1; $get; true"
      (sleep 5; $get) >/dev/null 2>&1 &
`
	It("is waited for, so its bypass is found", func() {
		w := newWorkspace(fmt.Sprintf(leftBehind, ""))
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.outline()).To(ConsistOf(
			"bypass n1 job.service dl.example.test:80", "bypass n1 timer.service dl.example.test:80",
			"bypass n1 script.service dl.example.test:80", "bypass n1 python.service dl.example.test:80",
			"bypass n1 retry.service dl.example.test:80", "bypass n1 dl.example.test:80",
		))
	})

	It("passes if it uses the proxy", func() {
		w := newWorkspace(fmt.Sprintf(leftBehind, "-x proxy.lab.test:3128"))
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.outline()).To(BeEmpty())
		Expect(w.flows()).To(And(HaveLen(6), HaveEach(HaveField("Route", evidence.Proxied))))
	})

	It("is reported if it does not happen in time, and a start that never came is no pass", func() {
		w := newWorkspace(`
nodes: [{name: n1, packages: [cron]}]
steps:
  - name: deploy
    run: |
      start() { systemd-run --quiet --no-block --unit "$@"; }
      start stuck -p ExecStartPre='/bin/sleep infinity' true
      start unready -p Type=notify sleep infinity
      start weekly --on-active=1week true
      start crashing -p Restart=always -p RestartSec=3 false
      start delayed sh -c 'sleep 300; true'
      start idle sh -c 'while sleep 3600; do :; done'
      echo '@weekly root true' >/etc/cron.d/refresh
      start polling sh -c 'while sleep 1; do :; done'
rules: {nothing-tested: "off"}
`)
		Expect(w.run()).To(gexec.Exit(125))
		Expect(w.outline()).To(ConsistOf(
			"work-pending job n1 stuck.service", "work-pending readiness n1 unready.service", "work-pending timer n1 weekly.service",
			"work-pending restart n1 crashing.service", "work-pending script n1 delayed.service", "work-pending cron n1",
		))
		Expect(w.report().Gaps).To(ConsistOf(ContainSubstring("stuck.service")))
	})
})

var _ = Describe("A tunnel that outlives a change of proxy", Label("slow", "traffic"), func() {
	It("is stale if it is used, but not if it is idle or its service is restarted", func() {
		w := newWorkspace(`
nodes: [{name: n1}]
internet: {files: [{url: "https://dl.example.test/a", text: a}]}
steps:
  - name: deploy
    run: |
      cat >/opt/client <<'END'
      import http.client, sys
      tunnel = http.client.HTTPSConnection(open("/run/proxy").read().strip(), 3128)
      tunnel.set_tunnel("dl.example.test")
      while open(f"/run/{sys.argv[1]}.ask").read() == "get\n":
          tunnel.request("GET", "/a")
          with open(f"/run/{sys.argv[1]}.done", "wb") as done:
              done.write(tunnel.getresponse().read())
      END
      echo 'echo get >/run/$1.ask; cat /run/$1.done' >/opt/fetch
      echo proxy.lab.test >/run/proxy
      for unit in used idle restarted; do
        mkfifo /run/$unit.ask /run/$unit.done
        systemd-run --quiet --unit $unit python3 /opt/client $unit
        sh /opt/fetch $unit
      done
  - {name: same proxy, run: sh /opt/fetch idle}
  - name: change
    proxy: second
    run: |
      sh /opt/fetch used
      sh /opt/fetch restarted
      echo proxy2.lab.test >/run/proxy
      systemctl restart restarted
  - {name: clean up, run: systemctl stop idle}
`)
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.report().Findings).To(ConsistOf(having("Rule", "stale-proxy", "Unit", "used.service", "Step", "change", "Flow.OpenedIn", "deploy")))
	})
})

var _ = Describe("The lab's own network", Label("slow", "traffic"), func() {
	const site = `
nodes: [{name: n1}, {name: n2}]
network: dual
components: [{name: checks, match: {exe: wget}, proxy: allowed}]
steps:
  - name: balance
    node: n1
    run: |
      ip address add 10.77.0.200/32 dev eth0; ip address add 192.168.60.10/32 dev lo; ip address add fd60::10/128 dev eth0 nodad
      mkfifo /run/up
      systemd-run --quiet --unit api python3 -c 'import socket, http.server as h
      h.HTTPServer.address_family = socket.AF_INET6; s = h.HTTPServer(("::", 8080), h.SimpleHTTPRequestHandler); open("/run/up", "w").close(); s.serve_forever()'
      cat /run/up
  - name: call
    node: n2
    run: |
      echo 192.168.60.10 api.site.example >>/etc/hosts
      for host in 10.77.0.200 192.168.60.10 '[fd60::10]' api.site.example; do wget -q -t1 -O/dev/null %s "http://$host:8080/" || %s; done
      for host in proxy.lab.test proxy2.lab.test 10.77.0.1 fd77::1; do ping -qc1 $host; done
      ping -qc1 -W0.1 10.77.0.201 || true
      for port in 3128 22; do (: </dev/tcp/proxy.lab.test/$port) 2>/dev/null || true; done
      echo >/dev/udp/10.77.0.1/123
`
	It("takes in the addresses that a node adds, and may be probed", func() {
		w := newWorkspace(fmt.Sprintf(site, "", "exit 1"))
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.outline()).To(BeEmpty())
	})

	It("must not be reached through the proxy, nor taken for it", func() {
		w := newWorkspace(fmt.Sprintf(site, "-e http_proxy=proxy.lab.test:3128", "true") + `
      curl -s -x 10.77.0.1:3128 http://dl.example.test || true
      curl -s -x proxy.lab.test:8080 http://dl.example.test || true
`)
		Expect(w.run("--only", "internal-via-proxy,bypass,proxy-url-invalid")).To(gexec.Exit(1))
		Expect(w.outline()).To(ConsistOf(
			"internal-via-proxy n2 10.77.0.200:8080", "internal-via-proxy n2 192.168.60.10:8080", "internal-via-proxy n2 [fd60::10]:8080",
			"internal-via-proxy n2 api.site.example:8080", "bypass n2 10.77.0.1:3128", "proxy-url-invalid wrong-port n2 proxy.lab.test:8080",
		))
	})
})
