//go:build install && linux

package install_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/fakeproxy"
	"github.com/proxygate/proxygate/fakeproxy/ca"
)

// The specs share one engine, which starts with no image. Its only sources are a registry and, behind the proxies, an apt mirror.
var _ = Describe("On Debian forky's Docker with the containerd image store", Label("forky"), Ordered, ContinueOnFailure, func() {
	const password = "pr0xy-secret"
	var (
		dir, engineDir, engineNet string
		// The plain proxy is on the engine's bridge. The other two are on this machine's loopback, which the engine cannot reach.
		plain, loopback, intercepting string
		corporate                     *ca.Authority
	)

	// onForky runs a script whose proxygate has no proxy variables, and no apt or mmdebstrap to fall back on.
	onForky := func(ctx context.Context, script string, args ...string) string {
		GinkgoHelper()
		return bash(ctx, dir, fmt.Sprintf(`
			export DOCKER_HOST=unix://%s/docker.sock DOCKER_CONFIG=$PWD/docker TESTCONTAINERS_HUB_IMAGE_NAME_PREFIX=127.0.0.1:5000/hub/
			unset {http,https,no}_proxy {HTTP,HTTPS,NO}_PROXY
			proxygate() { PATH=/nonexistent %s "$@"; }
			configure() { printf '{"auths": {"127.0.0.1:5000": {"auth": "%%s"}}, "proxies": {"default": {"httpsProxy": "%%s"}}}' \
				"$(printf me:secret | base64)" "${1:-}" >docker/config.json; }
			configure
			`, engineDir, binary)+script, args...)
	}

	BeforeAll(func(ctx context.Context) {
		dir, engineDir = workspace(ctx, binary, "debian12"), folder()
		engineNet = startForky(engineDir)
		bash(ctx, dir, `mkdir docker mirror; image=$(./proxygate images debian12); cd mirror; "$TESTDATA/mirror.sh" "$image"`)
		Expect(onForky(ctx, `
			docker import mirror/base.tar base
			for tag in 11-slim 12-slim 13-slim; do
				docker tag base 127.0.0.1:5000/hub/debian:$tag
				docker push --quiet 127.0.0.1:5000/hub/debian:$tag
			done
			docker rmi --force $(docker images --quiet | sort -u)
			docker info`)).To(ContainSubstring("io.containerd.snapshotter"))

		public, err := ca.New("public")
		Expect(err).NotTo(HaveOccurred())
		corporate, err = ca.New("corporate")
		Expect(err).NotTo(HaveOccurred())
		Expect(os.WriteFile(filepath.Join(dir, "public.pem"), public.PEM(), 0o644)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(dir, "corporate.pem"), corporate.PEM(), 0o644)).To(Succeed())
		mirror := httptest.NewUnstartedServer(http.FileServer(http.Dir(filepath.Join(dir, "mirror"))))
		mirror.TLS = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) { return public.Leaf(hello.ServerName) }}
		mirror.StartTLS()
		DeferCleanup(mirror.Close)

		serve := func(namespace, address string, intercept *tls.Certificate) string {
			proxy, err := fakeproxy.New(fakeproxy.Config{
				Dial: fakeproxy.DialTo(mirror.Listener.Addr()), Roots: public.Pool(), Intercept: intercept,
				Auth: &fakeproxy.Auth{User: "me", Password: password},
			})
			Expect(err).NotTo(HaveOccurred())
			listener := listenIn(namespace, address)
			go func() { _ = proxy.Serve(listener) }()
			DeferCleanup(proxy.Close)
			return fmt.Sprintf("http://me:%s@%s", password, listener.Addr())
		}
		plain = serve(engineNet, "192.0.2.1:0", nil)
		loopback = serve("/proc/thread-self/ns/net", "127.0.0.1:0", nil)
		intercepting = serve("/proc/thread-self/ns/net", "127.0.0.1:0", new(corporate.Certificate()))
	})

	It("says that a base cannot be pulled without the registry's login", func(ctx context.Context) {
		Expect(onForky(ctx, `rm docker/config.json; proxygate images debian12 || echo "status $?"`)).To(And(
			ContainSubstring("127.0.0.1:5000/hub/debian:12-slim cannot be pulled"), ContainSubstring("status 125")))
	})

	It("pulls the base from the mirror of Docker Hub, and says that the build had no proxy", func(ctx context.Context) {
		Expect(onForky(ctx, `proxygate images debian12 || echo "status $?"`)).To(And(
			ContainSubstring("Failed to fetch https://mirror.example.test"), ContainSubstring("proxy: none"), ContainSubstring("status 125")))
	})

	It("builds the first image behind a proxy that only Docker's client configuration names", func(ctx context.Context) {
		onForky(ctx, `configure "$1"; SSL_CERT_FILE=public.pem proxygate images --packages one debian12`, plain)
	})

	It("builds behind a proxy on loopback", func(ctx context.Context) {
		onForky(ctx, `https_proxy=$1 SSL_CERT_FILE=public.pem proxygate images --packages two debian12`, strings.Replace(loopback, "127.0.0.1", "localhost", 1))
	})

	It("builds behind an intercepting proxy once its authority is trusted, and keeps neither that nor the password", func(ctx context.Context) {
		Expect(onForky(ctx, `https_proxy=$1 SSL_CERT_FILE=public.pem proxygate images --packages three debian12 || echo "status $?"`, intercepting)).To(And(
			ContainSubstring("Certificate verification failed"), ContainSubstring("status 125"), Not(ContainSubstring(password))))
		Expect(onForky(ctx, `
			image=$(https_proxy=$1 SSL_CERT_FILE=corporate.pem proxygate images --packages three debian12)
			mkdir saved
			docker save "$image" | tar -x -C saved
			count() { echo "$1: $(gzip -cdf saved/blobs/sha256/* | grep -acF "$2")"; }
			count package 'Package: three'; count password "$2"; count authority "$3"`,
			intercepting, password, strings.Split(string(corporate.PEM()), "\n")[3]),
		).To(MatchRegexp(`package: [1-9]\d*\npassword: 0\nauthority: 0\n`))
	})

	It("lets this machine's apt download when only that knows the proxy", func(ctx context.Context) {
		Expect(onForky(ctx, `
			printf 'Acquire::https::Proxy "%s"; Acquire::https::CAInfo "%s";' "$1" "$PWD/public.pem" >apt.conf
			APT_CONFIG=$PWD/apt.conf ./proxygate images --packages four debian12`, loopback)).To(ContainSubstring("this machine's apt downloads"))
	})

	It("takes a pulled Debian 11, and no other release, back to the versions of its main archive", func(ctx context.Context) {
		const build = `https_proxy=$1 SSL_CERT_FILE=public.pem proxygate images --packages app "$2" || echo "status $?"`
		Expect(onForky(ctx, build, loopback, "debian11")).NotTo(ContainSubstring("status"))
		Expect(onForky(ctx, build, loopback, "debian13")).To(ContainSubstring("libdemo (= 1) but 1+security is to be installed"))
	})

	It("runs a lab over TLS, with the certificates in Docker's own folder", func(ctx context.Context) {
		transcript := onForky(ctx, `
			cp "$2"/tls/{ca,cert,key}.pem docker
			DOCKER_HOST=tcp://127.0.0.1:2376 DOCKER_TLS_VERIFY=1 nsenter --net="$1" ./session.sh`, engineNet, engineDir)
		expectSound(transcript)
		Expect(transcript).To(ContainSubstring("at tcp://127.0.0.1:2376"))
	})
})

