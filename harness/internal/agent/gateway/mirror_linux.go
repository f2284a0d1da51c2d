package gateway

import (
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/proxygate/proxygate/harness/internal/wire"
)

// hostMirror asks the host for what the fake internet lacks. The mirror stays
// on the host, so nothing large is copied and only the host ever records.
type hostMirror struct{ g *gateway }

func (m hostMirror) RoundTrip(request *http.Request) (*http.Response, error) {
	host, err := m.g.newestHost()
	if err != nil {
		return nil, err
	}
	onward := request.Clone(request.Context())
	onward.Header.Set(wire.MirrorURL, request.URL.String())
	onward.URL, onward.Host, onward.RequestURI = &url.URL{Scheme: "http", Host: wire.Host, Path: "/"}, "", ""
	response, err := host.Transport().RoundTrip(onward)
	if err == nil && response.Header.Get(wire.MirrorError) != "" {
		return nil, errors.Join(errors.New(response.Header.Get(wire.MirrorError)), response.Body.Close())
	}
	return response, err
}

// newestHost returns the link to the proxygate command that attached last and is still running.
func (g *gateway) newestHost() (*wire.Link, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hosts = slices.DeleteFunc(g.hosts, (*wire.Link).Lost); len(g.hosts) == 0 {
		return nil, errors.New("this content comes from the host, and no proxygate command is attached to the lab")
	}
	return g.hosts[len(g.hosts)-1], nil
}
