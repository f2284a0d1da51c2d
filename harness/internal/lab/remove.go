package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// Every container and volume of a lab carries these. Nothing without labLabel is ever touched.
const (
	labLabel      = "proxygate.lab"
	memberLabel   = "proxygate.member"
	scenarioLabel = "proxygate.scenario"
	keepLabel     = "proxygate.keep"
)

// startingFor is how long a lab whose gateway has not started yet is taken to be alive.
const startingFor = 2 * engineTimeout

// Remove removes a lab's containers and volumes.
func Remove(ctx context.Context, e *engine.Engine, id string) error {
	ctx, cancel := uninterruptible(ctx)
	defer cancel()
	own := client.Filters{}.Add("label", labLabel+"="+id)
	// Another run's sweep may be removing the same lab, so go on until nothing is listed.
	for attempt := 0; ; attempt++ {
		left, err := removeOnce(ctx, e, own)
		if err == nil && !left {
			return nil
		}
		if err != nil && (attempt >= 3 || ctx.Err() != nil) {
			return fmt.Errorf("lab %s could not be removed, and the next run will try again: %w", id, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// removeOnce reports whether something is left that the engine is busy with.
func removeOnce(ctx context.Context, e *engine.Engine, own client.Filters) (left bool, err error) {
	containers, err := e.Client.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: own})
	if err != nil {
		return false, err
	}
	errs := make([]error, len(containers.Items))
	var all sync.WaitGroup
	for i, c := range containers.Items {
		all.Go(func() {
			_, errs[i] = e.Client.ContainerRemove(ctx, c.ID, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
		})
	}
	all.Wait()
	volumes, err := e.Client.VolumeList(ctx, client.VolumeListOptions{Filters: own})
	errs = append(errs, err)
	for _, volume := range volumes.Items {
		_, err := e.Client.VolumeRemove(ctx, volume.Name, client.VolumeRemoveOptions{})
		errs = append(errs, err)
	}
	left = slices.ContainsFunc(errs, errdefs.IsConflict)
	return left, errors.Join(slices.DeleteFunc(errs, func(err error) bool { return errdefs.IsConflict(err) || errdefs.IsNotFound(err) })...)
}

// sweep removes what killed runs have left. A gateway ends with the process
// that started it, on whichever machine that ran, so a lab without one has no owner.
func sweep(ctx context.Context, e *engine.Engine) {
	ctx, cancel := uninterruptible(ctx)
	defer cancel()
	ours := client.Filters{}.Add("label", keepLabel+"=false").Add("label", labLabel)
	volumes, volumesErr := e.Client.VolumeList(ctx, client.VolumeListOptions{Filters: ours})
	containers, containersErr := e.Client.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: ours})
	if volumesErr != nil || containersErr != nil {
		return
	}
	abandoned := map[string]bool{}
	for _, volume := range volumes.Items {
		// A new lab's volume exists a moment before its gateway does.
		if made, err := time.Parse(time.RFC3339, volume.CreatedAt); err == nil && time.Since(made) > startingFor {
			abandoned[volume.Labels[labLabel]] = true
		}
	}
	for _, c := range containers.Items {
		abandoned[c.Labels[labLabel]] = true
	}
	for _, c := range containers.Items {
		if c.Labels[memberLabel] == wire.Gateway && alive(c) {
			delete(abandoned, c.Labels[labLabel])
		}
	}
	for id := range abandoned {
		_ = Remove(ctx, e, id) // the next run tries again
	}
}

func alive(gateway container.Summary) bool {
	switch gateway.State {
	case container.StateExited, container.StateDead, container.StateRemoving:
		return false
	case container.StateRunning, container.StatePaused:
		return true
	default:
		return time.Since(time.Unix(gateway.Created, 0)) < startingFor
	}
}
