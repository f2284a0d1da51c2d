package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/process"
	"github.com/proxygate/proxygate/harness/internal/settings/program"
	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
	"github.com/proxygate/proxygate/harness/internal/settings/tree"
	"github.com/proxygate/proxygate/harness/internal/wire/launcher"
)

// Describe names a process: its program, its script, and its service or pod.
func Describe(pid int) (evidence.Actor, error) { return process.Describe(pid) }

// ClientOf returns the model of how a program reads proxy variables, or nothing
// if that is unknown. Given /proc/PID/exe, it also considers what that process interprets.
func ClientOf(exePath string) string {
	var pid int
	if _, err := fmt.Sscanf(exePath, "/proc/%d/exe", &pid); err != nil {
		return clientInTree(exePath, tree.New("/"))
	}
	actor, err := process.Describe(pid)
	if err != nil {
		return ""
	}
	return clientOfProcess(actor)
}

func clientOfProcess(actor evidence.Actor) string {
	executable, _ := os.Readlink(process.Path(actor.PID, "exe"))
	if call, ok := process.StandInOf(actor.PID, executable); ok {
		return call.Client
	}
	files := tree.New(process.Path(actor.PID, "root"))
	if process.LanguageOf(actor.Exe) == process.Python {
		return program.PythonClient(actor.Script, files)
	}
	exe, err := os.Open(process.Path(actor.PID, "exe"))
	if err != nil {
		return ""
	}
	defer exe.Close()
	return program.Client(exe, actor.Exe, files)
}

func clientInTree(name string, files *tree.Tree) string {
	exe, err := files.Open(name)
	if err != nil {
		return ""
	}
	defer exe.Close()
	resolved, _ := files.Resolve(name)
	return program.Client(exe, resolved, files)
}

// running is a live process with its proxy variables.
type running struct {
	evidence.Actor
	settings []evidence.Setting
	// opaque marks an environment that could not be read or has been overwritten.
	opaque, denied, gone bool
}

func inspect(pid int) running {
	actor, exeErr := process.Describe(pid)
	environ, intact, err := process.Environ(pid)
	// Kernel threads and zombies have no program.
	gone := tree.Missing(exeErr) || errors.Is(exeErr, syscall.ESRCH) || tree.Missing(err) || errors.Is(err, syscall.ESRCH)
	return running{Actor: actor, settings: proxyVariables(environ), opaque: !intact || gone, denied: !gone && errors.Is(err, fs.ErrPermission), gone: gone}
}

// starting reports whether the process is still systemd's fork, or env, and has yet to execute the service's program.
func (p running) starting() bool {
	base := path.Base(p.Exe)
	return base == "systemd" || base == "systemd-executor" || base == "env" || isLauncher(p.Script)
}

// isLauncher reports whether a script is a stand-in's, whose shell is about to become the stand-in.
func isLauncher(script string) bool {
	file, err := tree.New("/").Open(script)
	if err != nil {
		return false
	}
	defer file.Close()
	return launcher.ClientOf(file) != ""
}

func (r *reader) scanProcesses() map[int]running {
	pids, err := process.All()
	if err != nil {
		r.markUnread(evidence.UnreadProcesses, "/proc", fmt.Errorf("processes cannot be listed: %s", err.Error()))
	}
	processes := map[int]running{}
	for _, pid := range pids {
		if r.Skip != nil && r.Skip(pid) {
			continue
		}
		if p := inspect(pid); !p.gone {
			if r.Describe != nil {
				if actor, err := r.Describe(pid); err == nil {
					p.Actor = actor
				}
			}
			processes[pid] = p
		}
	}
	return processes
}

// holdProcesses adds a holder for each process with proxy variables. Processes that differ
// only in their PID are one holder, which is the service's main process if that is among them.
func (r *reader) holdProcesses(processes map[int]running) {
	rank := map[int]int{}
	for _, service := range r.snapshot.Services {
		rank[service.PID] = -1
	}
	var holders []running
	var denied []evidence.Actor
	for _, p := range processes {
		r.inventory.Processes = append(r.inventory.Processes, p.Actor)
		if p.denied {
			denied = append(denied, p.Actor)
		} else if p.settings != nil {
			holders = append(holders, p)
		}
	}
	slices.SortFunc(holders, func(a, b running) int {
		return cmp.Or(cmp.Compare(rank[a.PID], rank[b.PID]), cmp.Compare(a.PID, b.PID))
	})
	seen := map[string]bool{}
	for _, p := range holders {
		var variables []string
		for _, setting := range p.settings {
			variables = append(variables, setting.Name+"="+setting.Value)
		}
		slices.Sort(variables)
		key := strings.Join(append(variables, p.Exe, p.Script, p.Unit, p.Pod), "\x00")
		if !seen[key] {
			seen[key] = true
			r.hold(evidence.Holder{Kind: evidence.Running, Actor: p.Actor, Client: clientOfProcess(p.Actor), Settings: p.settings})
		}
	}
	r.holdArguments(processes)
	r.reportDenied(denied, len(processes), os.Geteuid() == 0)
}

// holdArguments adds the settings on the command lines of processes, such as --proxy, unless a file of their service or pod shows them.
func (r *reader) holdArguments(processes map[int]running) {
	for _, pid := range slices.Sorted(maps.Keys(processes)) {
		p := processes[pid]
		// The argument of "sh -c" is a whole script, and the commands in it are processes of their own.
		if process.LanguageOf(p.Exe) == process.Shell && p.Script == "" {
			continue
		}
		found := r.settingsInWords(nil, []syntax.Word{{Text: path.Base(p.Exe) + " " + strings.Join(process.Arguments(pid), " ")}})
		for _, holder := range r.snapshot.Holders {
			if holder.Unit == p.Unit && (p.Unit != "" || holder.Exe == p.Exe && holder.Pod == p.Pod) {
				found = slices.DeleteFunc(found, func(s evidence.Setting) bool {
					return slices.ContainsFunc(holder.Settings, func(known evidence.Setting) bool { return known.Value == s.Value })
				})
			}
		}
		r.holdInline(evidence.Holder{Actor: p.Actor, Settings: found})
	}
}

// reportDenied names each of the few processes that even root may not read, such as those that a
// security module shields. If many processes cannot be read, it reports /proc as a whole instead.
func (r *reader) reportDenied(denied []evidence.Actor, total int, root bool) {
	const few = 10
	slices.SortFunc(denied, func(a, b evidence.Actor) int { return cmp.Compare(a.PID, b.PID) })
	if len(denied) > 0 && (!root || len(denied) > min(few, total/2)) {
		r.markUnread(evidence.UnreadProcesses, "/proc", fmt.Errorf("%w for the environment of %d of %d processes, such as PID %d", fs.ErrPermission, len(denied), total, denied[0].PID))
		return
	}
	for _, actor := range denied {
		name, _ := os.ReadFile(process.Path(actor.PID, "comm"))
		actor.Exe = cmp.Or(actor.Exe, strings.TrimSpace(string(name)))
		r.snapshot.Unread = append(r.snapshot.Unread, evidence.Unread{
			File: process.Path(actor.PID, "environ"), Cause: "permission denied", Actor: actor, Source: evidence.UnreadProcess, Denied: true,
		})
	}
}
