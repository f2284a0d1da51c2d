package node

import (
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

// serveExec runs a command under observation and streams its output.
func serveExec(w http.ResponseWriter, r *http.Request) {
	command, ok := wire.Decode[wire.Command](w, r)
	if !ok {
		return
	}
	if command.Script != "" {
		// A file, unlike an argument, has no size limit and stays out of the process list.
		// Its name is always the same, as findings quote it.
		const script = wire.Scratch + "/step.sh"
		if err := os.WriteFile(script, []byte(command.Script), 0o600); err != nil {
			wire.Fail(w, err)
			return
		}
		defer os.Remove(script)
		command.Args = append(command.Args, script)
	}
	output, input, err := os.Pipe()
	if err != nil {
		wire.Fail(w, err)
		return
	}
	process := helper(wire.EnterRole, command.Args...)
	// Only PATH comes from the image: the engine may have added the host's proxy to the rest.
	process.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=/root", "USER=root", "LOGNAME=root", "LANG=C.UTF-8"}, command.Env...)
	process.Dir = command.Dir
	process.Stdout, process.Stderr = input, input
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(process.Start(), input.Close()); err != nil {
		wire.Fail(w, errors.Join(err, output.Close()))
		return
	}

	ended := make(chan struct{})
	go func() {
		_ = process.Wait() // the status is read below
		_ = output.SetReadDeadline(time.Now())
		close(ended)
	}()
	go func() {
		select {
		case <-ended:
		case <-r.Context().Done():
			select {
			case <-ended:
			default:
				_ = unix.Kill(-process.Process.Pid, unix.SIGKILL)
			}
		}
	}()

	w.Header().Set("Trailer", wire.ExitTrailer)
	_, _ = io.Copy(flusher{w}, output)
	<-ended
	copyRest(flusher{w}, output)
	status := process.ProcessState.ExitCode()
	if wait, ok := process.ProcessState.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		status = 128 + int(wait.Signal())
	}
	w.Header().Set(wire.ExitTrailer, strconv.Itoa(status))
}

// copyRest passes on what an ended command left in the pipe. A job that it
// put in the background may hold the pipe for ever, and must not die of it.
func copyRest(w io.Writer, pipe *os.File) {
	_ = pipe.SetReadDeadline(time.Time{})
	var waiting int
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { waiting, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	}
	_, _ = io.CopyN(w, pipe, int64(waiting))
	go func() {
		_, _ = io.Copy(io.Discard, pipe)
		_ = pipe.Close()
	}()
}

type flusher struct{ w http.ResponseWriter }

func (f flusher) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err == nil {
		err = http.NewResponseController(f.w).Flush()
	}
	return n, err
}
