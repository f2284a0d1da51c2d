package mirror

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// record answers from the folder if it can, and else fetches. Requests for one thing share one download.
func (m *Mirror) record(req *http.Request, k key) (*http.Response, error) {
	for {
		d, leader, err := m.claim(k)
		if err != nil {
			return nil, err
		}
		if leader {
			return m.lead(req, k, d)
		}
		if err := await(req.Context(), d.decided); err != nil {
			return nil, err
		}
		if d.started {
			return m.follow(req, d)
		}
		// The leader started no download: its response was not stored, or came from the folder. So ask again.
	}
}

func (m *Mirror) claim(k key) (d *download, leader bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() != nil {
		return nil, false, errors.New("the mirror is closed")
	}
	if d, ok := m.downloads[k]; ok {
		return d, false, nil
	}
	d = newDownload()
	m.downloads[k] = d
	m.running.Add(1)
	return d, true, nil
}

func (m *Mirror) release(k key) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.downloads, k)
}

func (m *Mirror) lead(req *http.Request, k key, d *download) (*http.Response, error) {
	resp, err := m.begin(req, k, d)
	if !d.started {
		m.release(k)
		m.running.Done()
	}
	close(d.decided)
	if d.started {
		return m.follow(req, d)
	}
	return resp, err
}

// begin either starts d or answers the request itself.
func (m *Mirror) begin(req *http.Request, k key, d *download) (*http.Response, error) {
	old, err := m.store.find(k, req.Method)
	provisional := err == nil && m.store.provisional(old, k, req.Method)
	if err == nil && !provisional {
		var resp *http.Response
		if resp, err = m.serve(req, old); err == nil {
			return resp, nil
		}
	}
	if err != nil && !errors.Is(err, ErrMiss) && !errors.Is(err, errDamaged) {
		return nil, err
	}

	var got *http.Response
	h, err := m.upstream.hopFor(req, k)
	if err == nil {
		got, err = m.upstream.get(m.ctx, req, h)
	}
	if err != nil {
		if provisional {
			return m.serve(req, old)
		}
		return nil, err
	}
	e := entry{URL: k.shown, Status: got.StatusCode, Header: keptHeaders(got.Header), Size: got.ContentLength, OwnAnswer: true}
	if variesByAccept(req, got) {
		e.Accept = k.accept
	}
	standIn, err := m.upstream.standIn(h, got)
	switch {
	case err != nil:
		got.Body.Close()
		return nil, err
	case standIn != "":
		e = entry{URL: k.shown, Status: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, StandIn: true, OwnAnswer: true}
		if isPing(req.URL) {
			e.Header.Set("Docker-Distribution-Api-Version", "registry/2.0")
		}
		if err := m.store.put(k, e, strings.NewReader(standIn)); err != nil {
			got.Body.Close()
			return nil, err
		}
		return passOn(req, got), nil
	case !storable(got):
		return passOn(req, got), nil
	case isRedirect(got.StatusCode, got.Header):
		// The body of a redirect quotes its Location.
		got.Body.Close()
		return m.storeRedirect(req, k, e, h, got, !provisional)
	case req.Method == http.MethodHead && got.ContentLength > largeBody:
		got.Body.Close()
		return e.response(req, http.NoBody), m.store.putEntry(k, e)
	}
	if got.StatusCode >= http.StatusBadRequest && req.URL.RawQuery != "" {
		// Error pages often quote the URL, including its signature.
		got.Body.Close()
		got.Body, e.Size = http.NoBody, 0
	}
	if err := d.start(m.store, e); err != nil {
		got.Body.Close()
		return nil, err
	}
	digest := ""
	if match := digestPath.FindStringSubmatch(h.first.Path); match != nil && e.Status == http.StatusOK {
		digest = match[1]
	}
	go func() {
		defer m.running.Done()
		defer got.Body.Close()
		final, err := d.run(m.store, k, got.Body, digest)
		m.release(k) // First, so that a client that sees the download fail starts a new one.
		d.finish(final, err)
	}()
	return nil, nil
}

// follow answers from a running download. No answer is complete before the
// download is in the folder, so what worked while recording works on replay.
func (m *Mirror) follow(req *http.Request, d *download) (*http.Response, error) {
	if req.Method == http.MethodGet && !selective(req) && d.head.Size != 0 {
		if body, ok := d.tail(req.Context()); ok {
			return d.head.response(req, body), nil
		}
	}
	if err := await(req.Context(), d.done); err != nil {
		return nil, err
	}
	if d.err != nil {
		return nil, d.err
	}
	return m.serve(req, d.final)
}

// passOn hands a response to the client without storing it.
func passOn(req *http.Request, got *http.Response) *http.Response {
	header := keptHeaders(got.Header)
	for _, name := range []string{"Www-Authenticate", "Retry-After"} {
		if values := got.Header[name]; values != nil {
			header[name] = values
		}
	}
	if req.Method == http.MethodHead {
		got.Body.Close()
		got.Body = http.NoBody
	}
	return response(req, got.StatusCode, header, got.ContentLength, got.Body)
}

// storable reports whether a response depends only on the URL, and not on the time or on who asked.
func storable(got *http.Response) bool {
	return isRedirect(got.StatusCode, got.Header) || slices.Contains([]int{
		http.StatusOK, http.StatusNonAuthoritativeInfo, http.StatusNoContent, http.StatusNotFound, http.StatusGone,
	}, got.StatusCode)
}

var (
	digestPath = regexp.MustCompile(`^/v2/.+/blobs/sha256:([0-9a-f]{64})$`)
	// Registries choose a tag's manifest by Accept, and seldom say so in Vary.
	tagPath = regexp.MustCompile(`^/v2/.+/manifests/[^:/]+$`)
)

func variesByAccept(req *http.Request, got *http.Response) bool {
	for name := range strings.SplitSeq(strings.Join(got.Header.Values("Vary"), ","), ",") {
		if strings.EqualFold(strings.TrimSpace(name), "Accept") {
			return true
		}
	}
	return tagPath.MatchString(req.URL.Path)
}
