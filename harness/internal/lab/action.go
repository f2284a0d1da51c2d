package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/project/ansible"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
	"github.com/proxygate/proxygate/harness/internal/text/tail"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
	"github.com/proxygate/proxygate/harness/scenario"
)

// The causes for which a step's command is ended.
var (
	errTimedOut = errors.New("timed out")
	errReached  = errors.New("the awaited file exists")
)

// action is what one step does on the nodes.
type action struct {
	step     scenario.Step
	scenario *scenario.Scenario
	// members are the nodes that are running, and the controller if it is.
	members []*member
	link    *wire.Link
	feed    *feed
	// projects is the lab's, which all its steps share.
	projects projects
	redactor *redact.Redactor
	output   io.Writer
	// survey is Options.Survey.
	survey bool
}

// nodes lists the running members that a step with this node key acts on. The controller is among them only if it is named.
func (a action) nodes(name string) []*member {
	return slices.DeleteFunc(slices.Clone(a.members), func(m *member) bool { return name != m.Name && (name != "" || m.controller()) })
}

// nodeNames gives the names of the running nodes, separated by spaces.
func (a action) nodeNames() string {
	var names []string
	for _, m := range a.nodes("") {
		names = append(names, m.Name)
	}
	return strings.Join(names, " ")
}

// ending is how one command of a step ended.
type ending struct {
	outcome  evidence.Outcome
	failures []evidence.Failure
	// playbook is set if the command was a playbook that began.
	playbook *evidence.Playbook
}

func failed(node, reason, output string) ending {
	return ending{outcome: evidence.Failed, failures: []evidence.Failure{{Node: node, Reason: reason, Output: output}}}
}

func (a action) timeout() time.Duration { return cmp.Or(a.step.Timeout, defaultTimeout) }

func (a action) perform(ctx context.Context) (ending, error) {
	nodes := a.nodes(a.step.Node)
	if len(nodes) == 0 {
		return ending{}, errors.New("none of the nodes that the step names is running")
	}
	endings, errs := make([]ending, len(nodes)), make([]error, len(nodes))
	var all sync.WaitGroup
	for i, m := range nodes {
		all.Go(func() { endings[i], errs[i] = a.onNode(ctx, m, len(nodes) > 1) })
	}
	all.Wait()
	if err := cmp.Or(errs...); err != nil {
		return ending{}, err
	}
	whole := combine(endings)
	if a.step.Playbook != "" && whole.outcome == evidence.Succeeded {
		return a.playbook(ctx, nodes)
	}
	return whole, nil
}

// combine merges the endings on several nodes into the worst outcome and all failures.
func combine(endings []ending) ending {
	order := []evidence.Outcome{evidence.Succeeded, evidence.Stopped, evidence.Failed, evidence.TimedOut}
	whole := ending{outcome: evidence.Succeeded}
	for _, e := range endings {
		whole.outcome = order[max(slices.Index(order, whole.outcome), slices.Index(order, e.outcome))]
		whole.failures = append(whole.failures, e.failures...)
	}
	return whole
}

func (a action) onNode(ctx context.Context, m *member, shared bool) (ending, error) {
	var files []tarball.Entry
	for _, file := range a.step.Copy {
		files = append(files, tarball.Entry{From: ansible.Resolve(a.scenario.Dir, file.From), To: file.To})
	}
	if err := send(ctx, a.link, m.Name, files...); err != nil {
		return ending{}, err
	}
	var prefix string
	if shared {
		prefix = m.Name + " | "
	}
	switch {
	case a.step.Run != "":
		command := wire.Command{Args: []string{"bash", "-e"}, Script: a.step.Run, Env: m.environment(a.scenario), Dir: "/root"}
		if m.controller() {
			command.Env = append(command.Env, "LAB_NODES="+a.nodeNames())
		}
		return a.execute(ctx, m.Name, command, prefix, []*member{m})
	case a.step.Pull != "":
		return a.pull(ctx, m, prefix)
	}
	return ending{outcome: evidence.Succeeded}, nil
}

func (a action) pull(ctx context.Context, m *member, prefix string) (ending, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, a.timeout(), errTimedOut)
	defer cancel()
	complaint, err := wire.Pull.Call(ctx, a.link, m.Name, a.step.Pull)
	if errors.Is(err, errTimedOut) {
		return a.timedOut(m.Name, ""), nil
	}
	if err != nil {
		return ending{}, err
	}
	_, err = fmt.Fprintf(a.output, "%spull %s: %s\n", prefix, a.step.Pull, a.redactor.String(cmp.Or(complaint, "done")))
	if complaint != "" {
		return failed(m.Name, "the runtime could not pull "+a.step.Pull, complaint), err
	}
	return ending{outcome: evidence.Succeeded}, err
}

func (a action) timedOut(node, output string) ending {
	e := failed(node, fmt.Sprintf("timed out after %v", a.timeout()), output)
	e.outcome = evidence.TimedOut
	return e
}

// execute runs the step's command on a node, until it ends, times out, or the awaited file is on one of watched.
func (a action) execute(ctx context.Context, node string, command wire.Command, prefix string, watched []*member) (ending, error) {
	awaited := a.step.Until.File
	if owner, err := a.findAwaited(ctx, watched); err != nil || owner != "" {
		// Stopping at once would pass a step that never ran.
		return failed(owner, fmt.Sprintf("%s, which the step is to wait for, exists before it starts", awaited), ""), err
	}
	running, cancel := context.WithTimeoutCause(ctx, a.timeout(), errTimedOut)
	defer cancel()
	running, stop := context.WithCancelCause(running)
	defer stop(nil)
	if awaited != "" {
		go a.watch(running, watched, stop)
	}

	var last tail.Buffer
	lines := &lineWriter{to: a.output, prefix: prefix}
	// Redacting comes first: a password that is cut in two is no longer recognised.
	output := a.redactor.Writer(io.MultiWriter(lines, &last))
	status, err := a.link.Run(running, node, command, output)
	if err := errors.Join(output.Close(), lines.Close()); err != nil {
		return ending{}, err
	}
	switch {
	case errors.Is(err, errReached):
		return ending{outcome: evidence.Stopped}, nil
	case errors.Is(err, errTimedOut):
		return a.timedOut(node, last.String()), nil
	case err != nil:
		return ending{}, err
	}
	// The file may have appeared since watch last checked.
	if owner, err := a.findAwaited(ctx, watched); err != nil || owner != "" {
		return ending{outcome: evidence.Stopped}, err
	}
	switch {
	case status != 0:
		return failed(node, fmt.Sprintf("exit status %d", status), last.String()), nil
	case awaited != "":
		return failed(node, fmt.Sprintf("the command ended without creating %s", awaited), last.String()), nil
	}
	return ending{outcome: evidence.Succeeded}, nil
}

func (a action) watch(ctx context.Context, watched []*member, stop context.CancelCauseFunc) {
	for ticks := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if owner, err := a.findAwaited(ctx, watched); err != nil || owner != "" {
			stop(cmp.Or(err, errReached))
		}
	}
}

// findAwaited names a node that has the step's awaited file.
func (a action) findAwaited(ctx context.Context, watched []*member) (string, error) {
	if a.step.Until.File == "" {
		return "", nil
	}
	for _, m := range watched {
		if found, err := ask(ctx, a.link, wire.Exists, m.Name, a.step.Until.File); err != nil || found {
			return m.Name, err
		}
	}
	return "", nil
}
