package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// installFromHost adds a layer on an engine with no network: the host's apt downloads what the
// parent lacks, and a container installs it.
func (b builder) installFromHost(ctx context.Context, parent Image, l layer) error {
	id, remove, err := b.engine.Create(ctx,
		// Install scripts write the host name into keys and certificates.
		&container.Config{Image: parent.ID, Cmd: l.command(), Hostname: "localhost"},
		&container.HostConfig{NetworkMode: "none"})
	if err != nil {
		return err
	}
	defer remove()

	dir, err := os.MkdirTemp("", "proxygate-apt-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	debs, err := b.download(ctx, id, dir, l.packages)
	if err != nil {
		return err
	}
	if err := b.upload(ctx, id, l.script(), debs); err != nil {
		return err
	}
	if err := b.engine.Run(ctx, id); err != nil {
		return fmt.Errorf("install the packages: %w", err)
	}
	_, err = b.engine.Client.ContainerCommit(ctx, id, client.ContainerCommitOptions{Reference: l.ref, Changes: l.settings()})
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
