package lab

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"
	"golang.org/x/term"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

// Streams are a command's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Shell runs a command, by default bash, on a node. The command has the environment of a run step,
// its traffic is recorded, and it gets a terminal if the user has one. Shell returns its exit status.
func (v *Visit) Shell(ctx context.Context, node string, command []string, streams Streams) (int, error) {
	members := membersOf(v.Scenario)
	i := slices.IndexFunc(members, func(m *member) bool { return m.Name == node })
	if i < 0 || !slices.Contains(v.Members, node) {
		return 0, InputError{fmt.Errorf("lab %s has no node %q; its nodes are %s", v.ID, node, strings.Join(v.Members, ", "))}
	}
	if len(command) == 0 {
		command = []string{"bash"}
	}
	terminal, interactive := terminalOf(streams)
	id, remote, err := v.exec(ctx, node, client.ExecCreateOptions{
		Cmd: append([]string{string(wire.EnterRole)}, command...), TTY: interactive, WorkingDir: "/root",
		Env: append(members[i].environment(v.Scenario), "TERM="+cmp.Or(os.Getenv("TERM"), "xterm"), "LANG=C.UTF-8"),
	})
	if err != nil {
		return 0, err
	}
	defer remote.Close()
	defer context.AfterFunc(ctx, remote.Close)()
	if interactive {
		before, err := term.MakeRaw(terminal)
		if err != nil {
			return 0, err
		}
		defer func() { _ = term.Restore(terminal, before) }()
		defer v.followSize(ctx, id, terminal)()
	}
	go func() {
		_, _ = io.Copy(remote.Conn, streams.In)
		_ = remote.CloseWrite()
	}()
	if interactive {
		_, err = io.Copy(streams.Out, remote.Reader)
	} else {
		_, err = stdcopy.StdCopy(streams.Out, streams.Err, remote.Reader)
	}
	// The engine learns the status a moment after the output ends.
	for ; err == nil; time.Sleep(10 * time.Millisecond) {
		var state client.ExecInspectResult
		if state, err = v.engine.Client.ExecInspect(ctx, id, client.ExecInspectOptions{}); err == nil && !state.Running {
			return state.ExitCode, nil
		}
	}
	return 0, err
}

func terminalOf(streams Streams) (fd int, ok bool) {
	in, inIsFile := streams.In.(*os.File)
	out, outIsFile := streams.Out.(*os.File)
	if !inIsFile || !outIsFile {
		return 0, false
	}
	return int(in.Fd()), term.IsTerminal(int(in.Fd())) && term.IsTerminal(int(out.Fd()))
}

// followSize keeps the node's terminal as large as the user's.
func (v *Visit) followSize(ctx context.Context, id string, terminal int) (stop func()) {
	changes := make(chan os.Signal, 1)
	changes <- syscall.SIGWINCH
	signal.Notify(changes, syscall.SIGWINCH)
	go func() {
		for range changes {
			if width, height, err := term.GetSize(terminal); err == nil {
				_, _ = v.engine.Client.ExecResize(ctx, id, client.ExecResizeOptions{Width: uint(width), Height: uint(height)})
			}
		}
	}()
	return func() { signal.Stop(changes); close(changes) }
}
