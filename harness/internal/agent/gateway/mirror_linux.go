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
	m.g.mu.Lock()
	m.g.hosts = slices.DeleteFunc(m.g.hosts, (*wire.Link).Lost)
	hosts := slices.Clone(m.g.hosts)
	m.g.mu.Unlock()
	if len(hosts) == 0 {
		return nil, errors.New("the mirror is on the host, and no proxygate command is attached to this lab")
	}
	onward := request.Clone(request.Context())
	onward.Header.Set(wire.MirrorURL, request.URL.String())
	onward.URL, onward.Host, onward.RequestURI = &url.URL{Scheme: "http", Host: wire.Host, Path: "/"}, "", ""
	response, err := hosts[len(hosts)-1].Transport().RoundTrip(onward)
	if err == nil && response.Header.Get(wire.MirrorError) != "" {
		return nil, errors.Join(errors.New(response.Header.Get(wire.MirrorError)), response.Body.Close())
	}
	return response, err
}
