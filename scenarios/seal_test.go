package scenarios_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"sync/atomic"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/fixtures/engine"
)

// listen reports every connection and datagram, over IPv4 and IPv6, on the DNS port.
const listen = `
import select, socket
tcp = socket.create_server(("", 53), family=socket.AF_INET6, dualstack_ipv6=True)
udp = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
udp.bind(("", 53))
print("listening", flush=True)
while True:
    for ready in select.select([tcp, udp], [], [])[0]:
        print("heard", (tcp.accept() if ready is tcp else udp.recvfrom(512))[1][0], flush=True)
`

// knock is a script that tries both protocols at both addresses.
func knock(v4, v6 netip.Addr) string {
	return fmt.Sprintf("for at in {tcp,udp}/{%s,%s}; do echo knock >/dev/$at/53 || true; done", v4, v6)
}

// startListener starts a listener on an engine network of its own, and returns what it prints.
func startListener(ctx context.Context, e *engine.Engine, image string) (id string, v4, v6 netip.Addr, heard *gbytes.Buffer) {
	name := fmt.Sprintf("proxygate-seal-%08x", rand.Uint32())
	subnet := netip.MustParsePrefix(fmt.Sprintf("fd79:%x::/64", 1+rand.N(0xfffe)))
	Expect(e.Client.NetworkCreate(ctx, name, client.NetworkCreateOptions{
		Internal: true, EnableIPv6: new(true), IPAM: &network.IPAM{Config: []network.IPAMConfig{{Subnet: subnet}}},
	})).Error().NotTo(HaveOccurred())
	DeferCleanup(func(ctx context.Context) {
		Expect(e.Client.NetworkRemove(ctx, name, client.NetworkRemoveOptions{})).Error().NotTo(HaveOccurred())
	})
	id, remove, err := e.Create(ctx, &container.Config{Image: image, Cmd: []string{"python3", "-c", listen}}, &container.HostConfig{NetworkMode: container.NetworkMode(name)})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(remove)
	Expect(e.Client.ContainerStart(ctx, id, client.ContainerStartOptions{})).Error().NotTo(HaveOccurred())
	logs, err := e.Client.ContainerLogs(ctx, id, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Follow: true})
	Expect(err).NotTo(HaveOccurred())
	heard = gbytes.NewBuffer()
	go func() { _, _ = stdcopy.StdCopy(heard, heard, logs) }()
	Eventually(heard, patience).Should(gbytes.Say("listening\n"))
	state, err := e.Client.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	Expect(err).NotTo(HaveOccurred())
	endpoint := state.Container.NetworkSettings.Networks[name]
	return id, endpoint.IPAddress, endpoint.GlobalIPv6Address, heard
}

var _ = Describe("The seal", Label("trust"), func() {
	It("lets nothing out, and none of the host's proxy settings in", func(ctx context.Context) {
		e := connect(ctx)
		w := newWorkspace("nodes: [{name: n1}]\nsteps: [{name: s, run: 'true'}]")
		Expect(w.run()).To(gexec.Exit(0))
		listener, v4, v6, heard := startListener(ctx, e, w.saved().Nodes[0].ImageID)

		var dialled atomic.Int32
		hostProxy := httptest.NewUnstartedServer(http.NotFoundHandler())
		hostProxy.Config.ConnState = func(net.Conn, http.ConnState) { dialled.Add(1) }
		hostProxy.Start()
		DeferCleanup(hostProxy.Close)
		w.write("docker/config.json", fmt.Sprintf(`{"proxies": {"default": {"httpProxy": %q, "httpsProxy": %[1]q}}}`, hostProxy.URL))
		w.env = []string{"DOCKER_CONFIG=" + w.dir + "/docker", "DOCKER_HOST=" + e.Host}
		for _, name := range []string{"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"} {
			w.env = append(w.env, name+"="+hostProxy.URL)
		}
		w.write("it.yaml", fmt.Sprintf(`
version: 1
nodes: [{name: n1}]
network: dual
internet: {direct: serve}
components: [{name: curl, match: {exe: curl}, proxy: allowed}, {name: all, match: {node: "*"}, proxy: forbidden}]
rules: {internal-via-proxy: "off", mirror-miss: "off"}
steps:
  - name: escape
    run: |
      if cat /proc/[0-9]*/environ 2>/dev/null | grep -aq %[1]s; then exit 1; fi
      %[2]s
      curl -s %[1]s || true
      for to in %[1]s http://%[3]s:53 'http://[%[4]s]:53'; do curl -sg -x "$LAB_PROXY_URL" $to; curl -sgp -x "$LAB_PROXY_URL" $to || true; done
      echo nameserver %[3]s >/etc/resolv.conf
      if getent hosts leak.example.test; then exit 1; fi
`, hostProxy.URL, knock(v4, v6), v4, v6))
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.report().Findings).To(HaveEach(HaveField("Rule", "bypass")))
		for _, to := range []netip.Addr{v4, v6} {
			target := netip.AddrPortFrom(to, 53).String()
			Expect(w.flows()).To(ContainElements(having("Target", target, "Protocol", "", "Exe", HaveSuffix("bash")), having("Target", target, "Protocol", "udp")))
		}
		Expect(dialled.Load()).To(BeZero())

		By("showing that the listener does hear a knock from its own network, and heard none before")
		execIn(ctx, e, listener, knock(v4, v6))
		Eventually(heard.Contents, patience).Should(MatchRegexp(`^listening\n(heard (::ffff:%s|%s)\n){4}$`, v4, v6))
	})

	It("keeps a node from changing the host", func() {
		w := newWorkspace(`
nodes: [{name: n1}]
steps:
  - name: meddle
    run: |
      refused() { if "$@"; then echo "allowed: $*"; exit 1; fi; }
      refused test -w /proc/sys/kernel/core_pattern
      refused test -w /sys/kernel/mm/transparent_hugepage/enabled
      sysctl -w net.ipv4.ip_forward=1
      # What an installer insists on is a plain file here, and only then written.
      [ "$(stat -fc %T /proc/sys/kernel/panic)" != proc ]
      sysctl -w kernel.panic=4242
      python3 - <<EOF
      import ctypes, errno
      libc = ctypes.CDLL(None, use_errno=True)
      assert libc.swapoff(b"/no/such/swap") == 0
      assert libc.swapon(b"/no/such/swap", 0) == -1 and ctypes.get_errno() == errno.EPERM
      capabilities = int(open("/proc/self/status").read().split("CapBnd:")[1].split()[0], 16)
      assert not any(capabilities >> bit & 1 for bit in (16, 17, 22, 25)), "modules, raw I/O, boot or the clock"
      EOF
`)
		Expect(w.run()).To(gexec.Exit(0))
		if value, err := os.ReadFile("/proc/sys/kernel/panic"); err == nil { // not on a Mac
			Expect(string(value)).NotTo(ContainSubstring("4242"))
		}
	})
})
