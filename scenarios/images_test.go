package scenarios_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/moby/moby/client"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/fakeproxy"
	"github.com/proxygate/proxygate/fakeproxy/ca"
	"github.com/proxygate/proxygate/harness/evidence"
)

var _ = Describe("The controller", Label("slow"), func() {
	download := func(image, ansible string) *workspace {
		w := newWorkspace(fmt.Sprintf(`
nodes: [{name: old}, {name: new, image: %q}]
ansible: {%s}
internet:
  files: [{url: "https://dl.example.test/tool", text: hello}]
steps: [{name: deploy, playbook: site.yml}]
`, image, ansible))
		w.write("site.yml", `
- hosts: all
  gather_facts: false
  environment: {https_proxy: "{{ lab_proxy_url }}"}
  tasks:
    - name: Download
      get_url: {url: "https://dl.example.test/tool", dest: /tmp/tool}
      when: inventory_hostname # not a boolean, which ansible-core 2.19 rejects by default
`)
		return w
	}

	It("fits a built-in Debian 12 node and a user's own image with Python 3.13, so that get_url works on both", func() {
		built := newWorkspace("").command("images", "debian13")
		Expect(built).To(gexec.Exit(0))
		w := download(strings.TrimSpace(string(built.Out.Contents())), "")
		w.env = []string{"TESTCONTAINERS_HUB_IMAGE_NAME_PREFIX=127.0.0.1:1/hub/"}
		Expect(w.run()).To(gexec.Exit(0))
		Expect(w.saved().Nodes).To(ContainElement(HaveField("Image", ContainSubstring("/ansible-debian13:"))))
		for _, node := range []string{"old", "new"} {
			Expect(w.flows()).To(ContainElement(Satisfy(func(f evidence.Flow) bool { return f.Node == node && f.Target == "dl.example.test:443" })))
		}
	})

	It("stays the one that the scenario names, with a warning if its Ansible is too old for a node", func() {
		session := download("debian13", "image: ansible-debian12").run()
		Expect(session).To(gexec.Exit(1))
		Expect(string(session.Out.Contents()) + string(session.Err.Contents())).To(And(
			ContainSubstring("does not support Python 3.13 on node new"), ContainSubstring("cert_file")))
	})
})

var _ = Describe("An image build", Label("slow"), func() {
	It("reaches a private pip index through an intercepting proxy on loopback that only Docker's configuration names", func(ctx context.Context) {
		const proxyPassword, indexPassword = "pr0xy-$ecret", "1ndex-secret"
		origins, err := ca.New("origins")
		Expect(err).NotTo(HaveOccurred())
		corporate, err := ca.New("corporate")
		Expect(err).NotTo(HaveOccurred())
		index := httptest.NewUnstartedServer(pipIndex(indexPassword))
		index.TLS = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) { return origins.Leaf(hello.ServerName) }}
		index.StartTLS()
		DeferCleanup(index.Close)
		proxy, err := fakeproxy.New(fakeproxy.Config{
			Dial: fakeproxy.DialTo(index.Listener.Addr()), Roots: origins.Pool(), Intercept: new(corporate.Certificate()),
			Auth: &fakeproxy.Auth{User: "me", Password: proxyPassword},
		})
		Expect(err).NotTo(HaveOccurred())
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		go func() { _ = proxy.Serve(listener) }()
		DeferCleanup(proxy.Close)

		w := newWorkspace("")
		// The comment gives the image a tag of its own.
		w.write("requirements.txt", "demo # "+rand.Text())
		w.write("docker/config.json", fmt.Sprintf(`{"proxies": {"default": {"httpsProxy": "http://me:%s@%s"}}}`, proxyPassword, listener.Addr()))
		w.write("pip.conf", "[global]\nindex-url = https://me:"+indexPassword+"@index.example.test/simple\n")
		w.write("corporate.pem", string(corporate.PEM()))
		e := connect(ctx)
		w.env = []string{
			"DOCKER_HOST=" + e.Host, "DOCKER_CONFIG=" + filepath.Join(w.dir, "docker"), "PIP_CONFIG_FILE=" + filepath.Join(w.dir, "pip.conf"),
			"PIP_INDEX_URL=", "PIP_EXTRA_INDEX_URL=", "PIP_PROXY=",
		}
		build := []string{"images", "--requirements", "requirements.txt", "ansible-debian12"}

		By("failing with the true cause while the machine does not trust the proxy's authority")
		session := w.command(build...)
		Expect(session).To(gexec.Exit(125))
		Expect(string(session.Err.Contents())).To(And(
			ContainSubstring("CERTIFICATE_VERIFY_FAILED"), ContainSubstring("set SSL_CERT_FILE"), ContainSubstring("from Docker's client configuration"),
			Not(ContainSubstring(proxyPassword)), Not(ContainSubstring(indexPassword))))

		By("succeeding once it does")
		w.env = append(w.env, "SSL_CERT_FILE="+filepath.Join(w.dir, "corporate.pem"))
		session = w.command(build...)
		Expect(session).To(gexec.Exit(0))
		ref := strings.TrimSpace(string(session.Out.Contents()))
		DeferCleanup(func(ctx context.Context) error {
			_, err := e.Client.ImageRemove(ctx, ref, client.ImageRemoveOptions{})
			return err
		})

		By("leaving nothing of the user's in the image")
		saved, err := tarball.Image(func() (io.ReadCloser, error) { return e.Client.ImageSave(ctx, []string{ref}) }, nil)
		Expect(err).NotTo(HaveOccurred())
		contents, err := saved.RawConfigFile()
		Expect(err).NotTo(HaveOccurred())
		layers, err := saved.Layers()
		Expect(err).NotTo(HaveOccurred())
		top, err := layers[len(layers)-1].Uncompressed()
		Expect(err).NotTo(HaveOccurred())
		defer top.Close()
		var names []string
		files := tar.NewReader(top)
		for header, err := files.Next(); err == nil; header, err = files.Next() {
			data, _ := io.ReadAll(files)
			names, contents = append(names, header.Name), append(contents, data...)
		}
		Expect(names).To(ContainElement(HaveSuffix("site-packages/demo.py")))
		for _, secret := range []string{proxyPassword, indexPassword, listener.Addr().String(), strings.Split(string(corporate.PEM()), "\n")[3]} {
			Expect(bytes.Contains(contents, []byte(secret))).To(BeFalse(), "the image holds %q", secret)
		}
	})
})

// pipIndex serves one package, demo, to those who know the password.
func pipIndex(password string) http.HandlerFunc {
	const wheel = "demo-1.0-py3-none-any.whl"
	return func(w http.ResponseWriter, r *http.Request) {
		switch _, given, _ := r.BasicAuth(); {
		case given != password:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/simple/demo/":
			w.Header().Set("Content-Type", "text/html")
			_, _ = fmt.Fprintf(w, `<!DOCTYPE html><a href="%[1]s">%[1]s</a>`, wheel)
		case r.URL.Path == "/simple/demo/"+wheel:
			archive := zip.NewWriter(w)
			for name, text := range map[string]string{
				"demo.py":                     "",
				"demo-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n",
				"demo-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
				"demo-1.0.dist-info/RECORD":   "",
			} {
				file, _ := archive.Create(name)
				_, _ = io.WriteString(file, text)
			}
			_ = archive.Close()
		default:
			http.NotFound(w, r)
		}
	}
}
