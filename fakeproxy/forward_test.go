package fakeproxy_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/proxygate/proxygate/fakeproxy"
)

func TestRequestIsRecorded(t *testing.T) {
	w := newWorld(t, fakeproxy.Config{})
	w.SetStep("deploy")
	conn := w.send("POST http://u:secret@A.Test/echo?q=1 HTTP/1.1\r\nHost: a.test\r\nUser-Agent: tool/1\r\nContent-Length: 5\r\n\r\nhello")
	_ = conn.CloseWrite()
	if reply := string(must(io.ReadAll(conn))); !strings.HasSuffix(reply, "\r\n\r\nhello") {
		t.Errorf("a client that half-closed got %q", reply)
	}
	x := w.expect(1, "a.test:80", 200, "")
	if x.URL != "http://A.Test/echo?q=1" || x.Method != http.MethodPost || x.UserAgent != "tool/1" || x.Step != "deploy" ||
		x.Sent != 5 || x.Received != 5 || x.Client.String() != conn.LocalAddr().String() || x.Accepted.After(x.Time) || x.Unfinished {
		t.Errorf("got %+v", x)
	}
}

func TestRecordComesBeforeDialWhichKnowsItsClient(t *testing.T) {
	for _, scheme := range []string{"http", "https"} {
		seen := make(chan netip.AddrPort, 3)
		proxy := fakeproxy.NewServer(fakeproxy.Config{
			Record: func(x fakeproxy.Exchange) { seen <- x.Client },
			Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
				if len(seen) != 1 || <-seen != fakeproxy.ClientAddr(ctx) || !fakeproxy.ClientAddr(ctx).IsValid() {
					t.Errorf("%s: dialled for %v, which was not recorded", scheme, fakeproxy.ClientAddr(ctx))
				}
				return nil, io.ErrNoProgress
			},
		})
		w := &world{proxy, t}
		_, _, _ = w.get(scheme + "://a.test")
		if x := w.ended(1); x.Status != 502 || x.Detail != io.ErrNoProgress.Error() {
			t.Errorf("got %+v", x)
		}
		_ = proxy.Close()
	}
}

func TestMessagesPassUnchanged(t *testing.T) {
	onEveryRoute(t, fakeproxy.Config{Auth: &fakeproxy.Auth{User: "ci", Password: "pw"}}, func(t *testing.T, w *world, r route) {
		do := func(method, path, body string, header http.Header) (http.Response, string) {
			req := must(http.NewRequest(method, r.base+path, strings.NewReader(body)))
			req.Header = header
			resp, err := w.Client().Do(req)
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			return *resp, string(must(io.ReadAll(resp.Body)))
		}
		resp, body := do("GET", "/headers", "", http.Header{"Accept-Encoding": {"br"}, "User-Agent": nil})
		if body != "Accept-Encoding: br\r\n" || resp.Header["Content-Type"] != nil {
			t.Errorf("the origin saw %q and the client %v", body, resp.Header)
		}
		if _, body = do("GET", "/gzip", "", http.Header{"Accept-Encoding": {"gzip"}}); body != "packed" {
			t.Errorf("gzip: %q", body)
		}
		if resp, _ = do("HEAD", "/bytes/700", "", http.Header{}); resp.ContentLength != 700 {
			t.Errorf("HEAD: length %d", resp.ContentLength)
		}
		for path, status := range map[string]int{"/status/204": 204, "/status/304": 304, "/status/404": 404} {
			if resp, body = do("GET", path, "", http.Header{}); resp.StatusCode != status || body != "" {
				t.Errorf("%s: %d %q", path, resp.StatusCode, body)
			}
		}
		large := strings.Repeat("0123456789", 100_000)
		for range 2 {
			if _, body = do("PUT", "/echo", large, http.Header{"Expect": {"100-continue"}}); body != large {
				t.Errorf("upload: %d bytes came back", len(body))
			}
		}
		if resp, body = do("GET", "/bytes/300000", "", http.Header{}); resp.ContentLength != 300000 || len(body) != 300000 {
			t.Errorf("download: length %d, %d bytes", resp.ContentLength, len(body))
		}
		for _, x := range w.Exchanges() {
			if x.Problem != "" {
				t.Errorf("got %+v", x)
			}
		}
	})
}

func TestBrokenResponseStaysBroken(t *testing.T) {
	onEveryRoute(t, fakeproxy.Config{}, func(t *testing.T, w *world, r route) {
		if _, body, err := w.get(r.base + "/broken"); err == nil {
			t.Errorf("%q looks complete", body)
		}
	})
}

func TestStreamArrivesAtOnceAndIsRecordedAtClose(t *testing.T) {
	onEveryRoute(t, fakeproxy.Config{}, func(t *testing.T, w *world, r route) {
		resp, err := w.Client().Get(r.base + "/endless")
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		if line := readLine(resp.Body); line != "first\n" {
			t.Fatalf("got %q", line)
		}
		_ = w.Close()
		all := w.Exchanges()
		for _, x := range all {
			if x.Open || !x.Unfinished || x.Received < 6 || x.Problem != "" {
				t.Errorf("got %+v", x)
			}
		}
		if len(all) == 0 {
			t.Error("nothing was recorded")
		}
	})
}

