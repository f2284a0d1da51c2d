// Package mirror records HTTP responses into a folder once and replays them
// in later runs. docs/internet.md describes the folder's format.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"
)

// ErrMiss is wrapped by the error for a request that the mirror cannot answer.
var ErrMiss = errors.New("not in the mirror")

// MissHeader marks a response that stands for ErrMiss, where that error has to be sent over a connection.
const MissHeader = "Proxygate-Mirror-Miss"

// Options says how to open a Mirror.
type Options struct {
	// Record lets the mirror fetch what it lacks, through the proxy that this
	// process's environment names. Without it the mirror opens no connection.
	Record bool
}

// Mirror is an http.RoundTripper over a folder. It is safe for concurrent use,
// and several processes may record into one folder.
type Mirror struct {
	store    *store
	upstream *upstream // nil on replay

	// Downloads outlive the request that began them, so that a client that
	// reads a little and leaves finds its answer on replay.
	ctx       context.Context
	cancel    context.CancelFunc
	running   sync.WaitGroup
	mu        sync.Mutex
	downloads map[key]*download
	// unsure has the hosts for which a response without entry.OwnAnswer has been served.
	unsure map[string]bool
}

// Open opens the mirror in dir. With Record it creates one if there is none.
func Open(dir string, options Options) (*Mirror, error) {
	s, err := openStore(dir, options.Record)
	if err != nil {
		return nil, fmt.Errorf("mirror %s: %w", dir, err)
	}
	m := &Mirror{store: s, downloads: map[key]*download{}, unsure: map[string]bool{}}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	if options.Record {
		m.upstream = newUpstream()
	}
	return m, nil
}

// Close abandons unfinished downloads and removes what they had written.
func (m *Mirror) Close() error {
	m.mu.Lock()
	m.cancel()
	m.mu.Unlock()
	m.running.Wait()
	if m.upstream != nil {
		m.upstream.transport.CloseIdleConnections()
	}
	return nil
}

// Hosts returns every host that has a recorded response, as host:port, sorted.
func (m *Mirror) Hosts() []string { return m.store.hosts() }

// MayHideRedirects returns the hosts, sorted, for which the mirror has so far served a response that the first
// release recorded. Such a response may really have come from another host, which the lab then never saw.
func (m *Mirror) MayHideRedirects() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.unsure))
}

// Put stores a 200 response for rawURL, in place of any that was there. It keeps the headers that a recording would.
func (m *Mirror) Put(rawURL string, header http.Header, body io.Reader) error {
	u, err := url.Parse(rawURL)
	if err != nil {
		return fmt.Errorf("mirror: %w", errors.Unwrap(err)) // The wrapper quotes the URL, password and all.
	}
	k, err := keyOf(u, nil)
	if err != nil {
		return err
	}
	e := entry{URL: k.shown, Status: http.StatusOK, Header: keptHeaders(header), OwnAnswer: true}
	if err := m.store.put(k, e, body); err != nil {
		return fmt.Errorf("mirror %s: storing %s: %w", m.store.dir, k.shown, err)
	}
	return nil
}

// RoundTrip answers a GET, a HEAD or a git fetch from the folder, recording it first if it is missing and Record is set.
func (m *Mirror) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		defer req.Body.Close()
	}
	k, err := keyOf(req.URL, req.Header)
	if err != nil {
		return nil, err
	}
	if isGitFetch(req) {
		if req, k, err = identifyGitFetch(req, k); err != nil {
			return nil, err
		}
	} else if req.Method != http.MethodGet && req.Method != http.MethodHead {
		if m.upstream != nil && m.upstream.isRealm(req.URL) {
			// Registry clients try OAuth's POST first, and fall back on a GET when it is refused.
			return response(req, http.StatusMethodNotAllowed, http.Header{}, 0, http.NoBody), nil
		}
		return nil, fmt.Errorf("%s %s is %w, which holds only GET and HEAD requests and git fetches", req.Method, k.shown, ErrMiss)
	}
	var resp *http.Response
	if m.upstream == nil {
		resp, err = m.replay(req, k)
	} else {
		resp, err = m.record(req, k)
	}
	switch {
	case errors.Is(err, ErrMiss):
		return nil, fmt.Errorf("%s is %w %s: run once with --record to add it", k.shown, ErrMiss, m.store.dir)
	case err != nil:
		return nil, fmt.Errorf("mirror %s: %s: %w", m.store.dir, k.shown, err)
	}
	return resp, nil
}
