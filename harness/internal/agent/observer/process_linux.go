package observer

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/internal/settings"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// processOf gives the process that a thread belongs to.
func processOf(thread int) (int, error) {
	// Signal 0 to a thread of its own group succeeds only for the leader, and costs far less than /proc.
	if unix.Tgkill(thread, thread, 0) == nil {
		return thread, nil
	}
	proc, err := procfs.NewProc(thread)
	if err != nil {
		return 0, err
	}
	status, err := proc.NewStatus()
	return status.TGID, err
}

// identify fills in who a held process is and which proxy variables it has.
func (o *Observer) identify(pid int, attempt *wire.Attempt) (err error) {
	if attempt.Actor, err = settings.Describe(pid); err != nil {
		return err
	}
	dir := fmt.Sprintf("/proc/%d/", pid)
	environ, err := os.ReadFile(dir + "environ")
	if err != nil {
		return err
	}
	if attempt.Settings = settings.FromEnviron(strings.Split(string(environ), "\x00")); len(attempt.Settings) > 0 {
		attempt.Client = settings.ClientOf(dir + "exe")
	}
	netns, err := os.Readlink(dir + "ns/net")
	attempt.Nested = netns != o.netns
	attempt.Canary = attempt.Actor.Exe == o.exe
	if attempt.Actor.Unit == "" && attempt.Actor.Pod == "" {
		attempt.Since = commandStart(pid)
	}
	return err
}

// commandStart is when the command that a process descends from was started
// by sshd, or left behind by it. That ties a background job to the Ansible
// task that started it, not to the one that runs when it connects.
func commandStart(pid int) time.Time {
	const tick = 10 * time.Millisecond // USER_HZ is 100 on every architecture that Go has
	var ticks uint64
	for pid > 1 {
		proc, err := procfs.NewProc(pid)
		if err != nil {
			break
		}
		stat, err := proc.Stat()
		if err != nil || strings.HasPrefix(stat.Comm, "sshd") || pid == os.Getpid() {
			break
		}
		ticks, pid = stat.Starttime, stat.PPID
	}
	var uptime unix.Timespec
	if ticks == 0 || unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) != nil {
		return time.Time{}
	}
	// The kernel rounds down, which could fall before the task's start.
	return time.Now().Add(time.Duration(ticks+1)*tick - time.Duration(uptime.Nano()))
}
