package observer

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

// ListenForStandIns starts to note the calls that stand-ins report, whichever user they run as.
func (o *Observer) ListenForStandIns() error {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: wire.StandInSocket})
	if err != nil {
		return err
	}
	go func() {
		for conn, err := listener.AcceptUnix(); err == nil; conn, err = listener.AcceptUnix() {
			go o.noteStandIn(conn)
		}
	}()
	return os.Chmod(wire.StandInSocket, 0o666)
}

func (o *Observer) noteStandIn(conn *net.UnixConn) {
	defer conn.Close()
	call := wire.StandInCall{Attempt: wire.Attempt{Time: time.Now()}}
	if err := json.NewDecoder(conn).Decode(&call.StandInReport); err != nil {
		return // It was killed before it did anything.
	}
	pid, err := peerOf(conn)
	if err == nil {
		err = o.identify(pid, &call.Attempt, false)
	}
	o.mu.Lock()
	if err == nil {
		o.standInCalls = append(o.standInCalls, call)
	} else if !exited(pid) {
		o.lost = fmt.Sprintf("a call of the stand-in %s could not be examined: %v", call.StandIn, err)
	}
	o.mu.Unlock()
	_, _ = conn.Write([]byte{'\n'})
}

func peerOf(conn *net.UnixConn) (int, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	peer := &unix.Ucred{}
	if controlErr := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) }); controlErr != nil {
		return 0, controlErr
	}
	return int(peer.Pid), err
}
