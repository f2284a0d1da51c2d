package node

import (
	"context"
	"fmt"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// A step can end before the work that it caused: a unit is still starting, a timer is
// about to fire, a script sleeps in the background. Settling waits for that work, so that
// its traffic is in the evidence. A node with none settles in the time of two checks.
const (
	// settleLimit bounds the whole wait.
	settleLimit = 30 * time.Second
	// horizon is how far off a timer, a restart or the end of a sleep may be, and still be waited for.
	horizon = 20 * time.Second
	// startupTime is how long a new process is waited for while it keeps the processor busy.
	startupTime = 10 * time.Second
	checkEvery  = 25 * time.Millisecond
)

// outlook is the result of one check.
type outlook struct {
	// waiting is set if something is expected to happen soon.
	waiting bool
	pending []evidence.Pending
}

func (a *agent) settle(ctx context.Context, _ wire.None) ([]evidence.Pending, error) {
	began := time.Now()
	units := newUnitWatch(began.Add(horizon))
	defer units.close()
	processes := newProcessWatch(a.observer, a.bootedAt, began.Add(horizon))

	// A process that has just been started is between two states for a moment, so one quiet check is not enough.
	for quiet, lastWait := 0, began; ; {
		var ofUnits outlook
		var err error
		if a.name != wire.Controller {
			// An error is usually a daemon-reexec, which passes.
			ofUnits, err = units.check(ctx)
		}
		ofProcesses, starting := processes.check()
		now := time.Now()
		switch {
		case err != nil || ofUnits.waiting || ofProcesses.waiting:
			quiet, lastWait = 0, now
		// A node on which programs never stop starting, as in a live cluster, cannot be waited for.
		case (starting || a.observer.LookingUp()) && now.Sub(lastWait) < startupTime:
			quiet = 0
		default:
			quiet++
		}
		if quiet == 2 || now.Sub(began) > settleLimit {
			if err != nil {
				return nil, fmt.Errorf("ask systemd what it has yet to start: %w", err)
			}
			return append(ofUnits.pending, ofProcesses.pending...), nil
		}
		// A long wait must not take the processor from the work that it waits for.
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(checkEvery + now.Sub(began)/20):
		}
	}
}
