package image

import (
	"context"
	"fmt"
	"path"

	"github.com/distribution/reference"
	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/api/types/registry"
	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/fixtures/engine"
)

// baseRef is the recipe's base, on the user's mirror of Docker Hub if they have one.
// It has the name that testcontainers would give it there.
func (r recipe) baseRef(e *engine.Engine) string {
	named, err := reference.ParseNormalizedNamed(r.Base)
	if err != nil || e.HubPrefix == "" {
		return r.Base
	}
	return path.Join(e.HubPrefix, reference.FamiliarString(named))
}

func (b builder) pull(ctx context.Context, ref string) error {
	// A public image needs no login, so a broken credential helper matters only if the pull fails.
	auth, loginErr := login(ref)
	progress, err := b.engine.Client.ImagePull(ctx, ref, client.ImagePullOptions{RegistryAuth: auth})
	if err == nil {
		err = engine.Await(progress)
	}
	if err != nil && loginErr != nil {
		return fmt.Errorf("%w (the pull was anonymous, because your Docker login could not be read: %w)", err, loginErr)
	}
	return err
}

// login returns the user's credentials for the image's registry. It asks no other registry's credential helper.
func login(ref string) (string, error) {
	named, err := reference.ParseNormalizedNamed(ref)
	if err != nil {
		return "", err
	}
	config, err := engine.ClientConfig()
	if err != nil {
		return "", err
	}
	auth, err := config.GetAuthConfig(reference.Domain(named))
	if err != nil {
		return "", err
	}
	return authconfig.Encode(registry.AuthConfig(auth))
}
