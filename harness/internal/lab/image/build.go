package image

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

// workDir holds an install script and its inputs inside the image. The script removes it.
const workDir = "proxygate-build"

const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

func (l layer) command() []string {
	return append([]string{"/bin/sh", "/" + workDir + "/install.sh"}, l.packages...)
}

// settings are the Dockerfile lines that follow the layer's script.
func (l layer) settings() []string {
	path := systemPath
	if l.installer == pip {
		path = "/opt/venv/bin:" + path
	}
	return []string{"ENV PATH=" + path, `CMD ["/bin/bash"]`}
}

func (b builder) pull(ctx context.Context, ref string) error {
	var options client.ImagePullOptions
	// Without a login, the pull is anonymous.
	if _, login, err := testcontainers.DockerImageAuth(ctx, ref); err == nil {
		if options.RegistryAuth, err = authconfig.Encode(login); err != nil {
			return err
		}
	}
	progress, err := b.engine.Client.ImagePull(ctx, ref, options)
	if err != nil {
		return err
	}
	return drain(progress)
}

// build has the engine add a layer, with the engine's own network.
func (b builder) build(ctx context.Context, parent Image, l layer) error {
	command, err := json.Marshal(l.command())
	if err != nil {
		return err
	}
	dockerfile := fmt.Sprintf("FROM %s\nCOPY %s /%[2]s\nRUN %s\n%s\n", parent.Ref, workDir, command, strings.Join(l.settings(), "\n"))

	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	if err := errors.Join(
		addFile(archive, "Dockerfile", []byte(dockerfile)),
		addFile(archive, workDir+"/install.sh", l.script()),
		addFile(archive, workDir+"/requirements.txt", l.requirements),
		archive.Close(),
	); err != nil {
		return err
	}
	progress, err := b.engine.Client.ImageBuild(ctx, &files, client.ImageBuildOptions{
		Tags: []string{l.ref}, Remove: true, ForceRemove: true, BuildArgs: proxyArgs(os.Getenv),
	})
	if err != nil {
		return err
	}
	err = drain(progress.Body)
	if err != nil && l.installer == pip && strings.Contains(err.Error(), "Retrying (Retry(") {
		return fmt.Errorf("the engine reaches no pip index: build on an engine with a network, or name a controller image that has the requirements: %w", err)
	}
	return err
}

// proxyArgs let a build work behind the user's real proxy. Engines predefine these arguments, and
// keep them out of the image's environment and history.
func proxyArgs(getenv func(string) string) map[string]*string {
	args := map[string]*string{}
	for _, name := range []string{"http_proxy", "https_proxy", "no_proxy"} {
		upper := strings.ToUpper(name)
		// apt reads only the lower-case names.
		for _, value := range []string{getenv(upper), getenv(name)} {
			if value != "" {
				args[name], args[upper] = &value, &value
			}
		}
	}
	return args
}

// drain reads the engine's progress to its end. A failure comes as a message in it, not as a status.
func drain(progress io.ReadCloser) error {
	defer progress.Close()
	var output tail
	decoder := json.NewDecoder(progress)
	for {
		var message jsonstream.Message
		switch err := decoder.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case message.Error != nil:
			return output.explain(message.Error)
		}
		_, _ = io.WriteString(&output, message.Stream)
	}
}

func addFile(archive *tar.Writer, name string, data []byte) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data))}); err != nil {
		return err
	}
	_, err := archive.Write(data)
	return err
}
