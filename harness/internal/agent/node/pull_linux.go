package node

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/distribution/reference"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

const (
	containerdSocket = "/run/containerd/containerd.sock"
	dockerSocket     = "/run/docker.sock"
)

var (
	// runtimeSockets are where the kubelet would look for a container runtime, and then Docker's own.
	runtimeSockets = []string{
		containerdSocket, "/run/crio/crio.sock", "/run/cri-dockerd.sock", "/run/k3s/containerd/containerd.sock", "/run/k0s/containerd.sock", dockerSocket,
	}
	// runtimeDaemons are the programs that open those sockets.
	runtimeDaemons = []string{"containerd", "crio", "cri-dockerd", "k3s", "rke2", "k0s", "dockerd"}
)

// pull has the node's container runtime pull an image. It returns why that failed, or nothing.
func pull(ctx context.Context, image string) (string, error) {
	// A runtime that was just restarted takes a moment to listen, and another to initialise.
	const timeout = 20 * time.Second
	for deadline := time.Now().Add(timeout); ; time.Sleep(100 * time.Millisecond) {
		settled, err := pullOnce(ctx, image)
		if err == nil {
			return "", nil
		}
		if settled || ctx.Err() != nil || time.Now().After(deadline) {
			return err.Error(), nil
		}
	}
}

// pullOnce reports, with any error, whether there is no point in trying again.
func pullOnce(ctx context.Context, image string) (settled bool, err error) {
	for _, socket := range socketsToTry(listensAt, hasProgram) {
		if socket == dockerSocket {
			return pullWithDocker(ctx, socket, image)
		}
		if settled, err = pullOverCRI(ctx, socket, image); !errors.Is(err, errCRIOff) {
			break
		}
	}
	if settled || err != nil {
		return settled, err
	}
	if i := slices.IndexFunc(runtimeDaemons, hasProgram); i >= 0 {
		return false, fmt.Errorf("the node has %s, but no container runtime listens at %s", runtimeDaemons[i], strings.Join(runtimeSockets, ", "))
	}
	if hasProgram("podman") {
		return true, pullWithPodman(ctx, image)
	}
	return true, errors.New("the node has no container runtime: install containerd, CRI-O, Docker or Podman in an earlier step, or add it to the node's packages")
}

// socketsToTry lists the sockets that the node has, in the order in which they are asked.
func socketsToTry(listensAt, hasProgram func(string) bool) []string {
	// Docker brings a containerd along, which pulls nothing itself unless a kubelet uses it.
	servesDocker := listensAt(dockerSocket) && !hasProgram("kubelet")
	return slices.DeleteFunc(slices.Clone(runtimeSockets), func(socket string) bool {
		return !listensAt(socket) || socket == containerdSocket && servesDocker
	})
}

// listensAt does not count the link by which Podman poses as Docker.
func listensAt(socket string) bool {
	target, err := filepath.EvalSymlinks(socket)
	return err == nil && filepath.Base(target) != "podman.sock"
}

// hasProgram reports whether a program is on the PATH, or is running from anywhere.
func hasProgram(name string) bool {
	if _, err := exec.LookPath(name); err == nil {
		return true
	}
	processes, _ := procfs.AllProcs() // without them, only the PATH counts
	return slices.ContainsFunc(processes, func(process procfs.Proc) bool {
		command, _ := process.Comm()
		return command == name
	})
}

func unixTransport(socket string) *http.Transport {
	return &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}
}

// pullWithDocker asks as docker pull would. It reports, with any error, whether the daemon really tried.
func pullWithDocker(ctx context.Context, socket, image string) (settled bool, err error) {
	named, err := reference.ParseDockerRef(image)
	if err != nil {
		return true, err
	}
	// Without a tag the daemon would pull every tag. What follows the name is a colon and a tag, or an @ and a digest.
	query := url.Values{"fromImage": {named.Name()}, "tag": {named.String()[len(named.Name())+1:]}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost/images/create?"+query.Encode(), nil)
	if err != nil {
		return true, err
	}
	transport := unixTransport(socket)
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	// A failure before the download has an error status and a message. A later one is an entry in the stream of progress.
	for progress := json.NewDecoder(response.Body); ; {
		var entry struct {
			Message     string `json:"message"`
			Error       string `json:"error"`
			ErrorDetail struct {
				Message string `json:"message"`
			} `json:"errorDetail"`
		}
		switch err := progress.Decode(&entry); {
		case response.StatusCode != http.StatusOK:
			return true, errors.New(cmp.Or(entry.Message, "the Docker daemon answered "+response.Status))
		case errors.Is(err, io.EOF):
			return true, nil
		case err != nil:
			return true, fmt.Errorf("the Docker daemon's answer broke off: %w", err)
		case entry.Error != "" || entry.ErrorDetail.Message != "":
			return true, errors.New(cmp.Or(entry.ErrorDetail.Message, entry.Error))
		}
	}
}

// pullWithPodman runs podman pull under observation. Podman has no daemon, so it gets the variables of root's login.
func pullWithPodman(ctx context.Context, image string) error {
	var output bytes.Buffer
	login := helper(wire.EnterRole, "su", "--login", "--command", `exec podman pull --quiet -- "$0"`, "root", image)
	login.Env, login.Stdout, login.Stderr = []string{"PATH=" + os.Getenv("PATH")}, &output, &output
	login.SysProcAttr, login.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	if err := login.Start(); err != nil {
		return err
	}
	// su passes this signal on to the command, which is in a session of its own.
	defer context.AfterFunc(ctx, func() { _ = login.Process.Signal(unix.SIGTERM) })()
	if err := login.Wait(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return errors.New(cmp.Or(strings.TrimSpace(output.String()), err.Error()))
	}
	return nil
}