func TestWebSocket(t *testing.T) {
	onEveryRoute(t, fakeproxy.Config{}, func(t *testing.T, w *world, r route) {
		req := must(http.NewRequest(http.MethodGet, r.base+"/socket", nil))
		req.Header = http.Header{"Connection": {"keep-alive, Upgrade"}, "Upgrade": {"websocket"}}
		if r.name == "tunnel" {
			req.Header.Set("Connection", "Upgrade")
		}
		resp, err := w.Client().Transport.RoundTrip(req)
		if err != nil || resp.StatusCode != http.StatusSwitchingProtocols {
			t.Fatal(resp, err)
		}
		must(io.WriteString(resp.Body.(io.Writer), "ping\n"))
		if line := readLine(resp.Body); line != "ping\n" {
			t.Errorf("got %q", line)
		}
		_ = resp.Body.Close()
		if x := w.ended(len(w.Exchanges())); x.Sent < 5 || x.Received < 5 || x.Problem != "" {
			t.Errorf("got %+v", x)
		}
	})
}

func TestParallelClientsLoseNothing(t *testing.T) {
	onEveryRoute(t, fakeproxy.Config{}, func(t *testing.T, w *world, r route) {
		var clients sync.WaitGroup
		for range 8 {
			clients.Go(func() {
				for range 25 {
					if _, body, err := w.get(r.base); body != "hello from a.test" {
						t.Errorf("got %q, %v", body, err)
					}
				}
			})
		}
		clients.Wait()
		gets := slices.DeleteFunc(w.Exchanges(), func(x fakeproxy.Exchange) bool { return x.Method != http.MethodGet || x.Status != 200 })
		if len(gets) != 200 && r.name != "tunnel" {
			t.Errorf("%d requests were recorded", len(gets))
		}
	})
}

func TestNothingIsDialledWithoutDial(t *testing.T) {
	var connections atomic.Int32
	bystander := serveTCP(t, func(net.Conn) { connections.Add(1) }).String()
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		t.Setenv(name, "http://"+bystander)
	}
	sealed := &world{fakeproxy.NewServer(fakeproxy.Config{}), t}
	defer sealed.Close()
	open := newWorld(t, fakeproxy.Config{})
	for i, scheme := range []string{"http://", "https://"} {
		_, _, _ = sealed.get(scheme + bystander)
		sealed.expect(i+1, bystander, 502, fakeproxy.Unreachable)
		if status, _, err := open.get(scheme + "a.test"); status != 200 {
			t.Error(status, err)
		}
	}
	if n := connections.Load(); n != 0 {
		t.Errorf("%d connections reached a server that Dial did not give", n)
	}
}

func TestUpstream(t *testing.T) {
	upstream := newWorld(t, fakeproxy.Config{Auth: &fakeproxy.Auth{User: "up", Password: "p@ss"}})
	u := must(url.Parse(upstream.URL))
	for _, ca := range []bool{false, true} {
		config := fakeproxy.Config{Upstream: u, Dial: new(net.Dialer).DialContext}
		if ca {
			config.Intercept = intercept
		}
		w := newWorld(t, config)
		for _, address := range []string{"http://a.test", "https://a.test"} {
			if _, body, err := w.get(address); body != "hello from a.test" {
				t.Errorf("%s: %q, %v", address, body, err)
			}
		}
		if line := readLine(w.tunnel("a.test:25", "")); line != "220 ready\n" {
			t.Errorf("greeting: %q", line)
		}
	}
	upstream.expect(1, "a.test:80", 200, "")

	w := newWorld(t, fakeproxy.Config{Upstream: &url.URL{Scheme: "http", Host: u.Host}, Dial: new(net.Dialer).DialContext})
	_, _, _ = w.get("https://a.test")
	if x := w.expect(1, "a.test:443", 502, fakeproxy.Unreachable); !strings.Contains(x.Detail, "407") {
		t.Errorf("got %+v", x)
	}
}

func TestLoopsAreRefused(t *testing.T) {
	w := newWorld(t, fakeproxy.Config{Dial: new(net.Dialer).DialContext})
	other := httptest.NewServer(origin())
	defer other.Close()
	_, _, _ = w.get("http://" + w.addr())
	_, _, _ = w.get("https://" + w.addr())
	_, _, _ = w.get(other.URL)
	w.expect(1, w.addr(), 508, fakeproxy.Denied)
	w.expect(2, w.addr(), 508, fakeproxy.Denied)
	w.expect(3, other.Listener.Addr().String(), 200, "")

	// Two proxies, each the other's upstream.
	var pair [2]atomic.Pointer[world]
	for i := range pair {
		pair[i].Store(newWorld(t, fakeproxy.Config{
			Upstream: &url.URL{Scheme: "http", Host: "other.test:3128"},
			Dial: func(context.Context, string, string) (net.Conn, error) {
				return net.Dial("tcp", pair[1-i].Load().addr())
			},
		}))
	}
	first := pair[0].Load()
	_, _, _ = first.get("http://a.test")
	_, _, _ = first.get("https://a.test")
	first.expect(2, "a.test:80", 508, fakeproxy.Denied)
	first.expect(4, "a.test:443", 508, fakeproxy.Denied)
}
