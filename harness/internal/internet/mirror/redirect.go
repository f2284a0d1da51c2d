package mirror

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Every redirect is recorded and replayed as a redirect, so that the lab's proxy sees each host that a real
// proxy would. A Location that may hold a signature is not stored. Clients get a masked URL on the same server
// instead, and while recording the mirror remembers which real URL that stands for.

const (
	maxRedirects = 10
	// opaqueSegment is the length from which a new part of a path may be a signature.
	opaqueSegment = 32
	// hopParameter is the whole query of a masked URL. Its value identifies the request that was redirected.
	hopParameter = "proxygate-hop"
)

// A hop is one request in a chain of redirects, as the real server must get it.
type hop struct {
	url *url.URL
	// first is the last URL of the chain that was not masked, and redirects is how many have been followed since.
	first     *url.URL
	redirects int
}

func isMasked(u *url.URL) bool { return u.Query().Has(hopParameter) }

// hopFor returns what to fetch for a client's request, or ErrMiss for a masked URL that this recording did not hand out.
func (u *upstream) hopFor(req *http.Request, k key) (hop, error) {
	if !isMasked(req.URL) {
		return hop{url: req.URL, first: req.URL}, nil
	}
	if h, ok := u.hops.Load(k.id); ok {
		return h.(hop), nil
	}
	return hop{}, ErrMiss
}

// storeRedirect stores e, the redirect that h was answered with, and answers the client with it.
// isNew says that the folder had no entry for it.
func (m *Mirror) storeRedirect(req *http.Request, k key, e entry, h hop, got *http.Response, isNew bool) (*http.Response, error) {
	location := got.Header.Get("Location")
	next, err := h.url.Parse(location)
	if err != nil {
		return nil, fmt.Errorf("%s redirects to something that is not a URL", h.url.Host)
	}
	nextKey, err := keyOf(next, req.Header)
	if err != nil {
		return nil, fmt.Errorf("%s redirects to a URL that is neither http nor https", h.url.Host)
	}
	m.upstream.cookies.SetCookies(h.url, got.Cookies())
	// A server may set a cookie and send the client back to where it came from, which on replay would never end.
	stored, _ := m.store.find(nextKey, req.Method)
	turnsBack := len(got.Cookies()) > 0 && (nextKey.id == k.id || stored.target() != nil)
	// A blob stays in its chain, so that its digest is checked at the end.
	if h.redirects > 0 || turnsBack || digestPath.MatchString(h.url.Path) || !unsigned(h.url, next) {
		if location, err = m.mask(h, next, shortHash(k.id+e.Accept), isNew); err != nil {
			return nil, err
		}
	}
	e.Header, e.Size = http.Header{"Location": {location}}, 0
	if err := m.store.put(k, e, http.NoBody); err != nil {
		return nil, err
	}
	return e.response(req, http.NoBody), nil
}

// mask returns the URL that stands for next, the hop after h, and remembers that it does.
func (m *Mirror) mask(h hop, next *url.URL, id string, isNew bool) (string, error) {
	if h.redirects == maxRedirects {
		return "", fmt.Errorf("more than %d redirects", maxRedirects)
	}
	masked := &url.URL{Scheme: next.Scheme, Host: next.Host, Path: maskPath(h.first, next), RawQuery: hopParameter + "=" + id}
	k, err := keyOf(masked, nil)
	if err != nil {
		return "", err
	}
	m.upstream.hops.Store(k.id, hop{url: next, first: h.first, redirects: h.redirects + 1})
	if isNew {
		// Whatever is stored there is left over from a redirect that the user deleted in order to refresh it.
		err = m.store.remove(k)
	}
	return masked.String(), err
}

func isRedirect(status int, header http.Header) bool {
	return header.Get("Location") != "" && slices.Contains([]int{
		http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
	}, status)
}

// unsigned reports whether a redirect has no room for a signature.
// Clients get such a Location unchanged, because installers read the newest version from where "latest" leads.
func unsigned(from, to *url.URL) bool {
	// git follows a repository that has moved only if the new URL ends as the old one did.
	movedRepository := from.RawQuery == gitRefsQuery && to.RawQuery == gitRefsQuery
	if to.User != nil || to.Fragment != "" || from.RawQuery+to.RawQuery != "" && !movedRepository {
		return false
	}
	// Another server, such as a registry's storage, needs proof that the client was sent there, and may take it from the path.
	if !movedRepository && (from.Hostname() != to.Hostname() || from.Port() != to.Port()) {
		return maskPath(from, to) == to.Path
	}
	return !slices.ContainsFunc(strings.Split(to.Path, "/"), func(segment string) bool {
		return len(segment) >= opaqueSegment && !strings.Contains(from.Path, segment)
	})
}

// readable matches a path segment that a person chose: short lower-case words, a file name or a version.
var readable = regexp.MustCompile(`^[a-z0-9]{1,12}([-_][a-z0-9]{1,12})*$|\.`)

// maskPath keeps the segments of to's path that the client wrote itself, and those that are short and readable.
func maskPath(first, to *url.URL) string {
	segments := strings.Split(to.Path, "/")
	for i, segment := range segments {
		if !strings.Contains(first.Path, segment) && (len(segment) >= opaqueSegment || !readable.MatchString(segment)) {
			segments[i] = placeholder
		}
	}
	return strings.Join(segments, "/")
}

// target returns where a stored response redirects to, or nil.
func (e entry) target() *url.URL {
	from, err := url.Parse(e.URL)
	if err != nil || !isRedirect(e.Status, e.Header) {
		return nil
	}
	to, _ := from.Parse(e.Header.Get("Location"))
	return to
}

// destination follows stored redirects from e to the response at their end. It returns ErrMiss if a hop is not stored.
func (s *store) destination(e entry, accept, method string) (entry, error) {
	for range maxRedirects + 1 {
		to := e.target()
		if to == nil {
			return e, nil
		}
		k, err := keyOf(to, http.Header{"Accept": {accept}})
		if err != nil {
			break
		}
		if e, err = s.find(k, method); err != nil {
			return entry{}, err
		}
	}
	return entry{}, ErrMiss
}

// provisional reports whether a recording should ask the real server again for a stored response.
// A stand-in is of no use to a real server, and a 404 may have meant "not without credentials". A masked redirect
// is only as good as what it leads to, since a missing hop can be fetched only with a fresh signature.
func (s *store) provisional(e entry, k key, method string) bool {
	if to := e.target(); to != nil && isMasked(to) {
		var err error
		if e, err = s.destination(e, k.accept, method); err != nil || errors.Is(s.checkBody(e), errDamaged) {
			return true
		}
	}
	return e.StandIn || e.Status >= http.StatusBadRequest
}

func (s *store) checkBody(e entry) error {
	if e.SHA256 == "" {
		return nil
	}
	body, err := s.openBody(e, true)
	if err != nil {
		return err
	}
	return body.Close()
}
