package lab

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/lab/helperimage"
	"github.com/proxygate/proxygate/harness/internal/text/tail"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

// containers creates and starts one lab's containers on the engine.
type containers struct {
	// lab is the lab's id, which is part of every container's name and labels.
	lab      string
	scenario *scenario.Scenario
	keep     bool
	engine   *engine.Engine
	helper   helperimage.Image
	// gatewayErrors is the end of the gateway's standard error.
	gatewayErrors tail.Buffer
}

// engineTimeout bounds one call to the engine.
const engineTimeout = 3 * time.Minute

// uninterruptible is for calls that must not be cut short: the engine would finish
// making a container after we had stopped looking for it.
func uninterruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), engineTimeout)
}

func containerName(lab, member string) string {
	return "proxygate-" + lab + "-" + member
}

func (c *containers) labels(member string) map[string]string {
	return map[string]string{
		labLabel: c.lab, memberLabel: member, scenarioLabel: c.scenario.Name, keepLabel: strconv.FormatBool(c.keep),
	}
}

// create makes one of the lab's containers, with the helper's volume and no network.
func (c *containers) create(ctx context.Context, name, image string, args []string, config func(*container.Config), adjust func(*container.HostConfig)) (testcontainers.Container, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	ctx, cancel := uninterruptible(ctx)
	defer cancel()
	return c.engine.Provider.CreateContainer(ctx, testcontainers.ContainerRequest{
		Name: containerName(c.lab, name), Image: image, Entrypoint: c.helper.Command, Cmd: args, Labels: c.labels(name),
		ConfigModifier: func(created *container.Config) {
			created.User = "0"
			config(created)
		},
		HostConfigModifier: func(host *container.HostConfig) {
			isolate(host)
			// The gateway's image fills the volume; the others only read it.
			others := name != wire.Gateway
			host.Mounts = []mount.Mount{{
				Type: mount.TypeVolume, Source: containerName(c.lab, "helper"), Target: wire.Dir, ReadOnly: others,
				VolumeOptions: &mount.VolumeOptions{NoCopy: others, Labels: c.labels("")},
			}}
			adjust(host)
		},
	})
}

// isolate gives a container no network, and the right to build its own.
func isolate(host *container.HostConfig) {
	// The gateway supplies the only network interface, so the lab's isolation does not depend on the engine's firewall.
	host.NetworkMode = "none"
	// SELinux would keep a node from the gateway's socket.
	host.SecurityOpt = []string{"label=disable"}
	host.CapAdd = []string{"NET_ADMIN", "NET_RAW"}
	// An engine can be set to put its own init first, but systemd has to be process 1.
	host.Init = new(false)
}

func (c *containers) createGateway(ctx context.Context) (testcontainers.Container, error) {
	// Podman drops a mount's labels, so a volume that it made for the mount would never be removed.
	creating, cancel := uninterruptible(ctx)
	defer cancel()
	if _, err := c.engine.Client.VolumeCreate(creating, client.VolumeCreateOptions{Name: containerName(c.lab, "helper"), Labels: c.labels("")}); err != nil {
		return nil, fmt.Errorf("create the helper's volume: %w", err)
	}
	return c.create(ctx, wire.Gateway, c.helper.Ref, []string{string(wire.GatewayRole)}, func(config *container.Config) {
		// Its standard streams are the link to us, and close if we are killed.
		config.OpenStdin, config.StdinOnce, config.AttachStdin = true, true, true
	}, func(host *container.HostConfig) {
		host.LogConfig.Type = "none"
		// All of these belong to the container's own network namespace. Forwarding carries packets to the addresses that nodes add.
		host.Sysctls = map[string]string{"net.ipv4.ip_forward": "1"}
		if wire.HasIPv6(c.scenario.Network) {
			maps.Copy(host.Sysctls, map[string]string{
				"net.ipv6.conf.all.disable_ipv6": "0", "net.ipv6.conf.default.disable_ipv6": "0", "net.ipv6.conf.all.forwarding": "1",
				"net.ipv6.conf.default.accept_dad": "0", "net.ipv6.ip_nonlocal_bind": "1",
			})
		}
	})
}

