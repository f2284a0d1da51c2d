package standalone

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

// Command is a program to run behind the proxy.
type Command struct {
	Args []string
	// NoProxy is the command's no_proxy. The caller's own no_proxy is never passed on.
	NoProxy string
	// Trust makes the proxy's CA the one that common clients trust.
	Trust bool

	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// The statuses that shells use.
const (
	statusCannotRun = 126
	statusNotFound  = 127
	statusSignalled = 128
)

// Exec serves while the command runs, completes the recording and prints a summary on the
// command's Stderr. It returns the command's exit status, and an error if the recording is incomplete.
func (s *Session) Exec(command Command) (int, error) {
	s.learnSecrets(command)
	sums := &tally{rows: map[string]*row{}}
	s.recorder.mu.Lock()
	s.recorder.tally = sums
	s.recorder.mu.Unlock()
	go s.serve()

	status, runErr := s.run(command)
	err := s.close()
	select {
	case failure := <-s.failed:
		err = failure
	default:
	}
	if runErr != nil {
		_, _ = fmt.Fprintln(command.Stderr, "proxygate:", s.recorder.redactor.String(runErr.Error()))
	} else {
		_, _ = io.WriteString(command.Stderr, sums.summary(s.options.Forward))
	}
	return status, err
}

// learnSecrets keeps the secrets in the command's environment and arguments out of the recording, wherever it sends them.
func (s *Session) learnSecrets(command Command) {
	for _, word := range slices.Concat(os.Environ(), command.Args) {
		if name, value, _ := strings.Cut(word, "="); !strings.ContainsAny(name, " \t\n?") && redact.IsSecretName(name) {
			s.recorder.redactor.AddSecret(value)
		}
	}
	s.recorder.redactor.AddFrom(strings.Join(command.Args, " "))
}

// run returns an error if the command could not be started.
func (s *Session) run(command Command) (int, error) {
	cmd := exec.Command(command.Args[0], command.Args[1:]...)
	cmd.Env = s.environ(os.Environ(), command)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = command.Stdin, command.Stdout, command.Stderr
	// A terminal does not show the password of --auth. A pipe or a file gets the command's bytes as they are, since they may be data.
	if user := s.url.User; user != nil {
		password, _ := user.Password()
		redactor := redact.New(user.Username(), password)
		for _, stream := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
			if file, ok := (*stream).(*os.File); ok && term.IsTerminal(int(file.Fd())) {
				masked := redactor.Interactive(file)
				defer masked.Close()
				*stream = masked
			}
		}
	}
	// A daemon that the command leaves behind may hold its output open.
	cmd.WaitDelay = 2 * time.Second

	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer close(signals)
	defer signal.Stop(signals)
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return statusNotFound, err
	} else if err != nil {
		return statusCannotRun, err
	}
	go func() {
		for received := range signals {
			// Ctrl-C has reached the command already, and many programs skip their clean-up at a second one.
			if received != os.Interrupt || !inForeground() {
				_ = cmd.Process.Signal(received)
			}
		}
	}()
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return statusCannotRun, err
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return statusSignalled + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

func inForeground() bool {
	group, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

// caVariables are read by OpenSSL and Go, curl, requests, git and Node.js.
var caVariables = []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS"}

func (s *Session) environ(inherited []string, command Command) []string {
	env := slices.DeleteFunc(slices.Clone(inherited), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToLower(variable), "=")
		return slices.Contains([]string{"http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy"}, name)
	})
	set := func(value string, names ...string) {
		for _, name := range names {
			if value != "" {
				env = append(env, name+"="+value)
			}
		}
	}
	set(s.url.String(), "http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
	set(command.NoProxy, "no_proxy", "NO_PROXY")
	set(s.caFile, "PROXYGATE_CA")
	if command.Trust {
		set(s.caFile, caVariables...)
	}
	return env
}
