package lab

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

// enginePatience bounds one call to the engine.
const enginePatience = 3 * time.Minute

// steady is for calls that must not be cut short: the engine would finish
// making a container after we had stopped looking for it.
func steady(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), enginePatience)
}

func containerName(lab, member string) string {
	return "proxygate-" + lab + "-" + member
}

func (l *Lab) labels(member string) map[string]string {
	return map[string]string{
		labLabel: l.id, memberLabel: member, scenarioLabel: l.scenario.Name, keepLabel: strconv.FormatBool(l.options.Keep),
	}
}

// create makes one of the lab's containers, with the helper's volume and no network.
func (l *Lab) create(ctx context.Context, name, image string, args []string, config func(*container.Config), adjust func(*container.HostConfig)) (testcontainers.Container, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	ctx, cancel := steady(ctx)
	defer cancel()
	return l.engine.Provider.CreateContainer(ctx, testcontainers.ContainerRequest{
		Name: containerName(l.id, name), Image: image, Entrypoint: l.helper.Command, Cmd: args, Labels: l.labels(name),
		ConfigModifier: func(c *container.Config) {
			c.User = "0"
			config(c)
		},
		HostConfigModifier: func(host *container.HostConfig) {
			// The gateway supplies the only cable, so the seal does not rest on the engine's firewall.
			host.NetworkMode = "none"
			// The gateway's image fills the volume; the others only read it.
			others := name != wire.Gateway
			host.Mounts = []mount.Mount{{
				Type: mount.TypeVolume, Source: containerName(l.id, "helper"), Target: wire.Dir, ReadOnly: others,
				VolumeOptions: &mount.VolumeOptions{NoCopy: others, Labels: l.labels("")},
			}}
			// SELinux would keep a node from the gateway's socket.
			host.SecurityOpt = []string{"label=disable"}
			host.CapAdd = []string{"NET_ADMIN", "NET_RAW"}
			adjust(host)
		},
	})
}

func (l *Lab) createGateway(ctx context.Context) (testcontainers.Container, error) {
	// Podman drops a mount's labels, so a volume that it made for the mount would never be removed.
	creating, cancel := steady(ctx)
	defer cancel()
	if _, err := l.engine.Client.VolumeCreate(creating, client.VolumeCreateOptions{Name: containerName(l.id, "helper"), Labels: l.labels("")}); err != nil {
		return nil, fmt.Errorf("create the helper's volume: %w", err)
	}
	return l.create(ctx, wire.Gateway, l.helper.Ref, []string{string(wire.GatewayRole)}, func(config *container.Config) {
		// Its standard streams are the link to us, and close if we are killed.
		config.OpenStdin, config.StdinOnce, config.AttachStdin = true, true, true
	}, func(host *container.HostConfig) {
		host.LogConfig.Type = "none"
		if wire.HasIPv6(l.scenario.Network) {
			// All of these belong to the container's own network namespace.
			host.Sysctls = map[string]string{
				"net.ipv6.conf.all.disable_ipv6": "0", "net.ipv6.conf.default.disable_ipv6": "0",
				"net.ipv6.conf.default.accept_dad": "0", "net.ipv6.ip_nonlocal_bind": "1",
			}
		}
	})
}

func (l *Lab) startGateway(ctx context.Context, gateway testcontainers.Container) error {
	ctx, cancel := steady(ctx)
	defer cancel()
	attached, err := l.engine.Client.ContainerAttach(ctx, gateway.GetContainerID(),
		client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return fmt.Errorf("attach to the gateway: %w", err)
	}
	if err := gateway.Start(ctx); err != nil {
		attached.Close()
		return fmt.Errorf("start the gateway: %w", err)
	}
	if l.link, err = linkOver(attached.HijackedResponse, &l.feed.complaints); err == nil {
		go l.link.Serve(wire.Host, mirrorHandler{l.mirror}, nil)
	}
	return err
}

// linkOver makes a process's standard streams the link to the gateway.
func linkOver(streams client.HijackedResponse, stderr io.Writer) (*wire.Link, error) {
	stdout, demuxed := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(demuxed, stderr, streams.Reader)
		demuxed.CloseWithError(err)
	}()
	return wire.NewLink(pipe{stdout, streams}, true)
}

type pipe struct {
	*io.PipeReader
	streams client.HijackedResponse
}

func (p pipe) Write(data []byte) (int, error) { return p.streams.Conn.Write(data) }

func (p pipe) Close() error {
	p.streams.Close()
	return p.PipeReader.Close()
}

func (l *Lab) startMember(ctx context.Context, m *member) (id string, err error) {
	created, err := l.create(ctx, m.Name, m.image.ID, []string{string(wire.InitRole), m.Name}, func(config *container.Config) {
		config.Hostname = m.Name
		if l.usesAnsible() {
			config.Env = append(config.Env, wire.ManagedVariable+"=1")
		}
	}, func(host *container.HostConfig) {
		// SYS_ADMIN is for systemd's and the runtimes' mounts, SYS_PTRACE for reading other users' processes.
		host.CapAdd = append(host.CapAdd, "SYS_ADMIN", "SYS_PTRACE", "AUDIT_WRITE", "MKNOD")
		// The engine's profiles forbid those mounts. The observer's own filter guards the host's swap.
		host.SecurityOpt = append(host.SecurityOpt, "seccomp=unconfined", "apparmor=unconfined")
		// systemd takes over the cgroup tree that it sees.
		host.CgroupnsMode = container.CgroupnsModePrivate
		host.Tmpfs = map[string]string{"/run": "rw,exec,mode=755", "/run/lock": "rw"}
		host.Mounts = append(host.Mounts, mount.Mount{
			Type: mount.TypeVolume, Target: wire.Scratch, VolumeOptions: &mount.VolumeOptions{Labels: l.labels("")},
		})
		// Podman's default of 2048 is too few for a control plane.
		host.PidsLimit = new(int64(-1))
	})
	if err != nil {
		return "", err
	}
	ctx, cancel := steady(ctx)
	defer cancel()
	return created.GetContainerID(), created.Start(ctx)
}

// awaitExit returns a container's last words once it has ended.
func (l *Lab) awaitExit(ctx context.Context, id string) error {
	wait := l.engine.Client.ContainerWait(ctx, id, client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
	select {
	case err := <-wait.Error:
		return fmt.Errorf("the engine does not answer: %w", err)
	case result := <-wait.Result:
		var words bytes.Buffer
		if logs, err := l.engine.Client.ContainerLogs(ctx, id, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Tail: "10"}); err == nil {
			_, _ = stdcopy.StdCopy(&words, &words, logs)
			_ = logs.Close()
		}
		return fmt.Errorf("the container ended with status %d: %s", result.StatusCode, bytes.TrimSpace(words.Bytes()))
	}
}
