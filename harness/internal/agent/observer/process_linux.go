package observer

import (
	"iter"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/evidence"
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

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// readList reads a process's environ or cmdline.
func readList(pid int, name string) ([]string, error) {
	block, err := os.ReadFile(procPath(pid, name))
	return strings.Split(strings.TrimSuffix(string(block), "\x00"), "\x00"), err
}

// environment is a process's variables, as NAME=value.
type environment []string

func (e environment) get(name string) string {
	for _, variable := range e {
		if key, value, _ := strings.Cut(variable, "="); key == name {
			return value
		}
	}
	return ""
}

func (e environment) cleared() bool { return e.get("PATH") == "" && e.get("HOME") == "" }

// isResetIn reports whether a child has less than half of these variables, those of the proxy aside.
func (e environment) isResetIn(child environment) bool {
	kept, all := 0, 0
	for _, variable := range e {
		if name, value, _ := strings.Cut(variable, "="); value != "" && !strings.HasSuffix(strings.ToLower(name), "_proxy") {
			if all++; child.get(name) != "" {
				kept++
			}
		}
	}
	return 2*kept < all
}

// startedThrough returns the script, or env, that replaced itself with a process. bash puts each command that it runs
// into that command's $_, so a value that the parent does not have itself names what the parent ran.
func startedThrough(actor evidence.Actor, variables environment) string {
	command, pids := variables.get("_"), lineagePIDs(actor.PID)
	if len(pids) < 2 || command == "" || path.Base(command) == path.Base(actor.Script) {
		return ""
	}
	if ofParent, _ := readList(pids[1], "environ"); environment(ofParent).get("_") == command {
		return ""
	}
	if path.Base(command) == "env" || isScript(procPath(actor.PID, "cwd"), command) {
		return command
	}
	return ""
}

func isScript(dir, name string) bool {
	if !path.IsAbs(name) {
		name = dir + "/" + name
	}
	// Opening anything but a regular file could block, while the process is held.
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 2)
	_, err = file.Read(start)
	return err == nil && string(start) == "#!"
}

// proxyVariables names the settings that give a proxy.
func proxyVariables(all []evidence.Setting) (names []string) {
	for _, setting := range all {
		if setting.Meaning != evidence.NoProxy && setting.Value != "" {
			names = append(names, setting.Name)
		}
	}
	return names
}

// Describe names a process as settings.Describe does, but gives a container's process the unit that started the container.
func (o *Observer) Describe(pid int) (evidence.Actor, error) {
	actor, _, err := o.describe(pid)
	return actor, err
}

// describe also returns the origin of the container that the process is in, or nil.
func (o *Observer) describe(pid int) (evidence.Actor, *origin, error) {
	actor, err := settings.Describe(pid)
	if err != nil || actor.Pod != "" {
		return actor, nil, err
	}
	return actor, o.containers.assign(&actor), nil
}

// identify fills in who a held process is, which proxy variables it has, and where it came from.
func (o *Observer) identify(pid int, attempt *wire.Attempt, withAncestry bool) error {
	actor, container, err := o.describe(pid)
	if err != nil {
		return err
	}
	variables, err := readList(pid, "environ")
	if err != nil {
		return err
	}
	if attempt.Settings = settings.FromEnviron(variables); len(attempt.Settings) > 0 {
		attempt.Client = settings.ClientOf(procPath(pid, "exe"))
	}
	netns, err := os.Readlink(procPath(pid, "ns/net"))
	attempt.Actor, attempt.Container, attempt.Nested, attempt.Canary = actor, container != nil, netns != o.netns, actor.Exe == o.exe

	if withAncestry && len(proxyVariables(attempt.Settings)) == 0 {
		attempt.Ancestry = &evidence.Ancestry{Cleared: environment(variables).cleared(), Parents: o.containers.parents(pid, variables, container)}
		if container == nil {
			attempt.Ancestry.Through = startedThrough(actor, variables)
		}
	}
	switch {
	case actor.Unit != "" || actor.Pod != "":
	case container != nil:
		attempt.Task, attempt.Since = container.task, container.since
	default:
		attempt.Task, attempt.Since = taskOf(pid, variables)
	}
	return err
}

// lineage yields a process and its ancestors, up to but without sshd, systemd or the lab's agent.
func lineage(pid int) iter.Seq[procfs.ProcStat] {
	return func(yield func(procfs.ProcStat) bool) {
		for pid > 1 && pid != os.Getpid() {
			proc, err := procfs.NewProc(pid)
			if err != nil {
				return
			}
			stat, err := proc.Stat()
			if err != nil || strings.HasPrefix(stat.Comm, "sshd") || !yield(stat) {
				return
			}
			pid = stat.PPID
		}
	}
}

// taskOf finds the Ansible task's variable in a process, which has the given variables, or in its nearest
// ancestor. If there is none, as under a raw task, it returns when the oldest ancestor started. Either ties
// a background job to the task that started it, not to the one that runs when it connects.
func taskOf(pid int, variables environment) (task string, since time.Time) {
	if task = variables.get(wire.TaskVariable); task != "" {
		return task, time.Time{}
	}
	for stat := range lineage(pid) {
		if stat.PID != pid {
			variables, _ = readList(stat.PID, "environ")
			if task = variables.get(wire.TaskVariable); task != "" {
				return task, time.Time{}
			}
		}
		since = StartTime(stat)
	}
	return "", since
}

// StartTime is when a process started, rounded up: the kernel rounds down, which could fall before the cause of the start.
func StartTime(stat procfs.ProcStat) time.Time {
	const tick = 10 * time.Millisecond // USER_HZ is 100 on every architecture that Go has
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // it fails only for an unknown clock
	return time.Now().Add(time.Duration(stat.Starttime+1)*tick - time.Duration(uptime.Nano()))
}

// maxParents bounds the work for a deep tree of processes.
const maxParents = 16

// describeParents describes processes until one has a proxy variable. child has the variables of what the first one started, if that is known.
func describeParents(pids []int, child environment) (parents []evidence.Parent) {
	for _, pid := range pids {
		if len(parents) == maxParents || hasProxy(parents) {
			break
		}
		actor, err := settings.Describe(pid)
		if err != nil {
			break
		}
		variables, _ := readList(pid, "environ")
		parents = append(parents, evidence.Parent{
			Exe: actor.Exe, Script: actor.Script, Unit: actor.Unit,
			Variables: proxyVariables(settings.FromEnviron(variables)), Cleared: environment(variables).cleared(),
			Reset: child != nil && environment(variables).isResetIn(child),
		})
		child = variables
	}
	return parents
}

func hasProxy(parents []evidence.Parent) bool {
	return slices.ContainsFunc(parents, func(parent evidence.Parent) bool { return len(parent.Variables) > 0 })
}

func lineagePIDs(pid int) (pids []int) {
	for stat := range lineage(pid) {
		pids = append(pids, stat.PID)
	}
	return pids
}

func exited(pid int) bool { return unix.Kill(pid, 0) != nil }
