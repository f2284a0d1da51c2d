package fakeproxy_test

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/proxygate/proxygate/fakeproxy"
)

func TestTunnelCarriesAnyPayload(t *testing.T) {
	for name, config := range map[string]fakeproxy.Config{"tunnel": {}, "intercepting": {Intercept: intercept}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, config)
			// Small payloads are copied and large ones spliced.
			for i, size := range []int{1, 3 << 20} {
				payload := strings.Repeat("y", size)
				conn := w.tunnel("a.test:7", "early ")
				must(io.WriteString(conn, payload))
				_ = conn.CloseWrite()
				if got := string(must(io.ReadAll(conn))); got != "early "+payload {
					t.Errorf("after a half-close, %d bytes came back", len(got))
				}
				if x := w.expect(i+1, "a.test:7", 200, ""); x.Sent != int64(6+size) || x.Received != x.Sent || x.Unfinished {
					t.Errorf("got %+v", x)
				}
			}
			if line := readLine(w.tunnel("a.test:25", "")); line != "220 ready\n" {
				t.Errorf("a server that speaks first: %q", line)
			}
			if out, _ := w.curl(internetCA, "-p", "http://a.test"); out != "hello from a.test" {
				t.Errorf("HTTP in a tunnel: %q", out)
			}
			_, _, _ = w.get("https://[FD00::1]:9")
			w.expect(5, "[fd00::1]:9", 502, fakeproxy.Unreachable)
			if open := w.InProgress(); len(open) == 0 || open[0].Target != "a.test:25" || open[0].Status != 200 {
				t.Errorf("in progress: %+v", open)
			}
			_ = w.Close()
			if open := w.InProgress(); open != nil {
				t.Errorf("in progress after Close: %+v", open)
			}
			if x := w.ended(3); !x.Unfinished || x.Received != 10 {
				t.Errorf("a tunnel open at Close: %+v", x)
			}
		})
	}
}

func TestInterceptionWithCurl(t *testing.T) {
	for flag, proto := range map[string]string{"--http1.1": "HTTP/1.1", "--http2": "HTTP/2.0"} {
		w := newWorld(t, fakeproxy.Config{Intercept: intercept})
		if out, _ := w.curl(corporateCA, flag, "https://a.test/proto"); out != proto {
			t.Errorf("%s: %q", flag, out)
		}
		w.expect(1, "a.test:443", 200, "")
		if x := w.expect(2, "a.test:443", 200, ""); x.URL != "https://a.test/proto" || x.Tunnel != 1 || x.Received != 8 {
			t.Errorf("got %+v", x)
		}
	}
}

func TestRejectedCA(t *testing.T) {
	w := newWorld(t, fakeproxy.Config{Intercept: intercept})
	for i, version := range []string{"1.2", "1.3"} {
		if out, status := w.curl(internetCA, "--tls-max", version, "https://a.test"); status != 60 {
			t.Errorf("curl: %d %s", status, out)
		}
		w.expect(i+1, "a.test:443", 200, fakeproxy.CARejected)
	}
	conn := w.tunnel("b.test:443", "")
	if tls.Client(conn, &tls.Config{ServerName: "b.test", RootCAs: internetCA.Pool()}).Handshake() == nil {
		t.Error("the intercepting CA passes for the internet's")
	}
	if x := w.expect(3, "b.test:443", 200, fakeproxy.CARejected); x.Client.String() != conn.LocalAddr().String() {
		t.Errorf("got %+v", x)
	}
}

func TestLeavingIsNotRejecting(t *testing.T) {
	w := newWorld(t, fakeproxy.Config{Intercept: intercept})
	_ = w.tunnel("a.test:443", "").Close()
	w.expect(1, "a.test:443", 200, "")
	_ = w.tunnel("a.test:443", "\x16\x03\x01").Close()
	w.expect(2, "a.test:443", 200, "")

	for i, client := range []struct {
		agent, request string
		want           fakeproxy.Problem
	}{
		{"Go-http-client/1.1", "", ""},
		{"Wget/1.21.3", "", fakeproxy.CARejected},
		{"Wget/1.21.3", "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n", ""},
	} {
		conn := w.send("CONNECT a.test:443 HTTP/1.1\r\nUser-Agent: " + client.agent + "\r\n\r\n")
		readHead(conn)
		secure := tls.Client(conn, &tls.Config{ServerName: "a.test", RootCAs: corporateCA.Pool()})
		if must(io.WriteString(secure, client.request)) > 0 {
			readHead(secure)
		}
		_ = secure.Close()
		w.expect(3+i, "a.test:443", 200, client.want)
	}
}

func TestInterceptionChecksTheOrigin(t *testing.T) {
	w := newWorld(t, fakeproxy.Config{Intercept: intercept, Roots: corporateCA.Pool()})
	if status, body, err := w.get("https://a.test"); status != http.StatusBadGateway || !strings.Contains(body, "certificate") {
		t.Error(status, body, err)
	}
	w.expect(2, "a.test:443", 502, fakeproxy.Unreachable)
}

func TestInvalidRequestsInsideTLS(t *testing.T) {
	for text, want := range map[string]fakeproxy.Problem{
		"not http\r\n\r\n": fakeproxy.Malformed,
		"GET / HTTP/1.1\r\nHost: a.test\r\nX: " + strings.Repeat("x", 200<<10): fakeproxy.HeaderTooLarge,
	} {
		w := newWorld(t, fakeproxy.Config{Intercept: intercept})
		_, _ = io.WriteString(tls.Client(w.tunnel("a.test:443", ""), &tls.Config{ServerName: "a.test", RootCAs: corporateCA.Pool()}), text)
		w.expect(1, "a.test:443", 200, want)
	}
}

func TestHTTPSProxy(t *testing.T) {
	own := must(internetCA.Leaf("127.0.0.1"))
	onEveryRoute(t, fakeproxy.Config{TLS: own}, func(t *testing.T, w *world, r route) {
		if _, body, err := w.get(r.base + "/bytes/100000"); len(body) != 100000 {
			t.Error(len(body), err)
		}
	})
	w := newWorld(t, fakeproxy.Config{TLS: own})
	if out, _ := w.curl(internetCA, "https://a.test"); out != "hello from a.test" {
		t.Errorf("got %q", out)
	}
	w.expect(1, "a.test:443", 200, "")
	w.curl(corporateCA, "https://a.test")
	w.expect(2, "", 0, fakeproxy.CARejected)
	w.curl(internetCA, "-x", "http://"+w.addr(), "https://a.test")
	w.expect(3, "a.test:443", 400, fakeproxy.PlainOnTLSPort)
}

func TestOnlyATunnelMayBeQuietAfterAHalfClose(t *testing.T) {
	const stall = 100 * time.Millisecond
	release := make(chan struct{})
	w := newWorld(t, fakeproxy.Config{
		StallTimeout: stall,
		// The delay has the proxy see the half-close before it answers.
		Faults: []fakeproxy.Fault{{Delay: stall / 2}},
		Dial: fakeproxy.DialTo(serveTCP(t, func(conn net.Conn) {
			<-release
			_, _ = io.WriteString(conn, "late\n")
		})),
	})
	tunnel := w.send("CONNECT a.test:7 HTTP/1.1\r\n\r\n")
	_ = tunnel.CloseWrite()
	readHead(tunnel)
	_ = w.send(goodRequest).Close()
	w.expect(2, "a.test:80", 504, fakeproxy.Injected)
	close(release)
	if line := readLine(tunnel); line != "late\n" {
		t.Errorf("got %q", line)
	}
}
