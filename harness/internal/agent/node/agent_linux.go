package node

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/agent/observer"
	"github.com/proxygate/proxygate/harness/internal/settings"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
)

type agent struct {
	name     string
	observer *observer.Observer
	// proxies has the names and addresses of the lab's proxies.
	proxies []string
	// provisioned is when the lab had written its own files, and bootedAt when the node was ready for its first step.
	provisioned, bootedAt time.Time

	mu sync.Mutex
	// taskOffset is how much of the Ansible callback's log has been handed over.
	taskOffset int64
	// hostsModified is the modification time of the /etc/hosts that was last handed over.
	hostsModified time.Time
}

// Agent joins the lab, tells Init so on descriptor 3, and serves until the gateway is gone.
func Agent(name string) error {
	conn, welcome, err := join(name)
	if err != nil {
		return err
	}
	if err := provision(welcome); err != nil {
		return err
	}
	a := &agent{name: name, provisioned: time.Now()}
	for _, proxy := range wire.Proxies {
		a.proxies = append(a.proxies, proxy.Name)
	}
	for _, address := range welcome.Proxies {
		a.proxies = append(a.proxies, address.Addr().String())
	}
	if a.observer, err = observer.New(welcome.Proxies, welcome.Gateways); err != nil {
		return err
	}
	addresses, err := watchAddresses(wire.Addresses(welcome.Prefixes))
	if err != nil {
		return fmt.Errorf("watch the node's addresses: %w", err)
	}
	filters, err := net.ListenUnix("unix", &net.UnixAddr{Name: observerSocket})
	if err != nil {
		return err
	}
	go a.acceptFilters(filters)
	if err := a.observer.ListenForStandIns(); err != nil {
		return err
	}

	ready := os.NewFile(3, "ready")
	for _, waiting := range []io.Writer{conn, ready} {
		if _, err := waiting.Write([]byte{'\n'}); err != nil {
			return err
		}
	}
	link, err := wire.NewLink(conn, false)
	if err := errors.Join(err, ready.Close()); err != nil {
		return err
	}
	mux := http.NewServeMux()
	wire.Booted.Handle(mux, a.booted)
	wire.Drain.Handle(mux, a.drain)
	wire.NextAddress.Handle(mux, addresses.next)
	wire.Settle.Handle(mux, a.settle)
	wire.ReadSettings.Handle(mux, a.readSettings)
	wire.Pull.Handle(mux, pull)
	wire.Exists.Handle(mux, func(_ context.Context, path string) (bool, error) { return exists(path), nil })
	mux.HandleFunc(wire.Exec, serveExec)
	mux.HandleFunc(wire.Unpack, tarball.ServeUnpack)
	link.Serve(name, mux, nil)
	return errors.New("the gateway is gone")
}

func (a *agent) acceptFilters(filters *net.UnixListener) {
	for {
		conn, err := filters.AcceptUnix()
		if err != nil {
			return
		}
		go func() {
			_, listener, err := wire.ReceiveFD(conn)
			_ = conn.Close()
			if err == nil {
				a.observer.Watch(listener)
			}
		}()
	}
}

func (a *agent) booted(ctx context.Context, _ wire.None) (wire.None, error) {
	defer func() { a.bootedAt = time.Now() }()
	for a.name != wire.Controller {
		pause := 10 * time.Millisecond
		if exists("/run/systemd/private") {
			output, _ := exec.CommandContext(ctx, "systemctl", "is-system-running", "--wait").Output()
			switch state := strings.TrimSpace(string(output)); state {
			case "running", "degraded":
				return wire.None{}, nil
			case "maintenance", "stopping":
				return wire.None{}, fmt.Errorf("systemd did not boot: its state is %q", state)
			}
			pause = 50 * time.Millisecond
		}
		select {
		case <-ctx.Done():
			return wire.None{}, ctx.Err()
		case <-time.After(pause):
		}
	}
	return wire.None{}, nil
}

func (a *agent) drain(_ context.Context, endOfStep bool) (observations wire.Observations, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	observations = a.observer.Drain(endOfStep)
	if observations.Hosts = hostsFileSince(a.hostsModified); observations.Hosts != nil {
		a.hostsModified = observations.Hosts.Modified
	}
	if a.name == wire.Controller {
		observations.Tasks, err = a.newTasks()
	}
	return observations, err
}

// newTasks reads the whole lines that the Ansible callback has added.
func (a *agent) newTasks() ([]wire.TaskEvent, error) {
	log, err := os.OpenFile(wire.TaskLog, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if _, err := log.Seek(a.taskOffset, io.SeekStart); err != nil {
		return nil, err
	}
	var tasks []wire.TaskEvent
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return tasks, nil
		}
		var event wire.TaskEvent
		if err := errors.Join(err, json.Unmarshal(line, &event)); err != nil {
			return nil, fmt.Errorf("read Ansible's tasks: %w", err)
		}
		a.taskOffset += int64(len(line))
		tasks = append(tasks, event)
	}
}

func (a *agent) readSettings(ctx context.Context, reading wire.Reading) (evidence.Snapshot, error) {
	return settings.Read(ctx, settings.Options{
		Root: "/", Live: true, Watch: reading.Watch, Named: reading.Named, User: reading.User, Password: reading.Password,
		Skip: func(pid int) bool { return pid == os.Getpid() }, Describe: a.observer.Describe, Proxies: a.proxies, Since: a.provisioned,
	})
}
