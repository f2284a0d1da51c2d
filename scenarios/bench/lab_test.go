//go:build bench

package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/proxygate/proxygate/harness/scenario"
)

func nodes(count int) (sc *scenario.Scenario, names []string) {
	sc = &scenario.Scenario{Internet: scenario.Internet{Files: []scenario.File{{URL: "http://dl.example.test/*", Text: "hello"}}}}
	for i := range count {
		names = append(names, fmt.Sprintf("n%d", i))
		sc.Nodes = append(sc.Nodes, scenario.Node{Name: names[i]})
	}
	return sc, names
}

func TestStartAndRemove(t *testing.T) {
	sc, names := nodes(3)
	warm := start(t, sc)
	image := warm.commit(names[0])
	warm.close()

	var ready, gone, plain, plainGone []time.Duration
	for range *rounds {
		var l lab
		ready = append(ready, timed(func() { l = start(t, sc) }))
		gone = append(gone, timed(l.close))
		plain = append(plain, timed(func() {
			each(names, func(name string) {
				docker(t, plainRun(l.container(name), image, "none")...)
				docker(t, "exec", l.container(name), "sh", "-c", booted)
			})
		}))
		plainGone = append(plainGone, timed(func() {
			each(names, func(name string) { docker(t, "rm", "--force", "--volumes", l.container(name)) })
		}))
	}
	compare(t, "3 nodes ready", ready, "docker run", plain)
	compare(t, "3 nodes gone", gone, "docker rm", plainGone)
}

// connects prints the mean time of a connection to a listener of its own, in nanoseconds.
const connects = `python3 -c '
import socket, time
server = socket.create_server(("127.0.0.1", 0))
start = time.perf_counter_ns()
for _ in range(2000):
    with socket.socket() as client:
        client.connect(server.getsockname())
        server.accept()[0].close()
print((time.perf_counter_ns() - start) // 2000)'`

func TestBusyNode(t *testing.T) {
	sc, names := nodes(1)
	l := start(t, sc)
	l.run(scenario.Step{Name: "crowd", Run: "for i in {1..500}; do sleep 3600 & done"})
	nanos := func(text string) time.Duration { return must(time.ParseDuration(strings.TrimSpace(text) + "ns")) }

	var reading, observed, unobserved []time.Duration
	for i := range *rounds {
		reading = append(reading, timed(func() { l.run(scenario.Step{Name: fmt.Sprint("nothing", i), Run: ":"}) }))
	}
	for i := range *rounds {
		result := l.run(scenario.Step{Name: fmt.Sprint("connect", i), Run: connects})
		logs := must(filepath.Glob(filepath.Join(result.Dir, "logs", "*connect*")))
		observed = append(observed, nanos(string(must(os.ReadFile(logs[len(logs)-1])))))
		// What the engine starts itself is outside the observer's filter.
		unobserved = append(unobserved, nanos(docker(t, "exec", l.container(names[0]), "sh", "-c", connects)))
	}
	t.Logf("a connection on a node with 500 processes: %v observed, %v not", median(observed), median(unobserved))
	t.Logf("an empty step there, with reading the settings, judging and reports: %v", median(reading).Round(time.Millisecond))
}

func TestTenTimesTheNodes(t *testing.T) {
	whole := func(count int) time.Duration {
		sc, _ := nodes(count)
		return timed(func() {
			l := start(t, sc)
			l.run(scenario.Step{Name: "fetch", Run: `curl -fsS -x "$LAB_PROXY_URL" http://dl.example.test/tool`})
			l.close()
		})
	}
	whole(1) // the images
	var many, few []time.Duration
	for range *rounds {
		many, few = append(many, whole(30)), append(few, whole(3))
	}
	compare(t, "a run on 30 nodes", many, "on 3", few)
}

func TestTenTimesTheFlows(t *testing.T) {
	whole := func(count int) time.Duration {
		sc, _ := nodes(1)
		l := start(t, sc)
		defer l.close()
		script := fmt.Sprintf(`curl -fsS -x "$LAB_PROXY_URL" 'http://dl.example.test/[1-%d]' >/dev/null`, count)
		var flows int
		took := timed(func() { flows = l.run(scenario.Step{Name: "fetch", Run: script}).Run.Flows })
		if flows != count {
			t.Errorf("%d of %d flows were recorded", flows, count)
		}
		return took
	}
	var many, few []time.Duration
	for range *rounds {
		many, few = append(many, whole(50_000)), append(few, whole(5_000))
	}
	compare(t, "a step of 50,000 flows", many, "of 5,000", few)
}
