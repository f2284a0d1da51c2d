//go:build bench

package bench

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var (
	rounds   = flag.Int("rounds", 5, "how many times each proxy is measured")
	spell    = flag.Duration("spell", 1500*time.Millisecond, "how long a round of requests lasts")
	requests = flag.Int64("requests", 1_000_000, "how many requests the memory test makes")
)

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// rates has each proxy's rate in each round, by the proxy's name.
type rates map[string][]float64

// race lets the proxies take turns, starting with another one each round, so that a busy moment of
// the machine hits them all. work returns how many units it moved.
func race(t *testing.T, unit string, rivals []*rival, work func(*rival) (float64, error)) rates {
	measured, costs := rates{}, map[string][]float64{}
	for round := range *rounds {
		for i := range rivals {
			r := rivals[(i+round)%len(rivals)]
			cpu, start := r.cpu(), time.Now()
			units, err := work(r)
			if err != nil {
				t.Fatalf("%s: %v", r.name, err)
			}
			measured[r.name] = append(measured[r.name], units/time.Since(start).Seconds())
			costs[r.name] = append(costs[r.name], float64((r.cpu()-cpu).Microseconds())/units)
		}
	}
	for _, r := range rivals {
		own := measured[r.name]
		fmt.Printf("  %-13s %7.0f %s/s (%.0f to %.0f)  %6.0f µs of CPU/%[3]s\n", r.name, median(own), unit, slices.Min(own), slices.Max(own), median(costs[r.name]))
	}
	return measured
}

// ratio compares two proxies round by round. It prints the median with the lowest and the highest, and returns the median.
func (r rates) ratio(one, other string) float64 {
	var ratios []float64
	for round, rate := range r[one] {
		ratios = append(ratios, rate/r[other][round])
	}
	fmt.Printf("  %s is %.2f times %s (%.2f to %.2f over %d rounds)\n", one, median(ratios), other, slices.Min(ratios), slices.Max(ratios), len(ratios))
	return median(ratios)
}

// wantRatio holds the first of the proxygate builds to its target, and compares the others with it and with the same proxy.
func (r rates) wantRatio(t *testing.T, builds []*rival, other string, target float64) {
	t.Helper()
	fmt.Printf("  the target is %g times %s\n", target, other)
	if r.ratio(builds[0].name, other) < target {
		t.Error("the target is missed")
	}
	for _, build := range builds[1:] {
		r.ratio(build.name, other)
		r.ratio(builds[0].name, build.name)
	}
}

func requestsTo(origin string) func(*rival) (float64, error) {
	return func(r *rival) (float64, error) {
		end := time.Now().Add(*spell)
		return hammer(r, origin, func() bool { return time.Now().Before(end) })
	}
}

func TestRequestRate(t *testing.T) {
	origin := plainOrigin(t)
	builds := proxygates(t, "")
	rivals := slices.Concat(builds, []*rival{bareGoproxy(t), squid(t), tinyproxy(t), mitmproxy(t, "")})
	race(t, "req", rivals, requestsTo(origin.URL)).wantRatio(t, builds, "squid", 1.2)
}

func TestTunnelThroughput(t *testing.T) {
	const size = 512 << 20
	origin, builds := rawOrigin(t, size), proxygates(t, "")
	// mitmproxy would otherwise keep every byte of the stream in memory.
	rivals := slices.Concat(builds, []*rival{bareGoproxy(t), squid(t), tinyproxy(t), mitmproxy(t, "", "--ignore-hosts", ".*")})
	race(t, "MB", rivals, func(r *rival) (float64, error) {
		conn, err := openTunnel(r, origin)
		if err != nil {
			return 0, err
		}
		defer conn.Close()
		return size / 1e6, pull(conn, size)
	}).wantRatio(t, builds, "squid", 2)
}

func TestInterceptedRequestRate(t *testing.T) {
	origin, caFile := secureOrigin(t)
	builds := proxygates(t, caFile)
	rivals := slices.Concat(builds, []*rival{mitmproxy(t, caFile)})
	race(t, "req", rivals, requestsTo(origin.URL)).wantRatio(t, builds, "mitmproxy", 10)
}

// TestMemory ends the proxy with its tunnels still open, and then looks for every flow.
func TestMemory(t *testing.T) {
	const (
		largeBody = 5_000_000_000
		tunnels   = 2000
		reply     = 16 << 10
		target    = 100
	)
	origin, raw, r := plainOrigin(t), rawOrigin(t, reply), proxygate(t, "proxygate", *binary, "")
	var started atomic.Int64
	must(hammer(r, origin.URL, func() bool { return started.Add(1) <= *requests }))
	fmt.Printf("  peak after %d requests: %.0f MB\n", *requests, r.peakMegabytes())
	must(0, download(r.client(), origin.URL, largeBody))
	fmt.Printf("  peak after a 5 GB body: %.0f MB\n", r.peakMegabytes())
	for range tunnels {
		conn := must(openTunnel(r, raw))
		defer conn.Close()
		must(0, pull(conn, reply))
	}
	fmt.Printf("  peak with %d tunnels open: %.0f MB\n", tunnels, r.peakMegabytes())

	start := time.Now()
	r.stop()
	peak := float64(r.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
	fmt.Printf("  peak at exit, %.1f s after SIGTERM and with flows.har written: %.0f MB; the target is under %d\n", time.Since(start).Seconds(), peak, target)
	if peak >= target || !r.cmd.ProcessState.Success() {
		t.Errorf("the target is missed, or the exit was not clean: %v", r.cmd.ProcessState)
	}

	type flow struct {
		Received int64
		Open     bool
	}
	got := map[flow]int64{}
	log := must(os.Open(filepath.Join(r.dir, "flows.jsonl")))
	defer log.Close()
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var f flow
		must(0, json.Unmarshal(lines.Bytes(), &f))
		got[f]++
	}
	want := map[flow]int64{{bodySize, false}: *requests, {largeBody, false}: 1, {reply, true}: tunnels}
	if !maps.Equal(got, want) {
		t.Fatalf("flows by size and state: got %v, want %v", got, want)
	}
	fmt.Printf("  all %d flows are recorded, with their sizes\n", *requests+1+tunnels)
}
