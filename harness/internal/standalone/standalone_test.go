package standalone

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/proxygate/proxygate/fakeproxy"
)

func TestListenStaysOnLoopback(t *testing.T) {
	for address, want := range map[string]string{
		"3128": "127.0.0.1:3128", ":0": "127.0.0.1:0", "0.0.0.0:80": "0.0.0.0:80", "[::1]:80": "[::1]:80", "localhost:80": "localhost:80",
		"": ":", "localhost": ":", "70000": ":", "http://a:1": ":",
	} {
		host, port, err := splitListen(address)
		if got := net.JoinHostPort(host, port); got != want || (err != nil) != (want == ":") {
			t.Errorf("%q: got %q, %v", address, got, err)
		}
	}
}

func TestParseFault(t *testing.T) {
	got, err := parseFault("host=*.test, count=2,status=503,delay=2s,throttle=10,reset_after=5,outage")
	if want := (fakeproxy.Fault{Host: "*.test", Count: 2, Status: 503, Delay: 2 * time.Second, Throttle: 10, ResetAfter: 5, Outage: true}); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	for text, want := range map[string]string{"delay=2": "a duration", "status": "a whole number", "colour=red": "not one of", "outage=often": "true or false"} {
		if _, err := parseFault(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzParseFault(f *testing.F) {
	f.Add("host=a,status=503,outage")
	f.Add("delay=1s,,=")
	f.Fuzz(func(t *testing.T, text string) {
		if fault, err := parseFault(text); err == nil && !strings.Contains(text, fault.Host) {
			t.Errorf("got %+v", fault)
		}
	})
}

func TestLineCannotSteerTheTerminal(t *testing.T) {
	got := string(appendLine(nil, fakeproxy.Exchange{
		Method: "GET", URL: "http://a.test/?\x1b[2J\u202e\x9b", Status: 502, Received: 999_990, Duration: time.Second,
		Problem: fakeproxy.Unreachable, Detail: "one\ntwo",
	}))
	if want := `00:00:00 502 GET http://a.test/?\x1b[2J\u202e\x9b 1.0 MB 1s unreachable: one\ntwo` + "\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestStuckReaderCostsNoFlow(t *testing.T) {
	const requests = 400
	stuck, live := io.Pipe()
	dir := t.TempDir()
	s, err := Start(Options{Listen: "0", Out: dir}, live)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- s.Serve(ctx) }()
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(s.url)}, Timeout: 20 * time.Second}
	for range requests {
		resp, err := client.Head("http://a.test/" + strings.Repeat("x", 10_000))
		if err != nil {
			t.Fatal(err)
		}
		_ = resp.Body.Close()
	}
	_ = stuck.Close()
	cancel()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	if log, _ := os.ReadFile(filepath.Join(dir, "flows.jsonl")); strings.Count(string(log), "\n") != requests {
		t.Errorf("%d flows", strings.Count(string(log), "\n"))
	}
}

func TestFailingToRecordEndsTheProxy(t *testing.T) {
	s, err := Start(Options{Listen: "0", Out: t.TempDir()}, nil)
	if err != nil {
		t.Fatal(err)
	}
	_ = s.recorder.log.Close() // so that the next write fails
	s.recorder.record(fakeproxy.Exchange{Target: "a.test:80"})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	if err := s.Serve(ctx); err == nil || ctx.Err() != nil {
		t.Errorf("got %v, %v", err, ctx.Err())
	}
}
