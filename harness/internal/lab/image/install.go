package image

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
)

// workDir holds an install script and its inputs while a layer is built. It is removed before the
// container becomes an image. A Dockerfile's COPY would keep the user's credentials in a layer.
const workDir = "/proxygate-build"

const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// addLayer installs a layer's packages on top of parent.
func (b builder) addLayer(ctx context.Context, parent stored, l layer) error {
	if l.installer == imitate {
		return b.install(ctx, parent.Image, l, "install.sh", "none", func(string) ([]tarball.Entry, error) { return l.files, nil })
	}
	if parent.bootstrapped && l.installer == apt {
		return b.installFromHost(ctx, parent.Image, l)
	}
	err := b.installOnline(ctx, parent.Image, l)
	if _, missing := exec.LookPath("apt-get"); err == nil || ctx.Err() != nil || l.installer != apt || missing != nil {
		return err
	}
	b.logf("the install failed in the container: trying again with packages that this machine's apt downloads")
	if hostErr := b.installFromHost(ctx, parent.Image, l); hostErr != nil {
		return fmt.Errorf("%w\nThis machine's apt could not help: %w", err, hostErr)
	}
	return nil
}

// installOnline lets a container download the packages, the way that the user's machine would.
func (b builder) installOnline(ctx context.Context, parent Image, l layer) error {
	access, err := b.findAccess(l.installer)
	if err != nil {
		return err
	}
	network, closeNetwork, err := b.buildNetwork(ctx, access.rewriteLoopback())
	if err != nil {
		return err
	}
	defer closeNetwork()
	if l.mainOnly {
		access.env["MAIN_ONLY"] = "1"
	}
	environment, err := access.script()
	if err != nil {
		return err
	}
	err = b.install(ctx, parent, l, "online.sh", network, func(string) ([]tarball.Entry, error) {
		return []tarball.Entry{
			{To: workDir + "/online.sh", Data: embedded("online.sh")},
			{To: workDir + "/environment", Data: environment, Mode: 0o600},
			{To: workDir + "/ca.pem", Data: access.authorities},
		}, nil
	})
	if err != nil {
		return fmt.Errorf("%w\n%s", err, access.describe())
	}
	return nil
}

// install runs one of the scripts in workDir in a container of parent, and saves the result as the layer.
// inputs gives the files that the script needs beyond the layer's own.
func (b builder) install(ctx context.Context, parent Image, l layer, script string, network container.NetworkMode,
	inputs func(containerID string) ([]tarball.Entry, error),
) error {
	config := &container.Config{Image: parent.ID, Cmd: append([]string{"/bin/sh", workDir + "/" + script}, l.packages...)}
	if !network.IsContainer() {
		config.Hostname = buildHostname
	}
	id, remove, err := b.engine.Create(ctx, config, &container.HostConfig{NetworkMode: network})
	if err != nil {
		return err
	}
	defer remove()

	files, err := inputs(id)
	if err != nil {
		return err
	}
	archive := tarball.Pack(append(files,
		tarball.Entry{To: workDir + "/install.sh", Data: l.script()},
		tarball.Entry{To: workDir + "/requirements.txt", Data: l.requirements})...)
	defer archive.Close()
	if _, err := b.engine.Client.CopyToContainer(ctx, id, client.CopyToContainerOptions{DestinationPath: "/", Content: archive}); err != nil {
		return err
	}
	err = b.engine.Run(ctx, id)
	if exit, ran := errors.AsType[engine.ExitError](err); ran {
		return withOutput(fmt.Errorf("%s could not install the packages (exit status %d)", l.installer, exit.Status), exit.Output)
	}
	if err != nil {
		return err
	}
	if l.fetchOnly != "" {
		return b.copyFetched(ctx, id, l)
	}
	return b.commit(ctx, id, l)
}

// buildHostname is the name that install scripts write into keys and certificates.
const buildHostname = "localhost"

func (b builder) commit(ctx context.Context, id string, l layer) error {
	path := systemPath
	if l.installer == pip {
		path = "/opt/venv/bin:" + path
	}
	changes := []string{"ENV PATH=" + path, `CMD ["/bin/bash"]`}

	// Podman gives every container its own proxy variables, and a commit would keep their values.
	found, err := b.engine.Client.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	if err != nil {
		return err
	}
	for _, variable := range found.Container.Config.Env {
		if name, _, _ := strings.Cut(variable, "="); strings.HasSuffix(strings.ToLower(name), "_proxy") {
			changes = append(changes, "ENV "+name+"=")
		}
	}
	// Podman refuses a request with no body, hence the empty Config.
	_, err = b.engine.Client.ContainerCommit(ctx, id, client.ContainerCommitOptions{Reference: l.ref, Changes: changes, Config: &container.Config{}})
	return err
}
