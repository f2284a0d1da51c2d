// Package node is the lab's helper inside a node or the controller: it
// prepares the container, boots systemd under the observer, and then does
// what the host asks.
package node

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/internal/agent/observer"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// observerSocket is where a new filter's descriptor is handed to the observer.
// Being abstract, it survives whatever a deployment does to the file system.
const observerSocket = "@proxygate-observer"

// Init is a container's first process. On a node it becomes systemd.
func Init(name string) error {
	systemd, err := checkImage(name)
	if err != nil {
		return err
	}
	legacy, err := prepareMounts()
	if err != nil {
		return fmt.Errorf("prepare the container (the engine must be rootful and allow SYS_ADMIN): %w", err)
	}
	if err := startAgent(name); err != nil {
		return err
	}
	if name == wire.Controller {
		return reap()
	}
	args, env := []string{systemd}, []string{"container=docker"}
	if legacy {
		// Since version 256, systemd needs both of these to run on cgroup v1.
		args = append(args, "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1", "systemd.unified_cgroup_hierarchy=0")
	}
	return Enter(args, env)
}

// checkImage says what a user's own image lacks, and finds its systemd.
func checkImage(name string) (systemd string, err error) {
	find := func(candidates ...string) string {
		for _, candidate := range candidates {
			if path, err := exec.LookPath(candidate); err == nil {
				return path
			}
		}
		return ""
	}
	var needs map[string]string
	switch managed := os.Getenv(wire.ManagedVariable); {
	case name != wire.Controller:
		systemd = find("/lib/systemd/systemd", "/usr/lib/systemd/systemd")
		needs = map[string]string{"systemd": systemd, "bash": find("bash")}
		if managed != "" {
			needs["sshd"] = find("sshd", "/usr/sbin/sshd")
		}
		if managed == wire.ByAnsible {
			needs["python3"] = find("python3")
		}
	case managed == wire.ByScripts:
		needs = map[string]string{"bash": find("bash"), "ssh": find("ssh")}
	default:
		needs = map[string]string{"ansible-playbook": find("ansible-playbook"), "ssh": find("ssh")}
	}
	var missing []string
	for program, path := range needs {
		if path == "" {
			missing = append(missing, program)
		}
	}
	if len(missing) > 0 {
		slices.Sort(missing)
		return "", fmt.Errorf("the image lacks %s", strings.Join(missing, ", "))
	}
	return systemd, nil
}

// startAgent starts the agent outside the seccomp filter, and waits until it has set the node up.
func startAgent(name string) error {
	ready, signal, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ready.Close()
	agent := helper(wire.AgentRole, name)
	agent.Stderr = os.Stderr
	agent.ExtraFiles = []*os.File{signal}
	agent.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(agent.Start(), signal.Close()); err != nil {
		return err
	}
	if word, _ := io.ReadAll(ready); len(word) == 0 {
		return errors.New("the node could not be set up")
	}
	return nil
}

// helper is the command that runs this program in another role.
func helper(role wire.Role, args ...string) *exec.Cmd {
	line := wire.Self(role, args...)
	return exec.Command(line[0], line[1:]...)
}

// reap collects orphaned processes on the controller, which has no systemd to do that.
func reap() error {
	for {
		if _, err := unix.Wait4(-1, nil, 0, nil); err != nil && !errors.Is(err, unix.EINTR) {
			return fmt.Errorf("the agent has ended: %w", err)
		}
	}
}

// Enter puts this process under observation and replaces it with a command.
func Enter(args, env []string) error {
	path, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	if err := observeThread(); err != nil {
		return err
	}
	return syscall.Exec(path, args, env)
}

// observeThread pins the calling goroutine to a thread that is under the filter.
func observeThread() error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: observerSocket})
	if err != nil {
		return fmt.Errorf("the observer is not running: %w", err)
	}
	defer conn.Close()
	runtime.LockOSThread()
	listener, err := observer.Install()
	if err != nil {
		return err
	}
	defer unix.Close(listener)
	// This thread's own send would be held, with nobody yet to release it.
	sent := make(chan error)
	go func() { sent <- wire.SendFD(conn, "filter", listener) }()
	return <-sent
}
