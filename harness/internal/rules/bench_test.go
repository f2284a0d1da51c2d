package rules

import (
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rundir"
	"github.com/proxygate/proxygate/harness/scenario"
)

// BenchmarkMillionFlows judges a saved run from disk, as proxygate check does,
// and one of a tenth the size to show how the cost grows.
func BenchmarkMillionFlows(b *testing.B) {
	small, large := saveBusyRun(b, 100_000), saveBusyRun(b, 1_000_000)
	var smallTime, largeTime, largeCPU time.Duration
	peak := watchMemory()
	for b.Loop() {
		smallTime += timeJudging(b, small)
		before := cpuTime(b)
		largeTime += timeJudging(b, large)
		largeCPU += cpuTime(b) - before
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(largeTime.Seconds()/float64(b.N), "s/million")
	b.ReportMetric(largeCPU.Seconds()/float64(b.N), "cpu-s/million")
	b.ReportMetric(smallTime.Seconds()/float64(b.N), "s/100k")
	b.ReportMetric(float64(largeTime)/float64(smallTime), "ratio")
	b.ReportMetric(float64(peak())/1e6, "peak-MB")
}

// saveBusyRun writes flows that all differ in URL, target and process. One in ten is a bypass, to one of 1,000 hosts.
func saveBusyRun(b *testing.B, flows int) string {
	s, dir := newStory(), b.TempDir()
	s.run("", runtimeWith(sound...))
	s.component("runtime", scenario.Match{Unit: "containerd.service"}, scenario.Allowed)
	s.component("control-plane", scenario.Match{File: "/etc/kubernetes/*"}, scenario.Forbidden)
	s.component("downloads", scenario.Match{Exe: "python3", Task: "Download *"}, scenario.Required)
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	w, err := rundir.Create(dir, s.Scenario)
	check(err)
	for i := range flows {
		host := fmt.Sprintf("h%d.example.test", i)
		flow := evidence.Flow{
			Time: time.Unix(1e9, int64(i)*1e5), Route: proxied, Target: host + ":80", Step: "deploy", Node: "n1", Actor: getURL,
			Proxy: "first", Method: "GET", URL: "http://" + host + "/pool/main/tool_1.0_amd64.deb", Status: 200,
			UserAgent: "ansible-httpget", Sent: 180, Received: 1024, Millis: 1.25,
		}
		if flow.PID = i; i%10 == 0 {
			flow = evidence.Flow{Time: flow.Time, Route: direct, Target: fmt.Sprintf("h%d.example.test:443", i%10_000), Step: "upgrade", Node: "n2", Actor: curl}
		}
		check(w.Flow(flow))
	}
	for _, snapshot := range s.snapshots {
		check(w.Snapshot(*snapshot))
	}
	check(w.Save(s.Run))
	check(w.Close())
	return dir
}

func timeJudging(b *testing.B, dir string) time.Duration {
	start := time.Now()
	saved, err := rundir.Open(dir)
	if err != nil {
		b.Fatal(err)
	}
	report := Judge(Input{Scenario: saved.Scenario, Run: saved.Run, Flows: saved.Flows(), Snapshots: saved.Snapshots()})
	if len(report.Findings) != 1000 || report.Findings[0].Count != saved.Run.Flows/10_000 || len(report.Gaps) > 0 {
		b.Fatalf("%d findings, gaps %q", len(report.Findings), report.Gaps)
	}
	return time.Since(start)
}

// cpuTime is what the process has used so far. Unlike the clock, it hardly depends on what else the machine does.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// watchMemory samples what the Go runtime holds of the system's memory, until its result is asked for the most.
func watchMemory() (peak func() uint64) {
	debug.FreeOSMemory()
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	var most uint64
	var watcher sync.WaitGroup
	done := make(chan struct{})
	watcher.Go(func() {
		for tick := time.Tick(5 * time.Millisecond); ; {
			metrics.Read(samples)
			most = max(most, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case <-done:
				return
			case <-tick:
			}
		}
	})
	return func() uint64 {
		close(done)
		watcher.Wait()
		return most
	}
}
