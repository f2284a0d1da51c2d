package node

import (
	"context"
	"math"
	"path"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"
	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/evidence"
)

// unitWatch follows systemd's jobs, timers and restarts over the checks of one wait.
// The properties that it reads are described in org.freedesktop.systemd1(5).
type unitWatch struct {
	systemd *dbus.Conn
	horizon time.Time
	// restarts has each restarting service's count when it was first seen, and triggers each timer's last trigger.
	restarts map[string]uint32
	triggers map[string]uint64
	// looping has the services that have failed again since, with the time at which that was last seen.
	looping map[string]time.Time
}

func newUnitWatch(horizon time.Time) *unitWatch {
	return &unitWatch{horizon: horizon, restarts: map[string]uint32{}, triggers: map[string]uint64{}, looping: map[string]time.Time{}}
}

func (w *unitWatch) close() {
	if w.systemd != nil {
		w.systemd.Close()
		w.systemd = nil
	}
}

func (w *unitWatch) check(ctx context.Context) (o outlook, err error) {
	defer func() {
		if err != nil {
			w.close()
		}
	}()
	if w.systemd == nil {
		if w.systemd, err = dbus.NewSystemdConnectionContext(ctx); err != nil {
			return o, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	units, err := w.systemd.ListUnitsByPatternsContext(ctx, nil, []string{"*.service", "*.timer"})
	for _, unit := range units {
		switch {
		case err != nil:
			return o, err
		case strings.HasPrefix(unit.SubState, "auto-restart"):
			err = w.checkRestart(ctx, unit.Name, &o)
		case time.Since(w.looping[unit.Name]) < 2*time.Second:
			o.add(evidence.PendingRestart, unit.Name)
		case path.Ext(unit.Name) == ".timer" && unit.SubState == "waiting":
			err = w.checkTimer(ctx, unit.Name, &o)
		case path.Ext(unit.Name) == ".service" && (unit.ActiveState == "activating" || strings.HasSuffix(unit.JobType, "start")):
			err = w.checkJob(ctx, unit, &o)
		}
	}
	return o, err
}

func (o *outlook) add(kind evidence.PendingKind, unit string) {
	o.pending = append(o.pending, evidence.Pending{Kind: kind, Actor: evidence.Actor{Unit: unit}})
}

func property[T any](properties map[string]any, name string) T {
	value, _ := properties[name].(T)
	return value
}

func (w *unitWatch) checkJob(ctx context.Context, unit dbus.UnitStatus, o *outlook) error {
	service, err := w.systemd.GetUnitTypePropertiesContext(ctx, unit.Name, "Service")
	kind := evidence.PendingJob
	if (unit.SubState == "start" || unit.SubState == "start-post") && property[string](service, "Type") != "oneshot" {
		kind = evidence.PendingReadiness
	}
	o.waiting = true
	o.add(kind, unit.Name)
	return err
}

// checkRestart waits for one more start, since the service may have failed only because the deployment had not finished.
func (w *unitWatch) checkRestart(ctx context.Context, name string, o *outlook) error {
	service, err := w.systemd.GetUnitTypePropertiesContext(ctx, name, "Service")
	if err != nil {
		return err
	}
	count := property[uint32](service, "NRestarts")
	if _, seen := w.restarts[name]; !seen {
		w.restarts[name] = count
	}
	due := fromMonotonic(property[uint64](service, "ExecMainExitTimestampMonotonic") + property[uint64](service, "RestartUSec"))
	if count == w.restarts[name] && due.Before(w.horizon) {
		o.waiting = true
	} else if property[string](service, "Result") != "success" {
		w.looping[name] = time.Now()
	}
	if property[string](service, "Result") != "success" {
		o.add(evidence.PendingRestart, name)
	}
	return nil
}

// checkTimer waits for a timer's next trigger, and reports one of the deployment's own whose unit has never run.
// systemd may delay a timer by its AccuracySec=, but not once a request like these has woken it.
func (w *unitWatch) checkTimer(ctx context.Context, name string, o *outlook) error {
	timer, err := w.systemd.GetAllPropertiesContext(ctx, name)
	if err != nil {
		return err
	}
	last := property[uint64](timer, "LastTriggerUSec")
	if _, seen := w.triggers[name]; !seen {
		w.triggers[name] = last
	}
	monotonic, realtime := property[uint64](timer, "NextElapseUSecMonotonic"), property[uint64](timer, "NextElapseUSecRealtime")
	soon := isTime(monotonic) && fromMonotonic(monotonic).Before(w.horizon) || isTime(realtime) && time.UnixMicro(int64(realtime)).Before(w.horizon)
	o.waiting = o.waiting || soon && last == w.triggers[name]

	// Timers that come with the distribution's packages, such as logrotate's, are not the deployment's work.
	file, unit := property[string](timer, "FragmentPath"), property[string](timer, "Unit")
	if strings.HasPrefix(file, "/lib/") || strings.HasPrefix(file, "/usr/lib/") || last != w.triggers[name] {
		return nil
	}
	started, err := w.systemd.GetUnitPropertyContext(ctx, unit, "InactiveExitTimestampMonotonic")
	if err == nil && started.Value.Value() == uint64(0) {
		o.pending = append(o.pending, evidence.Pending{Kind: evidence.PendingTimer, Actor: evidence.Actor{Unit: unit}, Timer: name})
	}
	return err
}

// isTime leaves out systemd's two ways of saying never.
func isTime(micros uint64) bool { return micros != 0 && micros != math.MaxUint64 }

func fromMonotonic(micros uint64) time.Time {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // it fails only for an unknown clock
	return time.UnixMicro(time.Now().UnixMicro() + int64(micros) - now.Nano()/1000)
}
