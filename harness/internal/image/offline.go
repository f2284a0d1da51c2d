package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// installFromHost adds a layer on an engine with no network: the host's apt downloads what the
// parent lacks, and a container installs it.
func (b builder) installFromHost(ctx context.Context, parent Image, l layer) error {
	c := b.engine.Client
	created, err := c.ContainerCreate(ctx, client.ContainerCreateOptions{
		// Install scripts write the host name into keys and certificates.
		Config:     &container.Config{Image: parent.ID, Cmd: l.command(), Hostname: "localhost"},
		HostConfig: &container.HostConfig{NetworkMode: "none"},
	})
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		_, _ = c.ContainerRemove(ctx, created.ID, client.ContainerRemoveOptions{Force: true})
	}()

	dir, err := os.MkdirTemp("", "proxygate-apt-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	debs, err := b.download(ctx, created.ID, dir, l.packages)
	if err != nil {
		return err
	}
	if err := b.upload(ctx, created.ID, l.script(), debs); err != nil {
		return err
	}
	if err := b.run(ctx, created.ID); err != nil {
		return err
	}
	_, err = c.ContainerCommit(ctx, created.ID, client.ContainerCommitOptions{Reference: l.ref, Changes: l.settings()})
	return err
}

// download runs the host's apt in dir, on the container's sources and list of installed packages.
func (b builder) download(ctx context.Context, id, dir string, packages []string) (debs []string, err error) {
	settings, err := hostAptSettings(ctx)
	if err != nil {
		return nil, err
	}
	// The host's own configuration is left out: its hooks and pins are not meant for the image.
	settings += fmt.Sprintf(`
Dir::Etc::main "/dev/null"; Dir::Etc::parts "%[1]s/empty";
Dir::Etc::sourcelist "%[1]s/sources.list"; Dir::Etc::sourceparts "%[1]s/empty";
Dir::Etc::preferences "/dev/null"; Dir::Etc::preferencesparts "%[1]s/empty";
Dir::State "%[1]s"; Dir::State::status "%[1]s/status"; Dir::Cache "%[1]s"; Dir::Log "%[1]s";
APT::Architectures { "%[2]s"; };
APT::Update::Error-Mode "any";
`, dir, b.engine.Arch)
	config := filepath.Join(dir, "apt.conf")
	if err := errors.Join(
		os.WriteFile(config, []byte(settings), 0o600),
		// As root, apt downloads as a user of its own.
		os.Chmod(dir, 0o755),
		os.Mkdir(filepath.Join(dir, "empty"), 0o755),
		os.MkdirAll(filepath.Join(dir, "lists", "partial"), 0o755),
		os.MkdirAll(filepath.Join(dir, "archives", "partial"), 0o755),
		b.fetch(ctx, id, "/etc/apt/sources.list", dir),
		b.fetch(ctx, id, "/var/lib/dpkg/status", dir),
	); err != nil {
		return nil, err
	}

	env := []string{"APT_CONFIG=" + config, "LC_ALL=C"}
	if err := runOnHost(ctx, env, "apt-get", "-qq", "update"); err != nil {
		return nil, err
	}
	install := append([]string{"-qq", "install", "--download-only", "--no-install-recommends"}, packages...)
	if err := runOnHost(ctx, env, "apt-get", install...); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Join(dir, "archives"))
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".deb" {
			debs = append(debs, filepath.Join(dir, "archives", entry.Name()))
		}
	}
	return debs, err
}

// fetch copies one file of the container into dir.
func (b builder) fetch(ctx context.Context, id, path, dir string) error {
	copied, err := b.engine.Client.CopyFromContainer(ctx, id, client.CopyFromContainerOptions{SourcePath: path})
	if err != nil {
		return err
	}
	defer copied.Content.Close()
	archive := tar.NewReader(copied.Content)
	if _, err := archive.Next(); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	data, err := io.ReadAll(archive)
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return os.WriteFile(filepath.Join(dir, filepath.Base(path)), data, 0o644)
}

func (b builder) upload(ctx context.Context, id string, script []byte, debs []string) error {
	content, sink := io.Pipe()
	defer content.Close()
	go func() { sink.CloseWithError(pack(tar.NewWriter(sink), script, debs)) }()
	_, err := b.engine.Client.CopyToContainer(ctx, id, client.CopyToContainerOptions{DestinationPath: "/", Content: content})
	return err
}

func pack(archive *tar.Writer, script []byte, debs []string) error {
	for _, dir := range []string{workDir + "/", workDir + "/debs/"} {
		if err := archive.WriteHeader(&tar.Header{Name: dir, Typeflag: tar.TypeDir, Mode: 0o755}); err != nil {
			return err
		}
	}
	for _, deb := range debs {
		data, err := os.ReadFile(deb)
		if err != nil {
			return err
		}
		if err := addFile(archive, workDir+"/debs/"+filepath.Base(deb), data); err != nil {
			return err
		}
	}
	return errors.Join(addFile(archive, workDir+"/install.sh", script), archive.Close())
}

// run starts the container and waits for it to succeed.
func (b builder) run(ctx context.Context, id string) error {
	c := b.engine.Client
	if _, err := c.ContainerStart(ctx, id, client.ContainerStartOptions{}); err != nil {
		return err
	}
	wait := c.ContainerWait(ctx, id, client.ContainerWaitOptions{})
	select {
	case err := <-wait.Error:
		return err
	case exit := <-wait.Result:
		if exit.StatusCode == 0 {
			return nil
		}
		var output tail
		if logs, err := c.ContainerLogs(ctx, id, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true}); err == nil {
			_, _ = stdcopy.StdCopy(&output, &output, logs)
			_ = logs.Close()
		}
		return output.explain(fmt.Errorf("installing the packages ended with status %d", exit.StatusCode))
	}
}
