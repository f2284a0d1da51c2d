// Package process reads what Linux's /proc says of processes: their program,
// their service or pod, their environment and the ports that they listen on.
package process

import (
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/wire/launcher"
)

// Path is the path of a process's file under /proc.
func Path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// All lists the processes.
func All() ([]int, error) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	var pids []int
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// Describe names a process. With an error, it still gives what any user may know: the unit or the pod.
func Describe(pid int) (evidence.Actor, error) {
	actor := evidence.Actor{PID: pid}
	exe, err := os.Readlink(Path(pid, "exe"))
	// An upgrade replaces the program under a running process.
	actor.Exe = strings.TrimSuffix(exe, " (deleted)")

	call, isStandIn := StandInOf(pid, actor.Exe)
	if isStandIn {
		actor.Exe = call.Exe
	}

	cgroups, _ := os.ReadFile(Path(pid, "cgroup"))
	unit, podUID := placeOf(string(cgroups))
	if podUID != "" {
		actor.Pod = pods.name(podUID)
	} else if !isSSHLogin(unit, actor.Exe) {
		actor.Unit = unit
	}

	// The stand-in for an interpreter runs no script.
	if LanguageOf(actor.Exe) != "" && !isStandIn {
		actor.Script = ScriptOf(actor.Exe, Arguments(pid))
		if strings.Contains(actor.Script, "/") && !path.IsAbs(actor.Script) {
			cwd, _ := os.Readlink(Path(pid, "cwd"))
			actor.Script = path.Join(cwd, actor.Script)
		}
	}
	return actor, err
}

// StandInOf reports whether a process with this executable is the lab's helper acting as a stand-in.
func StandInOf(pid int, exe string) (launcher.Call, bool) {
	if !launcher.IsHelper(exe) {
		return launcher.Call{}, false
	}
	return launcher.CallOf(Arguments(pid))
}

// Arguments returns a process's command line without the program's name.
func Arguments(pid int) []string {
	cmdline, _ := os.ReadFile(Path(pid, "cmdline"))
	return strings.Split(strings.TrimSuffix(string(cmdline), "\x00"), "\x00")[1:]
}

// isSSHLogin tells a login from the SSH server itself. Without logind, both share the server's cgroup.
func isSSHLogin(unit, exe string) bool {
	name, _, _ := strings.Cut(strings.TrimSuffix(unit, ".service"), "@")
	return (name == "ssh" || name == "sshd") && exe != "" && !strings.HasPrefix(path.Base(exe), "sshd")
}

// Environ returns the variables that a process was started with. It is not
// intact if the process has reused that memory for its title, as sshd, nginx and postgres do.
func Environ(pid int) (environ []string, intact bool, err error) {
	block, err := os.ReadFile(Path(pid, "environ"))
	if err != nil {
		return nil, false, err
	}
	environ, intact = splitEnviron(string(block))
	return environ, intact, nil
}

func splitEnviron(block string) (environ []string, intact bool) {
	if block == "" {
		return nil, true
	}
	block, intact = strings.CutSuffix(block, "\x00")
	for entry := range strings.SplitSeq(block, "\x00") {
		if strings.IndexByte(entry, '=') > 0 {
			environ = append(environ, entry)
		} else {
			intact = false
		}
	}
	return environ, intact
}
