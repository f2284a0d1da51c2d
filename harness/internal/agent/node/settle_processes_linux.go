package node

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/agent/observer"
)

const (
	// sleepGrace is how long after a sleep its process may sleep again and still be waited for. It bounds the wait for a polling loop.
	sleepGrace = 2 * time.Second
	// idleSleep is the length from which a sleep is taken for a way of doing nothing, not for a delay.
	idleSleep = 10 * time.Minute
)

// processWatch follows the processes that were started since boot, over the checks of one wait.
type processWatch struct {
	observer        *observer.Observer
	booted, horizon time.Time
	// until has, for each process that was seen sleeping, when the wait for it ends.
	until map[int]time.Time
}

func newProcessWatch(o *observer.Observer, booted, horizon time.Time) *processWatch {
	return &processWatch{observer: o, booted: booted, horizon: horizon, until: map[int]time.Time{}}
}

// check also reports whether a new process is running, and so may be on its way to its first connection.
func (w *processWatch) check() (o outlook, starting bool) {
	all, _ := procfs.AllProcs() // a node without /proc has failed long before this
	for _, proc := range all {
		stat, err := proc.Stat()
		if err != nil || proc.PID == os.Getpid() {
			continue
		}
		if (stat.Comm == "cron" || stat.Comm == "crond") && stat.PPID == 1 {
			o.pending = append(o.pending, cronFilesSince(w.booted)...)
		}
		started := observer.StartTime(stat)
		if started.Before(w.booted) {
			continue
		}
		starting = starting || time.Since(started) < startupTime && isRunning(stat)
		w.checkSleep(stat, started, &o)
	}
	return o, starting
}

// cronFilesSince lists the crontabs and cron scripts that the deployment wrote. A package's files keep the time at which it was built.
func cronFilesSince(booted time.Time) (pending []evidence.Pending) {
	for _, pattern := range []string{"/etc/crontab", "/etc/cron.*/*", "/var/spool/cron/*", "/var/spool/cron/crontabs/*"} {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Size() > 0 && info.ModTime().After(booted) {
				pending = append(pending, evidence.Pending{Kind: evidence.PendingCron, Actor: evidence.Actor{Script: file}})
			}
		}
	}
	return pending
}

func isRunning(stat procfs.ProcStat) bool {
	running := func(stat procfs.ProcStat) bool { return stat.State == "R" || stat.State == "D" }
	if stat.NumThreads == 1 {
		return running(stat)
	}
	threads, _ := procfs.AllThreads(stat.PID)
	return slices.ContainsFunc(threads, func(thread procfs.Proc) bool {
		stat, err := thread.Stat()
		return err == nil && running(stat)
	})
}

func (w *processWatch) checkSleep(stat procfs.ProcStat, started time.Time, o *outlook) {
	// The sleep command began to sleep when it started, and its parent is what goes on afterwards.
	isCommand := stat.Comm == "sleep"
	owner, from := stat.PID, time.Now()
	if isCommand {
		owner, from = stat.PPID, started
	}
	if owner == 1 {
		return
	}
	wakes, sleeping := wakeTime(stat.PID, from)
	if !sleeping {
		return
	}
	if _, seen := w.until[owner]; !seen && wakes.Before(w.horizon) {
		w.until[owner] = wakes.Add(sleepGrace)
	}
	until, awaited := w.until[owner]
	o.waiting = o.waiting || time.Now().Before(until) && (!isCommand || wakes.Before(until))
	if !isCommand || awaited || wakes.Sub(started) > idleSleep {
		return
	}
	if script, err := w.observer.Describe(owner); err == nil {
		o.pending = append(o.pending, evidence.Pending{Kind: evidence.PendingScript, Actor: script})
	}
}

// wakeTime reads when a sleeping process will wake. A relative sleep is counted from the given time. See proc_pid_syscall(5).
func wakeTime(pid int, from time.Time) (wakes time.Time, sleeping bool) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/syscall", pid))
	var number int
	var args [5]uint64
	if _, err := fmt.Sscan(string(text), &number, &args[0], &args[1], &args[2], &args[3], &args[4]); err != nil {
		return wakes, false
	}
	var timespec uint64
	switch {
	case number == unix.SYS_NANOSLEEP:
		timespec = args[0]
	case number == unix.SYS_CLOCK_NANOSLEEP:
		timespec = args[2]
		var now unix.Timespec
		if args[1]&unix.TIMER_ABSTIME != 0 && unix.ClockGettime(int32(args[0]), &now) == nil {
			from = time.Now().Add(-time.Duration(now.Nano()))
		}
	case number == unix.SYS_PSELECT6 && args[0] == 0: // a select with no descriptors, as older Pythons sleep
		timespec = args[4]
	}
	raw, _ := observer.Peek(uint32(pid), timespec, 16)
	if len(raw) < 16 {
		return wakes, false
	}
	// "sleep infinity" asks for more seconds than a Duration holds.
	const century = 100 * 365 * 24 * 3600
	seconds, nanos := min(binary.NativeEndian.Uint64(raw), century), binary.NativeEndian.Uint64(raw[8:])
	return from.Add(time.Duration(seconds)*time.Second + time.Duration(nanos)), true
}
