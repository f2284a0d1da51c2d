package node

import (
	"context"
	"errors"
)

// PullByRuntime does for a stand-in what a pull step does for the lab.
func PullByRuntime(ctx context.Context, image string) error {
	why, err := pull(ctx, image)
	if why != "" {
		return errors.New(why)
	}
	return err
}
