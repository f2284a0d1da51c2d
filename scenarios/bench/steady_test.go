//go:build bench

package bench_test

import (
	"flag"
	"fmt"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/scenario"
)

var repeats = flag.Int("repeats", 51, "how many runs of the founding scenarios to compare")

// TestSteadyFindings fails if one scenario ever gives two different sets of findings.
func TestSteadyFindings(t *testing.T) {
	founding := []string{"no-proxy-replaces-environment", "upgrade-exports-proxy", "no-proxy-list-of-characters"}
	var mu sync.Mutex
	outcomes := map[string]map[string]int{}
	var group errgroup.Group
	group.SetLimit(4)
	for i := range *repeats {
		group.Go(func() error {
			sc := must(scenario.Load("../corpus/" + founding[i%len(founding)] + ".red.yaml"))
			result, err := harness.Run(t.Context(), sc, harness.Options{Out: t.TempDir()})
			if err != nil {
				return err
			}
			outcome := string(result.Report.Verdict)
			for _, f := range result.Report.Findings {
				outcome += fmt.Sprint("\n  ", []string{f.Rule, f.Message, f.Step, f.Node, f.Exe, f.Unit, f.Target, f.File}, f.Steps, f.Nodes, f.Line, f.Count)
			}
			mu.Lock()
			defer mu.Unlock()
			if outcomes[sc.Name] == nil {
				outcomes[sc.Name] = map[string]int{}
			}
			outcomes[sc.Name][outcome]++
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		t.Error(err)
	}
	for name, seen := range outcomes {
		for outcome, count := range seen {
			t.Logf("%s, %d times: %s", name, count, outcome)
		}
		if len(seen) > 1 {
			t.Errorf("%s gave %d different results", name, len(seen))
		}
	}
}
