package scenarios_test

import (
	"encoding/base64"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness/evidence"
)

// fourClients fetches from a host of each client's own, with real curl, Python, apt and containerd.
// It goes through $P, or else the first proxy, and fails if the fetch does.
const fourClients = `#!/bin/bash
scheme=${2:-https}
export "${scheme}_proxy=${P:-$LAB_PROXY_URL}"
case $1 in
curl) [ "$(curl -fsS "$scheme://curl.example.test/file")" = hello ] ;;
python) python3 -c 'import sys, urllib.request as r; assert r.urlopen(sys.argv[1]).read() == b"hello"' "$scheme://python.example.test/file" ;;
apt)
  echo "deb $scheme://apt.example.test/debian stable main" >/etc/apt/sources.list
  apt-get update -qq -o APT::Update::Error-Mode=any -o Acquire::Retries=0 && cd "$(mktemp -d)" && apt-get download -qq -o APT::Sandbox::User=root hello ;;
containerd) ctr images pull containerd.example.test/pause:1 >/dev/null ;;
daemon)
  (umask 077; printf '%s=%s\n' HTTPS_PROXY "$https_proxy" NO_PROXY "localhost,$LAB_NODE,$LAB_ADDRESS" >/etc/containerd.env)
  mkdir -p /etc/systemd/system/containerd.service.d
  printf '[Service]\nEnvironmentFile=/etc/containerd.env\n' >/etc/systemd/system/containerd.service.d/proxy.conf
  systemctl daemon-reload && systemctl restart containerd ;;
esac
`

// awkward is a lab with the four clients as /fetch, and with the given proxy and further steps.
func awkward(proxy, steps string) *workspace {
	w := newWorkspace(`
nodes: [{name: n1, packages: [containerd]}]
proxy: ` + proxy + `
internet:
  files:
    - {url: "http://curl.example.test/file", text: hello}
    - {url: "https://curl.example.test/file", text: hello}
    - {url: "https://curl.example.test:8443/file", text: hello}
    - {url: "http://python.example.test/file", text: hello}
    - {url: "https://python.example.test/file", text: hello}
  images: [{name: "containerd.example.test/pause:*"}]
  packages:
    - {repository: "http://apt.example.test/debian", name: hello}
    - {repository: "https://apt.example.test/debian", name: hello}
steps:
  - {name: prepare, copy: [{from: fetch, to: /fetch}], run: /fetch daemon}
` + strings.TrimPrefix(steps, "\n"))
	w.write("fetch", fourClients)
	return w
}

// clientOf names a flow's or a finding's program as /fetch does.
func clientOf(actor evidence.Actor) string {
	switch name := path.Base(actor.Exe); {
	case strings.Contains(actor.Exe, "/apt/"):
		return "apt"
	case strings.HasPrefix(name, "python"):
		return "python"
	default:
		return name
	}
}

// briefs gives each finding as "rule step client target".
func (w *workspace) briefs() (briefs []string) {
	for _, f := range w.report().Findings {
		brief := f.Rule + " " + f.Step
		if f.Exe != "" {
			brief += " " + clientOf(f.Actor)
		}
		briefs = append(briefs, strings.TrimSpace(brief+" "+f.Target))
	}
	return briefs
}

func (w *workspace) flowsOf(step, client string) []evidence.Flow {
	return slices.DeleteFunc(w.flows(), func(f evidence.Flow) bool { return f.Step != step || clientOf(f.Actor) != client })
}

// expectNowhere searches the command's output, and every file under the folders.
func expectNowhere(session *gexec.Session, secrets []string, dirs ...string) {
	GinkgoHelper()
	outputs := map[string][]byte{"stdout": session.Out.Contents(), "stderr": session.Err.Contents()}
	for _, dir := range dirs {
		Expect(filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				outputs[name], err = os.ReadFile(name)
			}
			return err
		})).To(Succeed())
	}
	for name, data := range outputs {
		for _, secret := range secrets {
			Expect(strings.Contains(string(data), secret)).To(BeFalse(), "%s holds %s", name, secret)
		}
	}
}

