package engine

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// Create makes a container for one command. Its remove works even after ctx has ended.
func (e *Engine) Create(ctx context.Context, config *container.Config, host *container.HostConfig) (id string, remove func(), err error) {
	// Giving up halfway would leave a container whose id nobody knows.
	lasting := func() (context.Context, context.CancelFunc) {
		return context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	}
	creating, cancel := lasting()
	defer cancel()
	created, err := e.Client.ContainerCreate(creating, client.ContainerCreateOptions{Config: config, HostConfig: host})
	if err != nil {
		return "", nil, err
	}
	return created.ID, func() {
		removing, cancel := lasting()
		defer cancel()
		_, _ = e.Client.ContainerRemove(removing, created.ID, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	}, nil
}

// ExitError is the failure of a container's command, as opposed to the engine's.
type ExitError struct {
	Status int64
	// Output is its last lines.
	Output string
}

func (e ExitError) Error() string {
	message := strings.TrimSpace(fmt.Sprintf("exit status %d\n%s", e.Status, e.Output))
	return strings.ReplaceAll(message, "\n", "\n  ")
}

// Run starts a container and waits for its end.
func (e *Engine) Run(ctx context.Context, id string) error {
	if _, err := e.Client.ContainerStart(ctx, id, client.ContainerStartOptions{}); err != nil {
		return err
	}
	wait := e.Client.ContainerWait(ctx, id, client.ContainerWaitOptions{})
	select {
	case err := <-wait.Error:
		return err
	case exit := <-wait.Result:
		if exit.StatusCode == 0 {
			return nil
		}
		var output bytes.Buffer
		if logs, err := e.Client.ContainerLogs(ctx, id, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Tail: "15"}); err == nil {
			_, _ = stdcopy.StdCopy(&output, &output, logs)
			_ = logs.Close()
		}
		return ExitError{exit.StatusCode, output.String()}
	}
}