// startGateway starts the gateway's container and returns the link to it.
func (c *containers) startGateway(ctx context.Context, gateway testcontainers.Container) (*wire.Link, error) {
	ctx, cancel := uninterruptible(ctx)
	defer cancel()
	attached, err := c.engine.Client.ContainerAttach(ctx, gateway.GetContainerID(),
		client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return nil, fmt.Errorf("attach to the gateway: %w", err)
	}
	if err := gateway.Start(ctx); err != nil {
		attached.Close()
		return nil, fmt.Errorf("start the gateway: %w", err)
	}
	return helperimage.Link(attached.HijackedResponse, &c.gatewayErrors)
}

// whyGatewayIsLost says why the link to the gateway has closed, as far as the engine can tell.
func (c *containers) whyGatewayIsLost() evidence.Gap {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	message := strings.TrimSuffix("the gateway stopped in mid-run: "+c.gatewayErrors.String(), ": ")
	if _, err := c.engine.Client.Ping(ctx, client.PingOptions{}); err != nil {
		message = "the engine stopped answering in mid-run"
	}
	return evidence.Gap{Kind: evidence.GapLabLost, Message: message}
}

func (c *containers) startMember(ctx context.Context, m *member) (id string, err error) {
	created, err := c.create(ctx, m.Name, m.image.ID, []string{string(wire.InitRole), m.Name}, func(config *container.Config) {
		config.Hostname = m.Name
		if usesAnsible(c.scenario) {
			config.Env = append(config.Env, wire.ManagedVariable+"="+wire.ByAnsible)
		} else if actsOnController(c.scenario) {
			config.Env = append(config.Env, wire.ManagedVariable+"="+wire.ByScripts)
		}
	}, func(host *container.HostConfig) {
		allowSystemd(host)
		host.Mounts = append(host.Mounts, mount.Mount{
			Type: mount.TypeVolume, Target: wire.Scratch, VolumeOptions: &mount.VolumeOptions{Labels: c.labels("")},
		})
		// Podman's default of 2048 is too few for a control plane.
		host.PidsLimit = new(int64(-1))
	})
	if err != nil {
		return "", err
	}
	ctx, cancel := uninterruptible(ctx)
	defer cancel()
	return created.GetContainerID(), created.Start(ctx)
}

// allowSystemd gives a container what systemd and the observer need.
func allowSystemd(host *container.HostConfig) {
	// SYS_ADMIN is for systemd's and the runtimes' mounts, SYS_PTRACE for reading other users' processes.
	host.CapAdd = append(host.CapAdd, "SYS_ADMIN", "SYS_PTRACE", "AUDIT_WRITE", "MKNOD")
	// The engine's profiles forbid those mounts. The observer's own filter guards the host's swap.
	host.SecurityOpt = append(host.SecurityOpt, "seccomp=unconfined", "apparmor=unconfined")
	// systemd takes over the cgroup tree that it sees.
	host.CgroupnsMode = container.CgroupnsModePrivate
	host.Tmpfs = map[string]string{"/run": "rw,exec,mode=755", "/run/lock": "rw"}
}

// awaitExit waits until a container has ended, and returns an error with the end of its output.
func (c *containers) awaitExit(ctx context.Context, id string) error {
	wait := c.engine.Client.ContainerWait(ctx, id, client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
	select {
	case err := <-wait.Error:
		return fmt.Errorf("the engine does not answer: %w", err)
	case result := <-wait.Result:
		var output bytes.Buffer
		if logs, err := c.engine.Client.ContainerLogs(ctx, id, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Tail: "10"}); err == nil {
			_, _ = stdcopy.StdCopy(&output, &output, logs)
			_ = logs.Close()
		}
		return fmt.Errorf("the container ended with status %d: %s", result.StatusCode, bytes.TrimSpace(output.Bytes()))
	}
}
