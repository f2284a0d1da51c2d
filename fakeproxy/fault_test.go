package fakeproxy_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/proxygate/proxygate/fakeproxy"
)

func TestFaultsGoByHostStepAndCount(t *testing.T) {
	w := newWorld(t, fakeproxy.Config{Faults: []fakeproxy.Fault{
		{Host: "a.*", Step: "upgrade", Count: 2, Status: 503},
		{Host: "a.*", Step: "upgrade", Count: 1, Status: 403},
	}})
	var got []int
	for _, request := range []string{"deploy a", "upgrade b", "upgrade a", "upgrade a", "upgrade a", "upgrade a"} {
		step, host, _ := strings.Cut(request, " ")
		w.SetStep(step)
		status, _, _ := w.get("http://" + host + ".test")
		got = append(got, status)
	}
	if want := []int{200, 200, 503, 503, 403, 200}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCountHoldsUnderParallelClients(t *testing.T) {
	w := newWorld(t, fakeproxy.Config{Faults: []fakeproxy.Fault{{Count: 7, Status: 502}}})
	var clients sync.WaitGroup
	for range 30 {
		clients.Go(func() { _, _, _ = w.get("http://a.test") })
	}
	clients.Wait()
	if failed := slices.DeleteFunc(w.Exchanges(), func(x fakeproxy.Exchange) bool { return x.Status == 200 }); len(failed) != 7 {
		t.Errorf("%d requests failed", len(failed))
	}
}

func TestFailingFaultsPassWhenUsedUp(t *testing.T) {
	for name, fault := range map[string]fakeproxy.Fault{
		"status": {Count: 1, Status: 407},
		"outage": {Count: 1, Outage: true},
		"reset":  {Count: 1, ResetAfter: 20000},
	} {
		t.Run(name, func(t *testing.T) {
			onEveryRoute(t, fakeproxy.Config{Faults: []fakeproxy.Fault{fault}}, func(t *testing.T, w *world, r route) {
				if status, _, err := w.get(r.base + "/bytes/100000"); err == nil && status == 200 {
					t.Error("the first request worked")
				}
				if x := w.ended(1); x.Problem != fakeproxy.Injected || !strings.Contains(x.Detail, name) {
					t.Errorf("got %+v", x)
				}
				if _, body, err := w.get(r.base + "/bytes/100000"); len(body) != 100000 {
					t.Errorf("the second request: %v", err)
				}
			})
		})
	}
}

func TestResetComesAfterExactlyItsBytes(t *testing.T) {
	const after = 1_000_003
	w := newWorld(t, fakeproxy.Config{Faults: []fakeproxy.Fault{{ResetAfter: after}}})
	if out, status := w.curl(internetCA, "-o", "/dev/null", "-w", "got %{size_download}", "http://a.test/bytes/3000000"); status != 56 || !strings.Contains(out, "got 1000003") {
		t.Errorf("curl: %d %q", status, out)
	}
	conn := w.tunnel("a.test:80", "GET /bytes/3000000 HTTP/1.0\r\n\r\n")
	if n, err := io.Copy(io.Discard, conn); n != after || err == nil {
		t.Errorf("tunnel: %d bytes, %v", n, err)
	}
	for n := 1; n <= 2; n++ {
		if x := w.ended(n); x.Received != after {
			t.Errorf("got %+v", x)
		}
	}
}

// Only lower bounds are checked, which a slow machine cannot break.
func TestSlowFaults(t *testing.T) {
	for name, fault := range map[string]fakeproxy.Fault{"delay": {Delay: 200 * time.Millisecond}, "throttle": {Throttle: 100_000}} {
		t.Run(name, func(t *testing.T) {
			onEveryRoute(t, fakeproxy.Config{Faults: []fakeproxy.Fault{fault}}, func(t *testing.T, w *world, r route) {
				start := time.Now()
				_, body, err := w.get(r.base + "/bytes/20000")
				if took := time.Since(start); len(body) != 20000 || took < 199*time.Millisecond {
					t.Errorf("%d bytes in %v: %v", len(body), took, err)
				}
			})
		})
	}
}

func TestCloseEndsADelay(t *testing.T) {
	w := newWorld(t, fakeproxy.Config{Faults: []fakeproxy.Fault{{Delay: time.Hour}}})
	w.send("CONNECT a.test:443 HTTP/1.1\r\n\r\n")
	for len(w.Exchanges()) == 0 {
		time.Sleep(time.Millisecond)
	}
	_ = w.Close()
	if x := w.ended(1); !x.Unfinished || x.Method != http.MethodConnect {
		t.Errorf("got %+v", x)
	}
}
