//go:build bench

package bench_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

var (
	binary = flag.String("proxygate", "", "the proxygate binary that TestBesideAnotherBuild measures")
	rival  = flag.String("rival", "", "the proxygate binary to compare it with, such as an earlier release")
)

const threeNodes = `version: 1
nodes: [{name: n1}, {name: n2}, {name: n3}]
internet: {files: [{url: "http://dl.example.test/*", text: hello}]}
steps: [{name: fetch, run: 'curl -fsS -x "$LAB_PROXY_URL" "http://dl.example.test/[1-500]"'}]
`

// TestBesideAnotherBuild times whole runs, from the command's start to its exit.
func TestBesideAnotherBuild(t *testing.T) {
	if *rival == "" {
		t.Skip("there is nothing to compare with: give -rival")
	}
	script := filepath.Join(t.TempDir(), "three-nodes.yaml")
	if err := os.WriteFile(script, []byte(threeNodes), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{script, "../corpus/upgrade-exports-proxy.green.yaml"} {
		run := func(proxygate string) time.Duration {
			return timed(func() {
				if output, err := exec.Command(proxygate, "run", "--out", t.TempDir(), file).CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%s", proxygate, err, output)
				}
			})
		}
		// The first run of each build makes its images.
		run(*binary)
		run(*rival)
		var ours, theirs []time.Duration
		for range *rounds {
			ours, theirs = append(ours, run(*binary)), append(theirs, run(*rival))
		}
		compare(t, filepath.Base(file), ours, "the other build", theirs)
	}
}
