package settings

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
)

var loginTimeout = 5 * time.Second

// loginScript sources its arguments as "bash -l" would, but traced, which bash
// cannot be told from outside when it runs as root. Then it prints the exported variables.
const loginScript = `
exec 18>&1 19>&2 >/dev/null 2>&1
PS4=$'\001${BASH_SOURCE-}\001${LINENO}\001' BASH_XTRACEFD=19
__proxygate_scripts=("$@")
set -x --
for __proxygate in "${__proxygate_scripts[@]}"; do [ -r "$__proxygate" ] && . "$__proxygate"; done
set +eux
IFS=$'\n'
for __proxygate in $(builtin compgen -e); do builtin printf '%s=%s\0' "$__proxygate" "${!__proxygate}" >&18; done
builtin printf end >&18
`

// runLogin asks a real login shell what it gets. It is false if there is no bash, or no answer.
func (r *reader) runLogin(ctx context.Context, u user, pamEnviron map[string]string, pam []evidence.Setting) ([]evidence.Setting, bool) {
	bash := r.lookPath("bash")
	if bash == "bash" {
		return nil, false
	}
	environ, assigned, err := traceLogin(ctx, bash, u.environ(pamEnviron), "/etc/profile", r.profileOf(u))
	if err != nil {
		r.fileUnread("/etc/profile", fmt.Errorf("%s, so its scripts were only read", err.Error()))
		return nil, false
	}
	settings := proxyVariables(environ)
	for i, setting := range settings {
		if at, ok := assigned[setting.Name]; ok {
			if f := r.open(at.File); f != nil {
				at = f.place(at.Line)
			}
			settings[i].Place = at
		} else if source := sourceOf(setting, pam); source != nil {
			settings[i].Place = source.Place
		}
	}
	return settings, true
}

// traceLogin returns a login shell's environment, and where each proxy variable was last assigned.
func traceLogin(ctx context.Context, bash string, environ map[string]string, scripts ...string) ([]string, map[string]evidence.Place, error) {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, bash, slices.Concat([]string{"--login", "--noprofile", "--norc", "-c", loginScript, "-bash"}, scripts)...)
	for name, value := range environ {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if _, err := os.Stat(environ["HOME"]); err == nil {
		cmd.Dir = environ["HOME"]
	}
	// A session of its own keeps the scripts off the terminal, and lets what they start be ended with them.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 100 * time.Millisecond

	var out bytes.Buffer
	trace, traceWriter := io.Pipe()
	cmd.Stdout, cmd.Stderr = &out, traceWriter
	assigned := make(chan map[string]evidence.Place)
	go func() { assigned <- lastAssignments(trace) }()
	err := cmd.Run()
	if cmd.Process != nil {
		_ = cmd.Cancel()
	}
	traceWriter.Close()
	places := <-assigned

	block, complete := strings.CutSuffix(out.String(), "\x00end")
	switch {
	case complete:
		return strings.Split(block, "\x00"), places, nil
	case ctx.Err() != nil:
		return nil, nil, fmt.Errorf("a login shell did not finish within %s", loginTimeout)
	case err != nil:
		return nil, nil, fmt.Errorf("a login shell failed (%w)", err)
	}
	return nil, nil, errors.New("a login shell exited before the end of its profile")
}

var (
	tracedCommand    = regexp.MustCompile("^\x01+(/[^\x01]*)\x01(\\d+)\x01((?:(?:export|declare|typeset|readonly) |\\w+\\+?=).*)")
	tracedAssignment = regexp.MustCompile(`(?i)(?:^|[ '])(\w*(?:https?|ftp|all|no)_proxy)\+?=`)
)

func lastAssignments(trace io.Reader) map[string]evidence.Place {
	places := map[string]evidence.Place{}
	lines := bufio.NewScanner(trace)
	lines.Buffer(nil, 4<<20)
	for lines.Scan() {
		if !mentionsVariable(lines.Text()) {
			continue
		}
		if command := tracedCommand.FindStringSubmatch(lines.Text()); command != nil {
			line, _ := strconv.Atoi(command[2])
			for _, match := range tracedAssignment.FindAllStringSubmatch(command[3], -1) {
				places[match[1]] = evidence.Place{File: command[1], Line: line}
			}
		}
	}
	// After a line that is too long, the shell must still be able to write.
	_, _ = io.Copy(io.Discard, trace)
	return places
}
