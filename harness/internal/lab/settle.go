package lab

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

// needsSettling reports whether work that a step leaves behind would otherwise go unseen, or be judged under another proxy.
// A step that the scenario does not list, as a Go test may run, could be the last one.
func needsSettling(steps []scenario.Step, name string, inForce scenario.ProxyChoice) bool {
	at := slices.IndexFunc(steps, func(step scenario.Step) bool { return step.Name == name })
	return at < 0 || at == len(steps)-1 || steps[at+1].Proxy != "" && steps[at+1].Proxy != inForce
}

// settle waits for the work that is left on the nodes, and returns what is still not done.
func (l *Lab) settle(ctx context.Context) ([]evidence.Pending, error) {
	running := l.running()
	pending := make([][]evidence.Pending, len(running))
	group, ctx := errgroup.WithContext(ctx)
	for i, m := range running {
		group.Go(func() (err error) {
			if pending[i], err = ask(ctx, l.link, wire.Settle, m.Name, wire.None{}); err != nil {
				return fmt.Errorf("wait for %s to finish its work: %w", m.Name, err)
			}
			for k := range pending[i] {
				pending[i][k].Node = m.Name
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.Concat(pending...), err
}
