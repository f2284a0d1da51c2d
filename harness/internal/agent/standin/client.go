package standin

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
	"github.com/proxygate/proxygate/harness/scenario"
)

// patience is how long a stand-in waits for a connection, and then for a response to begin.
const patience = 30 * time.Second

// client makes requests on the route that a real client's model chooses.
type client struct {
	model noproxy.Client
	env   environment
}

func newClient(model string, env environment) client { return client{noproxy.Client(model), env} }

// proxyFor is asked again for each redirect.
func (c client) proxyFor(request *http.Request) (*url.URL, error) {
	switch decision := noproxy.Route(c.model, c.env, request.URL.String()); decision.Route {
	case noproxy.Direct:
		return nil, nil
	case noproxy.Proxied:
		return noproxy.ParseProxyURL(c.model, c.env[decision.Variable])
	default:
		return nil, errors.New(decision.Why)
	}
}

func (c client) hasCredentials() bool { return strings.Contains(c.env.proxyVariables().String(), "@") }

// transport keeps no connection open, since a service's tunnel would outlast the step and look like use of an old proxy.
func (c client) transport(verify bool) *http.Transport {
	return &http.Transport{
		Proxy: c.proxyFor, DisableKeepAlives: true, DisableCompression: true,
		DialContext: (&net.Dialer{Timeout: patience}).DialContext, TLSHandshakeTimeout: patience, ResponseHeaderTimeout: patience,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: !verify},
	}
}

// requestAll makes all of an answer's requests, even after one has failed: each one's route is evidence.
func (p program) requestAll(ctx context.Context, a scenario.Answer, c client) error {
	var errs []error
	for _, address := range a.Fetch {
		_, err := get(ctx, c.transport(true), address)
		errs = append(errs, err)
	}
	for _, file := range slices.Sorted(maps.Keys(a.Download)) {
		body, err := get(ctx, c.transport(true), a.Download[file])
		if err == nil {
			err = writeFile(file, body, 0o755)
		}
		errs = append(errs, err)
	}
	for _, image := range a.Pull {
		errs = append(errs, c.pull(ctx, image))
	}
	for _, image := range a.RuntimePull {
		errs = append(errs, p.pullByRuntime(ctx, image))
	}
	for _, address := range a.Contact {
		_, _ = get(ctx, c.transport(false), address)
	}
	return errors.Join(errs...)
}

func get(ctx context.Context, transport http.RoundTripper, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return nil, fmt.Errorf("%s: %s", request.URL.Redacted(), response.Status)
	}
	return io.ReadAll(response.Body)
}

// plainOnPort80 speaks HTTP to a registry on port 80, as a runtime does once it is told that the registry is insecure.
type plainOnPort80 struct{ http.RoundTripper }

func (t plainOnPort80) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Port() == "80" {
		request = request.Clone(request.Context())
		request.URL.Scheme = "http"
	}
	return t.RoundTripper.RoundTrip(request)
}

// pull reads an image's manifest and layers, and keeps nothing.
func (c client) pull(ctx context.Context, image string) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("pull %s: %w", image, err)
		}
	}()
	ref, err := name.ParseReference(image)
	if err == nil && ref.Context().RegistryStr() == name.DefaultRegistry {
		// Runtimes reach Docker Hub by another name than this library does, and an allow list tells them apart.
		ref, err = name.ParseReference(strings.Replace(ref.Name(), name.DefaultRegistry, "registry-1.docker.io", 1))
	}
	if err != nil {
		return err
	}
	found, err := remote.Image(ref, remote.WithContext(ctx), remote.WithTransport(plainOnPort80{c.transport(true)}), remote.WithRetryBackoff(remote.Backoff{Steps: 1}))
	if err != nil {
		return err
	}
	layers, err := found.Layers()
	if err != nil {
		return err
	}
	for _, layer := range layers {
		content, err := layer.Compressed()
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, content)
		if err := errors.Join(err, content.Close()); err != nil {
			return err
		}
	}
	return nil
}
