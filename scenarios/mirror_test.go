package scenarios_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/fakeproxy"
	"github.com/proxygate/proxygate/harness/evidence"
)

// recordFrom stands a server in for the whole internet, behind a proxy that is the host's own.
func (w *workspace) recordFrom(internet http.Handler) *fakeproxy.Server {
	origin := httptest.NewServer(internet)
	DeferCleanup(origin.Close)
	proxy := fakeproxy.NewServer(fakeproxy.Config{
		Dial: fakeproxy.DialTo(origin.Listener.Addr()), Auth: &fakeproxy.Auth{User: "host", Password: "hosts-own-password"},
	})
	DeferCleanup(proxy.Close)
	w.env = []string{"no_proxy=", "NO_PROXY="}
	for _, variable := range []string{"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"} {
		w.env = append(w.env, variable+"="+proxy.URL)
	}
	return proxy
}

var _ = Describe("A mirror", Label("mirror"), func() {
	It("is recorded only on demand, and then replayed offline", func() {
		const scenario = `
nodes: [{name: n1}]
internal: [corp.test]
internet: {mirror: mirror%s}
steps:
  - name: fetch
    run: |
      export http_proxy=$LAB_PROXY_URL no_proxy=corp.test,n1,$LAB_ADDRESS
      [ "$(curl -fsSL -H 'Authorization: Bearer clients-own-token' http://dl.example.test/tool)" = "the tool" ]
      [ "$(curl -fsSL -r 4- http://dl.example.test/tool)" = tool ]
      curl -fsSIL http://dl.example.test/tool | grep -i '^content-length: 8'
      [ "$(wget -qO- http://files.corp.test/page)" = "the intranet" ]
`
		w := newWorkspace(fmt.Sprintf(scenario, `, files: [{url: "http://files.corp.test/any"}]`))
		internet := http.NewServeMux()
		internet.Handle("dl.example.test/tool", http.RedirectHandler("http://cdn.example.test/blob?X-Amz-Signature=signed-just-now", http.StatusFound))
		internet.HandleFunc("cdn.example.test/blob", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the tool") })
		internet.HandleFunc("files.corp.test/page", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the intranet") })
		proxy := w.recordFrom(internet)

		session := w.run("--record")
		Expect(session).To(gexec.Exit(0))
		Expect(proxy.Exchanges()).To(HaveExactElements(
			HaveField("Target", "dl.example.test:80"), HaveField("Target", "cdn.example.test:80"), HaveField("Target", "files.corp.test:80"),
		))
		expectNowhere(session, []string{"clients-own-token", "signed-just-now", "hosts-own-password"}, filepath.Join(w.dir, "mirror"))

		w.write("it.yaml", "version: 1"+fmt.Sprintf(scenario, "")+`  - {name: new, run: 'curl -sS -x "$LAB_PROXY_URL" https://dl.example.test/newer'}`)
		Expect(w.run()).To(gexec.Exit(1))
		Expect(w.saved().Steps).To(HaveEach(HaveField("Outcome", evidence.Succeeded)))
		Expect(w.report().Findings).To(ConsistOf(having(
			"Rule", "mirror-miss", "Step", "new", "Node", "n1", "Exe", "/usr/bin/curl",
			"Message", ContainSubstring("https://dl.example.test/newer"), "Hint", ContainSubstring("--record"),
		)))
		Expect(proxy.Exchanges()).To(HaveLen(3))
	})

	It("replays a large body and an image byte for byte", Label("slow"), func() {
		const size = 256 << 20
		large := func() io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }
		sum := sha256.New()
		Expect(io.Copy(sum, large())).To(BeEquivalentTo(size))
		image, err := random.Image(1024, 2)
		Expect(err).NotTo(HaveOccurred())
		digest, err := image.Digest()
		Expect(err).NotTo(HaveOccurred())

		w := newWorkspace(strings.NewReplacer("SUM", fmt.Sprintf("%x", sum.Sum(nil)), "DIGEST", digest.String()).Replace(`
nodes: [{name: n1, packages: [containerd]}]
steps:
  - name: fetch
    run: |
      export http_proxy=$LAB_PROXY_URL
      curl -fsS http://dl.example.test/large | sha256sum | grep SUM
      ctr content fetch --plain-http registry.example.test/app:1 >/dev/null
      ctr images list | grep DIGEST
`))
		internet := http.NewServeMux()
		internet.Handle("/v2/", registry.New(registry.Logger(log.New(GinkgoWriter, "", 0))))
		internet.HandleFunc("/large", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.Copy(w, large()) })
		pushed := httptest.NewServer(internet)
		defer pushed.Close()
		tag, err := name.NewTag(pushed.Listener.Addr().String() + "/app:1")
		Expect(err).NotTo(HaveOccurred())
		Expect(remote.Write(tag, image)).To(Succeed())
		proxy := w.recordFrom(internet)

		Expect(w.run("--mirror", "recorded", "--record")).To(gexec.Exit(0))
		fetched := len(proxy.Exchanges())
		Expect(w.run("--mirror", "recorded")).To(gexec.Exit(0))
		Expect(w.flows()).To(ContainElement(HaveField("Received", BeEquivalentTo(size))))
		Expect(proxy.Exchanges()).To(HaveLen(fetched))
	})
})
