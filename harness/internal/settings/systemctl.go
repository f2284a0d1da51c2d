package settings

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/settings/syntax"
)

// systemctlTimeout allows for a manager that is reloading on a busy machine.
const systemctlTimeout = 30 * time.Second

// loadedUnit is a service as systemd has it in memory.
type loadedUnit struct {
	unit
	pid        int
	invocation string
	// started is when the main process began, or the zero time.
	started time.Time
}

// systemdRuns is the test of sd_booted(3).
func systemdRuns() bool {
	info, err := os.Stat("/run/systemd/system")
	return err == nil && info.IsDir()
}

// askSystemd returns the manager's environment and the named services. Asking
// about every service instead would cost systemd some milliseconds for each.
func askSystemd(ctx context.Context, names []string) (manager []evidence.Setting, units map[string]*loadedUnit, err error) {
	ctx, cancel := context.WithTimeout(ctx, systemctlTimeout)
	defer cancel()
	var group errgroup.Group
	group.Go(func() error {
		out, err := systemctl(ctx, "show-environment")
		manager = parseManagerEnvironment(out)
		return err
	})
	if len(names) > 0 {
		group.Go(func() error {
			const properties = "Id,LoadState,MainPID,InvocationID,ExecMainStartTimestampMonotonic,Environment,EnvironmentFiles,PassEnvironment,UnsetEnvironment"
			out, err := systemctl(ctx, append([]string{"show", "--property=" + properties, "--"}, names...)...)
			units = parseShow(out)
			return err
		})
	}
	err = group.Wait()
	return manager, units, err
}

func systemctl(ctx context.Context, args ...string) (string, error) {
	name, err := exec.LookPath("systemctl")
	if err != nil {
		name = "/bin/systemctl"
	}
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = []string{"LC_ALL=C.UTF-8"}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		return "", fmt.Errorf("systemctl %s: %s", args[0], strings.TrimSpace(string(exit.Stderr)))
	} else if err != nil {
		// Not wrapped: a missing systemctl must not pass for a file that is simply absent.
		return "", fmt.Errorf("systemctl %s: %s", args[0], err.Error())
	}
	return string(out), nil
}

// parseManagerEnvironment reads lines of NAME=value, where an awkward value is written $'thus'.
func parseManagerEnvironment(out string) []evidence.Setting {
	var environ []string
	for line := range strings.Lines(out) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		if strings.HasPrefix(value, "$'") {
			value = strings.Join(syntax.ShownWords(value), " ")
		}
		environ = append(environ, name+"="+value)
	}
	return proxyVariables(environ)
}

// fromMonotonic converts systemd's microseconds since boot. Its other timestamps are given in whole seconds only.
func fromMonotonic(microseconds string) time.Time {
	var now unix.Timespec
	since, _ := strconv.ParseInt(microseconds, 10, 64)
	if since == 0 || unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) != nil {
		return time.Time{}
	}
	return time.Now().Add(time.Duration(since)*time.Microsecond - time.Duration(now.Nano()))
}

func parseShow(out string) map[string]*loadedUnit {
	units := map[string]*loadedUnit{}
	for block := range strings.SplitSeq(out, "\n\n") {
		u := &loadedUnit{}
		started := ""
		for line := range strings.SplitSeq(block, "\n") {
			switch key, value, _ := strings.Cut(line, "="); key {
			case "Id":
				units[value] = u
			case "LoadState":
				u.masked = value == "masked" || value == "not-found"
			case "MainPID":
				u.pid, _ = strconv.Atoi(value)
			case "InvocationID":
				u.invocation = value
			case "ExecMainStartTimestampMonotonic":
				started, u.started = value, fromMonotonic(value)
			case "Environment":
				for _, pair := range syntax.ShownWords(value) {
					name, value, _ := strings.Cut(pair, "=")
					if meaning, ok := meaningOfAssignment(name, value); ok {
						u.environment.set(name, newSetting(name, meaning, value))
					}
				}
			case "EnvironmentFiles", "EnvironmentFile":
				if pattern, _, ok := strings.Cut(value, " (ignore_errors="); ok {
					u.environmentFiles = append(u.environmentFiles, environmentFile{pattern: pattern, optional: true})
				}
			case "PassEnvironment":
				u.pass = syntax.ShownWords(value)
			case "UnsetEnvironment":
				u.unset = syntax.ShownWords(value)
			}
		}
		if u.invocation == "" {
			u.invocation = started // systemd before 232
		}
	}
	return units
}