var _ = Describe("The lab's proxy", Label("proxy"), func() {
	// Every spelling of the password keeps its run of letters, or is base64.
	const (
		password = `p@s:/%41 #"Zebrafinch'&+é`
		auth     = `{auth: {user: ci, password: "p@s:/%41 #\"Zebrafinch'&+é"}}`
	)
	secrets := []string{"Zebrafinch"}
	for _, text := range []string{password, "ci:" + password} {
		secrets = append(secrets, base64.RawStdEncoding.EncodeToString([]byte(text)))
	}
	const everyClient = `for client in curl python apt; do /fetch $client http; /fetch $client https; done`

	It("asks for a password, names who never sends it, and shows it nowhere", func() {
		w := awkward(auth, `
  - {name: with, run: '`+everyClient+`'}
  - {name: pull, pull: "containerd.example.test/pause:2"}
  - name: chatter
    run: |
      set -x
      curl -v -x "$LAB_PROXY_URL" http://curl.example.test/file https://curl.example.test/file
      python3 -c 'import os, urllib.parse as u; p = u.unquote(u.urlsplit(os.environ["LAB_PROXY_URL"]).password); print(p, repr(p))'
      echo "Acquire::http::Proxy \"$LAB_PROXY_URL\";" >/etc/apt/apt.conf.d/proxy
  - name: without
    run: |
      rm /etc/apt/apt.conf.d/proxy
      export P=http://proxy.lab.test:3128
      for client in curl python apt; do for scheme in http https; do if /fetch $client $scheme; then exit 1; fi; done; done
      /fetch daemon
  - {name: wrong, run: "if P=http://ci:other@proxy.lab.test:3128 /fetch curl; then exit 1; fi"}
  - {name: refused, pull: "containerd.example.test/pause:3"}
`)
		session := w.run("--verbose")
		Expect(session).To(gexec.Exit(1))
		Expect(w.briefs()).To(ConsistOf(
			"credential-exposed chatter", "proxy-url-invalid without containerd",
			"proxy-auth-failed without curl curl.example.test:80", "proxy-auth-failed without curl curl.example.test:443",
			"proxy-auth-failed without python python.example.test:80", "proxy-auth-failed without python python.example.test:443",
			"proxy-auth-failed without apt apt.example.test:80", "proxy-auth-failed without apt apt.example.test:443",
			"proxy-auth-failed wrong curl curl.example.test:443",
			"proxy-auth-failed refused containerd containerd.example.test:443", "step-failed refused",
		))
		for _, client := range []string{"curl", "python", "apt"} {
			Expect(w.flowsOf("with", client)).To(ContainElements(having("Method", "GET", "Status", 200), having("Method", "CONNECT", "Status", 200)), client)
			Expect(w.flowsOf("without", client)).To(HaveEach(having("Status", 407, "Problem", evidence.AuthMissing)), client)
		}
		Expect(w.flowsOf("pull", "containerd")).To(HaveEach(having("Unit", "containerd.service", "Status", 200)))
		Expect(w.flowsOf("wrong", "curl")).To(HaveEach(HaveField("Problem", evidence.AuthWrong)))
		Expect(string(session.Err.Contents())).To(MatchRegexp(`Proxy-Authorization: Basic \S*REDACTED`))
		expectNowhere(session, secrets, w.output(""))
	})

	It("keeps the password out of Ansible's output", Label("slow"), func() {
		w := newWorkspace("nodes: [{name: n1}]\nproxy: " + auth + "\nansible: {env: {ANSIBLE_VERBOSITY: '3'}}\nsteps: [{name: play, playbook: site.yml}]")
		w.write("site.yml", `
- hosts: all
  gather_facts: false
  environment: {http_proxy: "{{ lab_proxy_url }}"}
  vars: {plain: "{{ lab_proxy_url | urlsplit('password') | urldecode }}"}
  tasks:
    - {name: Show, debug: {msg: ["{{ lab_proxy_url }}", "{{ plain }}", "{{ plain | b64encode }}", "{{ plain | quote }}", "{{ plain | to_json }}"]}}
    - {name: "Fetch with {{ plain }}", command: "curl -fv http://dl.example.test/absent"}
`)
		session := w.run("--verbose")
		Expect(session).To(gexec.Exit(1))
		Expect(w.report().Findings).To(ContainElement(having("Rule", "step-failed", "Task", "Fetch with REDACTED")))
		Expect(w.flows()).To(ContainElement(having("Status", 404, "Task", "Fetch with REDACTED")))
		expectNowhere(session, secrets, w.output(""))
	})

	It("intercepts TLS, and names each client until its CA is installed", Label("slow"), func() {
		w := awkward("{intercept: true}", `
  - {name: before, run: 'for client in curl python apt containerd; do if /fetch $client; then exit 1; fi; done'}
  - name: after
    run: |
      cp "$LAB_PROXY_CA" /usr/local/share/ca-certificates/proxy.crt
      update-ca-certificates
      for client in curl python apt; do /fetch $client; done
      curl -fsSv -x "$LAB_PROXY_URL" -o /dev/null -w 'version %{http_version}\n' https://curl.example.test/file >/said 2>&1
      grep 'issuer:.*intercepting' /said
      grep -x 'version 2' /said
      systemctl restart containerd
  - {name: pull, pull: "containerd.example.test/pause:2"}
`)
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.briefs()).To(ConsistOf(
			"proxy-ca-rejected before curl curl.example.test:443", "proxy-ca-rejected before python python.example.test:443",
			"proxy-ca-rejected before apt apt.example.test:443", "proxy-ca-rejected before ctr containerd.example.test:443",
		))
		for _, client := range []string{"curl", "python", "apt"} {
			Expect(w.flowsOf("after", client)).To(ContainElement(having("URL", HavePrefix("https://"+client), "Status", 200)))
		}
		Expect(w.flowsOf("pull", "containerd")).To(ContainElement(having("URL", ContainSubstring("/v2/pause/blobs/"), "Status", 200)))
	})

	It("names a runtime that rejects its CA", Label("slow"), func() {
		w := awkward("{intercept: true}", `
  - {name: pull, pull: "containerd.example.test/pause:2"}
`)
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.briefs()).To(ConsistOf("proxy-ca-rejected pull containerd containerd.example.test:443", "step-failed pull"))
	})

	It("has an https:// URL", Label("slow"), func() {
		// urllib sends its CONNECT in plain text whatever the proxy's scheme.
		w := awkward("{tls: true}", `
  - {name: fetch, run: '[[ $LAB_PROXY_URL = https://* ]]; for client in curl apt; do /fetch $client http; /fetch $client https; done; /fetch python http'}
  - {name: pull, pull: "containerd.example.test/pause:2"}
  - {name: plain, run: 'if P=http://proxy.lab.test:3128 /fetch curl || /fetch python https; then exit 1; fi'}
`)
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.report().Findings).To(HaveEach(HaveField("Step", "plain")))
		Expect(w.briefs()).To(ContainElements(HavePrefix("proxy-url-invalid plain curl"), HavePrefix("proxy-url-invalid plain python")))
		Expect(w.flowsOf("plain", "curl")).To(ConsistOf(HaveField("Problem", evidence.PlainOnTLSPort)))
		Expect(w.flowsOf("pull", "containerd")).To(HaveEach(HaveField("Status", 200)))
	})

	DescribeTable("refuses each client", Label("slow"), func(proxy string, problem evidence.Problem, allowed string) {
		w := awkward(proxy, `
  - {name: allowed, run: '`+allowed+`'}
  - {name: refused, run: 'for client in curl python apt; do if /fetch $client; then exit 1; fi; done'}
  - {name: pull, pull: "containerd.example.test/pause:2"}
`)
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.briefs()).To(ConsistOf(
			"proxy-denied refused curl curl.example.test:443", "proxy-denied refused python python.example.test:443", "proxy-denied refused apt apt.example.test:443",
			"proxy-denied pull containerd containerd.example.test:443", "step-failed pull", HavePrefix("mirror-miss allowed"),
		))
		Expect(w.flows()).To(HaveEach(Or(having("Step", "allowed", "Problem", BeEmpty()), having("Status", 403, "Problem", problem))))
	},
		Entry("a host that its lists leave out", `{allow: ["c*.example.test"], deny: [curl.example.test, "containerd.*"]}`, evidence.Denied,
			`curl -sS -x "$LAB_PROXY_URL" https://cdn.example.test/`),
		Entry("a tunnel to a port that is not listed", `{connect_ports: [8443]}`, evidence.PortDenied,
			`for client in curl python apt; do /fetch $client http; done; curl -sS -x "$LAB_PROXY_URL" https://curl.example.test:8443/absent`),
	)

	It("misbehaves by host, step and count", Label("slow"), func() {
		const once = `for client in curl python apt containerd; do if /fetch $client; then exit 1; fi; done`
		const all = `for client in curl python apt containerd; do /fetch $client; done`
		w := awkward(`
  faults:
    - {step: count, host: "curl.*", count: 1, status: 403}
    - {step: count, host: "curl.*", count: 1, status: 407}
    - {step: count, host: "curl.*", count: 2, status: 502}
    - {step: status, status: 503}
    - {step: outage, outage: true}
    - {step: reset, reset_after: 100}
    - {step: body, reset_after: 3}
    - {step: delay, delay: 300ms}
    - {step: throttle, throttle: 4000}`, `
  - name: count
    run: |
      /fetch python
      for want in 403 407 502 502 200; do [ $want = $(curl -s -x "$LAB_PROXY_URL" -o /dev/null -w '%{http_code}' http://curl.example.test/file) ]; done
  - {name: status, run: '`+once+`'}
  - {name: outage, run: '`+once+`'}
  - {name: reset, run: '`+once+`'}
  - {name: body, run: '[ "$(curl -s -x "$LAB_PROXY_URL" http://curl.example.test/file; echo " $?")" = "hel 56" ]'}
  - {name: delay, run: '`+all+`'}
  - {name: throttle, run: '`+all+`'}
  - {name: calm, pull: "containerd.example.test/pause:2"}
`)
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.briefs()).To(BeEmpty())
		for _, client := range []string{"curl", "python", "apt", "ctr"} {
			for _, step := range []string{"status", "outage", "reset", "delay", "throttle"} {
				Expect(w.flowsOf(step, client)).To(HaveEach(having("Problem", evidence.Injected, "Detail", ContainSubstring(step))), client)
			}
			Expect(w.flowsOf("delay", client)).To(HaveEach(HaveField("Millis", BeNumerically(">=", 300))))
			for _, flow := range w.flowsOf("throttle", client) {
				Expect(flow.Millis).To(BeNumerically(">=", flow.Received/4-100), client)
			}
		}
		Expect(w.flowsOf("calm", "containerd")).To(HaveEach(HaveField("Problem", BeEmpty())))
	})

	It("names who still uses the first proxy after a change", Label("slow"), func() {
		w := awkward("{}", `
  - {name: first, run: /fetch curl}
  - {name: moved, proxy: second, run: 'export P=$LAB_SECOND_PROXY_URL; for client in curl python apt; do /fetch $client; done'}
  - {name: stale, run: 'for client in curl python apt; do /fetch $client; done'}
  - {name: forgotten, pull: "containerd.example.test/pause:2"}
  - {name: restart, run: 'P=$LAB_SECOND_PROXY_URL /fetch daemon'}
  - {name: pull, pull: "containerd.example.test/pause:3"}
`)
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.briefs()).To(ConsistOf(
			"stale-proxy stale curl curl.example.test:443", "stale-proxy stale python python.example.test:443", "stale-proxy stale apt apt.example.test:443",
			"stale-proxy forgotten containerd containerd.example.test:443",
		))
		Expect(w.flowsOf("pull", "containerd")).To(HaveEach(HaveField("Proxy", "second")))
	})

	junk := func(script string) *workspace {
		w := newWorkspace(`
nodes: [{name: n1}]
internet: {files: [{url: "http://dl.example.test/file", text: hello}]}
rules: {proxy-url-invalid: warning}
steps: [{name: junk, copy: [{from: junk.py, to: /junk.py}], run: '/junk.py; curl -fsS -x "$LAB_PROXY_URL" http://dl.example.test/file'}]`)
		w.write("junk.py", `#!/usr/bin/python3
import os, socket, time
def send(data):
    s = socket.create_connection(("proxy.lab.test", 3128))
    s.sendall(data)
    return s
def tunnel():
    s = send(b"CONNECT dl.example.test:80 HTTP/1.1\r\n\r\n")
    assert b" 200 " in s.recv(999)
    return s
`+script)
		return w
	}

	It("survives junk, passes a half-close on, and records a tunnel that stays open", func() {
		w := junk(`
for data, status in [
    (b"CONNECT :443 HTTP/1.1\r\n\r\n", b" 400 "), (b"\x16\x03\x01\x00\x05hello", b" 400 "), (b"GET / HTTP/1.1\r\nHost: a\r\n\r\n", b" 400 "),
    (b"GET http://dl.example.test/ HTTP/1.1\r\nA: " + b"a" * 80000 + b"\r\n\r\n", b" 431 "), (b"\x05\x01\x00", b" 400 "),
]:
    assert status in send(data).recv(999), data[:20]
s = tunnel()
s.sendall(b"GET /file HTTP/1.0\r\nHost: dl.example.test\r\n\r\n")
s.shutdown(socket.SHUT_WR)
assert s.makefile("rb").read().endswith(b"hello")
s = tunnel()
if os.fork() == 0:
    time.sleep(600)
`)
		Expect(w.run()).To(gexec.Exit(0))
		for _, problem := range []evidence.Problem{evidence.NoHost, evidence.TLSOnPlainPort, evidence.OriginForm, evidence.HeaderTooLarge, evidence.Malformed} {
			Expect(w.report().Findings).To(ContainElement(having("Rule", "proxy-bad-request", "Script", "/junk.py", "Flow.Problem", problem)))
		}
		Expect(w.flows()).To(ContainElements(
			having("Method", "CONNECT", "Script", "/junk.py", "Open", false, "Received", BeNumerically(">", 5)),
			having("Method", "CONNECT", "Script", "/junk.py", "Open", true, "Status", 200, "Target", "dl.example.test:80"),
		))
		type archive struct {
			Log struct {
				Version string
				Entries []struct{ Request struct{ URL string } }
			}
		}
		har := decodeAll[archive](w.output("flows.har"))[0].Log
		Expect(har.Version).To(Equal("1.2"))
		Expect(har.Entries).To(And(HaveLen(len(w.flows())), ContainElement(HaveField("Request.URL", "http://dl.example.test/file"))))
	})

	It("names a client that stalls", Label("slow"), func() {
		w := junk(`
tunnel().close()
for s in send(b""), send(b"GET http://dl.example.test/file HT"):
    assert b" 408 " in s.recv(999)
`)
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.briefs()).To(ConsistOf("proxy-bad-request junk python", "proxy-bad-request junk python dl.example.test:80"))
		Expect(w.report().Findings).To(HaveEach(HaveField("Flow.Problem", evidence.Stalled)))
	})
})
