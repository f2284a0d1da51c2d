// Package standin is the program behind every stand-in. It finds the answer that the scenario
// gives for a call's arguments, tells the lab about the call, and acts the answer out.
package standin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/google/renameio/v2"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/internal/wire/launcher"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Publish runs on the gateway, and puts the stand-ins where every node reads them. Copies that are installed already follow the new answers.
func Publish(standIns []scenario.StandIn) error {
	data, err := json.Marshal(standIns)
	if err != nil {
		return err
	}
	return errors.Join(writeFile(wire.StandIns, data, 0o644), writeFile(launcher.Handover, []byte(launcher.HandoverScript()), 0o644),
		authority(wire.StandInKey).create())
}

// Main runs on a node, and returns the call's exit status. pullByRuntime asks the node's container runtime for an image.
func Main(call launcher.Call, pullByRuntime func(context.Context, string) error) int {
	// For ps, pgrep and the journal. The kernel shortens the name as it does a real program's.
	_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(call.Exe)), 0)
	var all []scenario.StandIn
	data, err := os.ReadFile(wire.StandIns)
	if err == nil {
		err = json.Unmarshal(data, &all)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: read the lab's stand-ins: %v\n", call.Name, err)
		return 1
	}
	p := program{
		Call: call, environ: os.Environ(), authority: wire.StandInKey, stdout: os.Stdout, stderr: os.Stderr,
		report: tellAgent, pullByRuntime: pullByRuntime, become: syscall.Exec,
	}
	if i := slices.IndexFunc(all, func(s scenario.StandIn) bool { return s.Name == call.Name }); i >= 0 {
		p.declared = all[i]
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	return p.run(ctx)
}

// tellAgent returns once the agent has noted the call and the process that made it.
func tellAgent(report wire.StandInReport) error {
	conn, err := net.Dial("unix", wire.StandInSocket)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := json.NewEncoder(conn).Encode(report); err != nil {
		return err
	}
	_, err = io.ReadFull(conn, make([]byte, 1))
	return err
}

// program is one call of a stand-in.
type program struct {
	launcher.Call
	declared       scenario.StandIn
	environ        []string
	stdout, stderr io.Writer
	report         func(wire.StandInReport) error
	pullByRuntime  func(context.Context, string) error
	// become replaces the process with another program.
	become    func(path string, args, environ []string) error
	authority authority
}

func (p program) run(ctx context.Context) int {
	report := wire.StandInReport{StandIn: p.Name}
	env := variables(p.environ)
	templates := newTemplates(p.declared.Env, env, p.Args, p.authority)
	answer, found := p.answer(templates)
	answer = templates.expand(answer)
	failure := templates.err
	if failure == nil && len(answer.Exec) > 0 {
		_, failure = exec.LookPath(answer.Exec[0])
	}
	if failure != nil {
		report.Problem = failure.Error()
	} else if !found {
		report.Unanswered, report.Args = true, p.Args
		failure = fmt.Errorf("proxygate's stand-in has no answer for the arguments %q", strings.Join(p.Args, " "))
	} else if answer.Guess {
		report.Guessed, report.Args = true, p.Args
	}
	if err := p.report(report); err != nil {
		failure = fmt.Errorf("tell the lab about the call: %w", err)
	}
	if failure == nil {
		failure = p.perform(ctx, answer, newClient(p.Client, env))
	}
	if failure != nil {
		p.complain(failure)
		return 1
	}
	return answer.Exit
}

func (p program) complain(err error) { _, _ = fmt.Fprintf(p.stderr, "%s: %v\n", p.Name, err) }

// answer finds what to do for the call's arguments.
func (p program) answer(templates *templates) (scenario.Answer, bool) {
	args, answers := strings.Join(p.Args, " "), p.declared.Answers
	asksVersion := slices.Contains([]string{"--version", "-v", "-V", "version"}, args)
	if asksVersion && p.declared.Version != "" && !slices.ContainsFunc(answers, func(a scenario.Answer) bool { return slices.Contains(a.Args, args) }) {
		return scenario.Answer{Print: p.declared.Version}, true
	}
	// "server *" also stands for server with no further argument.
	matches := func(pattern string) bool {
		return glob.Match(pattern, args) || strings.HasSuffix(pattern, " *") && glob.Match(pattern, args+" ")
	}
	for _, a := range answers {
		if (len(a.Args) == 0 || slices.ContainsFunc(a.Args, matches)) && templates.holds(a.When) {
			return a, true
		}
	}
	// Installers put this call into a login's profile, where it has no bearing on the deploy.
	return scenario.Answer{}, len(p.Args) > 0 && p.Args[0] == "completion"
}

func (p program) perform(ctx context.Context, a scenario.Answer, c client) error {
	isService := a.Service || len(a.Listen) > 0
	if err := p.requestAll(ctx, a, c); err != nil {
		if !isService {
			return err
		}
		p.complain(err) // A real daemon outlives a request that fails.
	}
	if err := changeFiles(a, c); err != nil {
		return err
	}
	if len(a.Start) > 0 {
		for _, args := range [][]string{{"daemon-reload"}, append([]string{"enable"}, a.Start...), append([]string{"restart"}, a.Start...)} {
			if output, err := exec.CommandContext(ctx, "systemctl", args...).CombinedOutput(); err != nil {
				return fmt.Errorf("systemctl %s: %w\n%s", strings.Join(args, " "), err, output)
			}
		}
	}
	printLine(p.stdout, a.Print)
	printLine(p.stderr, a.PrintError)
	switch {
	case len(a.Exec) > 0:
		path, err := exec.LookPath(a.Exec[0])
		if err != nil {
			return err
		}
		return p.become(path, a.Exec, c.env.entries())
	case isService:
		return p.serve(ctx, a.Listen, c)
	}
	return nil
}

func printLine(w io.Writer, text string) {
	if text != "" {
		_, _ = fmt.Fprintln(w, strings.TrimSuffix(text, "\n")) // The reader may have left, as head does.
	}
}

func changeFiles(a scenario.Answer, c client) error {
	for _, pattern := range a.Remove {
		names, err := filepath.Glob(pattern)
		for _, name := range names {
			err = errors.Join(err, os.RemoveAll(name))
		}
		if err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.Write)) {
		text, mode := a.Write[name], os.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		} else if strings.Contains(text, "PRIVATE KEY-----") || strings.Contains(text, "@") && c.hasCredentials() {
			mode = 0o600 // Otherwise the stand-in's own choice of mode would be reported as an exposed password.
		}
		if err := writeFile(name, []byte(text), mode); err != nil {
			return err
		}
	}
	return nil
}

// serve runs until the process is told to stop.
func (p program) serve(ctx context.Context, addresses []string, c client) error {
	signal.Ignore(syscall.SIGHUP) // systemctl reload
	for _, address := range addresses {
		listener, err := p.listen(address, c)
		if err != nil {
			return err
		}
		defer listener.Close()
	}
	if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
		return fmt.Errorf("notify systemd: %w", err)
	}
	<-ctx.Done()
	return nil
}

// writeFile replaces a file whole, since it may be a program that is running.
func writeFile(name string, data []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(name, data, mode, renameio.WithTempDir(filepath.Dir(name)))
}
