package fakeproxy_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/proxygate/proxygate/fakeproxy"
	"github.com/proxygate/proxygate/fakeproxy/ca"
)

const patience = 20 * time.Second

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	internetCA  = must(ca.New("internet"))
	corporateCA = must(ca.New("corporate"))
	intercept   = new(corporateCA.Certificate())
)

// A world is a proxy whose every host has HTTP on port 80, HTTPS on 443, an
// echo that answers at the end of input on 7, and a server that speaks first on 25.
type world struct {
	*fakeproxy.Server
	t *testing.T
}

func newWorld(t *testing.T, config fakeproxy.Config) *world {
	t.Helper()
	plain, secure := httptest.NewServer(origin()), httptest.NewUnstartedServer(origin())
	secure.EnableHTTP2 = true
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}, GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		return internetCA.Leaf(hello.ServerName)
	}}
	secure.StartTLS()
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	ports := map[string]net.Addr{
		"80": plain.Listener.Addr(), "443": secure.Listener.Addr(),
		"7": serveTCP(t, func(conn net.Conn) {
			all, _ := io.ReadAll(conn)
			_, _ = conn.Write(all)
		}),
		"25": serveTCP(t, func(conn net.Conn) {
			_, _ = io.WriteString(conn, "220 ready\n")
			_, _ = io.Copy(conn, conn)
		}),
	}
	if config.Dial == nil {
		config.Dial = func(ctx context.Context, network, addr string) (net.Conn, error) {
			_, port, _ := net.SplitHostPort(addr)
			if ports[port] == nil {
				return nil, fmt.Errorf("nothing listens on %s", addr)
			}
			return fakeproxy.DialTo(ports[port])(ctx, network, addr)
		}
	}
	if config.Roots == nil {
		config.Roots = internetCA.Pool()
	}

	// Every test also checks Record's contract.
	var mu sync.Mutex
	calls := map[uint64][]bool{}
	config.Record = func(x fakeproxy.Exchange) {
		mu.Lock()
		defer mu.Unlock()
		calls[x.ID] = append(calls[x.ID], x.Open)
	}
	w := &world{fakeproxy.NewServer(config), t}
	w.Client().Timeout = patience
	t.Cleanup(func() {
		if err := w.Close(); err != nil {
			t.Error(err)
		}
		for id, open := range calls {
			if len(open) != 2 || !open[0] || open[1] {
				t.Errorf("exchange %d was recorded with Open %v", id, open)
			}
		}
	})
	return w
}

func serveTCP(t *testing.T, serve func(net.Conn)) net.Addr {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return l.Addr()
}

func origin() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", hello)
	mux.HandleFunc("/proto", func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) })
	mux.HandleFunc("/headers", func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Content-Type"] = nil
		_ = r.Header.Write(w)
	})
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	})
	mux.HandleFunc("/bytes/{n}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", r.PathValue("n"))
		_, _ = w.Write(bytes.Repeat([]byte("x"), must(strconv.Atoi(r.PathValue("n")))))
	})
	mux.HandleFunc("/status/{n}", func(w http.ResponseWriter, r *http.Request) { w.WriteHeader(must(strconv.Atoi(r.PathValue("n")))) })
	mux.HandleFunc("/gzip", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = io.WriteString(w, "packed")
	})
	start := func(w http.ResponseWriter) {
		_, _ = io.WriteString(w, "first\n")
		w.(http.Flusher).Flush()
	}
	mux.HandleFunc("/endless", func(w http.ResponseWriter, r *http.Request) {
		start(w)
		<-r.Context().Done()
	})
	mux.HandleFunc("/broken", func(w http.ResponseWriter, _ *http.Request) {
		start(w)
		panic(http.ErrAbortHandler)
	})
	mux.HandleFunc("/socket", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") != "websocket" || r.Header.Get("Connection") != "Upgrade" {
			http.Error(w, "no upgrade", http.StatusUpgradeRequired)
			return
		}
		conn, rw, _ := w.(http.Hijacker).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_, _ = io.Copy(conn, rw.Reader)
	})
	return mux
}

func (w *world) get(url string) (status int, body string, err error) {
	resp, err := w.Client().Get(url)
	if err != nil {
		return 0, "", err
	}
	defer resp.Body.Close()
	all, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(all), err
}

// curl trusts only the given authority for origins. A later -x overrides the proxy's own URL.
func (w *world) curl(trust *ca.Authority, args ...string) (output string, status int) {
	w.t.Helper()
	dir := w.t.TempDir()
	file := filepath.Join(dir, "ca.pem")
	if err := os.WriteFile(file, trust.PEM(), 0o600); err != nil {
		w.t.Fatal(err)
	}
	cmd := exec.Command("curl", append([]string{"-q", "-fsS", "-m", "20", "--noproxy", "", "--cacert", file, "--proxy-cacert", file, "-x", w.URL}, args...)...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		w.t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func (w *world) addr() string { return must(url.Parse(w.URL)).Host }

// send opens a connection to the proxy and writes text to it.
func (w *world) send(text string) *net.TCPConn {
	conn := must(net.Dial("tcp", w.addr())).(*net.TCPConn)
	w.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	must(io.WriteString(conn, text))
	return conn
}

// tunnel sends early in the same write as the CONNECT.
func (w *world) tunnel(target, early string) *net.TCPConn {
	w.t.Helper()
	conn := w.send("CONNECT " + target + " HTTP/1.1\r\n\r\n" + early)
	if head := readHead(conn); !strings.HasPrefix(head, "HTTP/1.1 200") {
		w.t.Fatalf("CONNECT: %q", head)
	}
	return conn
}

func readHead(r io.Reader) string {
	var head []byte
	for b := make([]byte, 1); !bytes.HasSuffix(head, []byte("\r\n\r\n")); head = append(head, b[0]) {
		if _, err := io.ReadFull(r, b); err != nil {
			break
		}
	}
	return string(head)
}

func readLine(r io.Reader) string {
	line, _ := bufio.NewReader(r).ReadString('\n')
	return line
}

// ended waits until the nth exchange, counted from 1, has ended.
func (w *world) ended(n int) fakeproxy.Exchange {
	w.t.Helper()
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(time.Millisecond) {
		if all := w.Exchanges(); len(all) >= n && !all[n-1].Open {
			return all[n-1]
		}
	}
	w.t.Fatalf("exchange %d has not ended: %+v", n, w.Exchanges())
	return fakeproxy.Exchange{}
}

func (w *world) expect(n int, target string, status int, problem fakeproxy.Problem) fakeproxy.Exchange {
	w.t.Helper()
	x := w.ended(n)
	if x.Target != target || x.Status != status || x.Problem != problem {
		w.t.Errorf("exchange %d: want %q %d %q, got %+v", n, target, status, problem, x)
	}
	return x
}

// A route is a way for a request to cross the proxy.
type route struct {
	name, base       string
	intercept, http1 bool
}

var routes = []route{
	{name: "plain", base: "http://a.test"},
	{name: "tunnel", base: "https://a.test"},
	{name: "intercepted HTTP/1", base: "https://a.test", intercept: true, http1: true},
	{name: "intercepted HTTP/2", base: "https://a.test", intercept: true},
}

func onEveryRoute(t *testing.T, config fakeproxy.Config, test func(t *testing.T, w *world, r route)) {
	for _, r := range routes {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			config := config
			if r.intercept {
				config.Intercept = intercept
			}
			w := newWorld(t, config)
			w.Client().Transport.(*http.Transport).ForceAttemptHTTP2 = !r.http1
			test(t, w, r)
		})
	}
}
