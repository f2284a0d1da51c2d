package lab

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/internal/internet"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// serveGateway answers the gateway's requests until the link is lost. They are for the two things that only the
// host can read: the mirror, and the packages in the nodes' images.
func serveGateway(link *wire.Link, e *engine.Engine, labID string, mirror http.Handler) {
	ctx, cancel := context.WithCancel(context.Background())
	repositories := &internet.ImageRepositories{Export: func(imageID string) (io.ReadCloser, error) { return exportImage(ctx, e, labID, imageID) }}
	if cache, err := os.UserCacheDir(); err == nil {
		repositories.CacheDir = filepath.Join(cache, "proxygate", "package-indexes")
	}
	defer repositories.Close()
	defer cancel()

	mux := http.NewServeMux()
	mux.Handle("/", mirror)
	mux.HandleFunc(wire.ReadImageFile, func(w http.ResponseWriter, r *http.Request) {
		wanted, ok := wire.Decode[wire.ImageFile](w, r)
		if !ok {
			return
		}
		node, err := e.Client.ContainerInspect(ctx, containerName(labID, wanted.Member), client.ContainerInspectOptions{})
		if err != nil {
			wire.Fail(w, err)
			return
		}
		file, err := repositories.Open(node.Container.Image, wanted.Name)
		if err != nil {
			wire.Fail(w, err)
			return
		}
		if _, err := io.Copy(w, file); err != nil {
			panic(http.ErrAbortHandler) // A body that was cut short must not look complete.
		}
	})
	link.Serve(wire.Host, mux, nil)
}

// exportImage streams an image's file system, through a container that is never started.
// The container has the lab's labels, so that it is removed with the lab whatever happens.
func exportImage(ctx context.Context, e *engine.Engine, labID, imageID string) (io.ReadCloser, error) {
	gateway, err := e.Client.ContainerInspect(ctx, containerName(labID, wire.Gateway), client.ContainerInspectOptions{})
	if err != nil {
		return nil, err
	}
	labels := gateway.Container.Config.Labels
	delete(labels, memberLabel)
	id, remove, err := e.Create(ctx, &container.Config{Image: imageID, Cmd: []string{"true"}, Labels: labels}, &container.HostConfig{NetworkMode: "none"})
	if err != nil {
		return nil, fmt.Errorf("create a container to read the image from: %w", err)
	}
	archive, err := e.Client.ContainerExport(ctx, id, client.ContainerExportOptions{})
	if err != nil {
		remove()
		return nil, fmt.Errorf("export the image: %w", err)
	}
	return exportedImage{archive, remove}, nil
}

type exportedImage struct {
	io.ReadCloser
	removeContainer func()
}

func (i exportedImage) Close() error {
	defer i.removeContainer()
	return i.ReadCloser.Close()
}
