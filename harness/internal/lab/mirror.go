package lab

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/internet/mirror"
	"github.com/proxygate/proxygate/harness/internal/project/ansible"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

// openMirror gives nil for a scenario that has none.
func openMirror(sc *scenario.Scenario, record bool) (*mirror.Mirror, error) {
	switch dir := sc.Internet.Mirror; {
	case dir != "":
		return mirror.Open(ansible.Resolve(sc.Dir, dir), mirror.Options{Record: record})
	case record:
		return nil, errors.New("there is no mirror to record into: give --mirror DIR, or set internet.mirror")
	}
	return nil, nil
}

// recordMirrorUse adds to what is known, since a resumed lab has opened the mirror anew.
func (l *Lab) recordMirrorUse() {
	if l.mirror == nil {
		return
	}
	l.record.update(func(run *evidence.Run) {
		hosts := l.mirror.MayHideRedirects()
		if run.Mirror != nil {
			hosts = append(hosts, run.Mirror.MayHideRedirects...)
		}
		slices.Sort(hosts)
		run.Mirror = &evidence.MirrorUse{MayHideRedirects: slices.Compact(hosts)}
	})
}

// mirrorHandler answers the gateway's questions to the mirror.
type mirrorHandler struct{ mirror *mirror.Mirror }

func (h mirrorHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	response, err := h.ask(r)
	switch {
	case errors.Is(err, mirror.ErrMiss):
		w.Header().Set(mirror.MissHeader, "true")
		w.WriteHeader(http.StatusNotFound)
	case err != nil:
		w.Header().Set(wire.MirrorError, strings.Join(strings.Fields(err.Error()), " "))
		w.WriteHeader(http.StatusBadGateway)
	default:
		defer response.Body.Close()
		maps.Copy(w.Header(), response.Header)
		w.WriteHeader(response.StatusCode)
		if _, err := io.Copy(w, response.Body); err != nil {
			panic(http.ErrAbortHandler) // a cut body must not look whole
		}
	}
}

func (h mirrorHandler) ask(r *http.Request) (*http.Response, error) {
	if h.mirror == nil {
		return nil, mirror.ErrMiss
	}
	request, err := http.NewRequestWithContext(r.Context(), r.Method, r.Header.Get(wire.MirrorURL), r.Body)
	if err != nil {
		return nil, err
	}
	request.Header = r.Header.Clone()
	request.Header.Del(wire.MirrorURL)
	return h.mirror.RoundTrip(request)
}