// startForky starts the engine in dir until the specs end, and returns its network namespace.
func startForky(dir string) string {
	GinkgoHelper()
	cmd := exec.Command(filepath.Join(testdata, "forky.sh"), "bash", "-c", `echo "$FORKY_NET"; exec cat`)
	cmd.Env, cmd.Stderr = append(os.Environ(), "FORKY_DIR="+dir), GinkgoWriter
	input, err := cmd.StdinPipe()
	Expect(err).NotTo(HaveOccurred())
	output, err := cmd.StdoutPipe()
	Expect(err).NotTo(HaveOccurred())
	Expect(cmd.Start()).To(Succeed())
	DeferCleanup(cmd.Wait)
	DeferCleanup(input.Close)
	namespace, err := bufio.NewReader(output).ReadString('\n')
	Expect(err).NotTo(HaveOccurred(), "the engine did not start")
	return strings.TrimSpace(namespace)
}

// onOwnThread runs a function that changes its thread. The thread ends with it.
func onOwnThread(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer GinkgoRecover()
		runtime.LockOSThread()
		f()
	}()
	<-done
}

func listenIn(namespace, address string) (listener net.Listener) {
	onOwnThread(func() {
		file, err := os.Open(namespace)
		Expect(err).NotTo(HaveOccurred())
		defer file.Close()
		Expect(unix.Setns(int(file.Fd()), unix.CLONE_NEWNET)).To(Succeed())
		listener, err = net.Listen("tcp", address)
		Expect(err).NotTo(HaveOccurred())
	})
	return listener
}
