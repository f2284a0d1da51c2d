// Package internet is the fake internet behind the lab's proxy: files, package
// repositories and image registries for any host, over HTTP and HTTPS. It
// serves connections that it is handed, and dials nothing.
package internet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/proxygate/proxygate/fakeproxy/ca"
	"github.com/proxygate/proxygate/harness/internal/internet/mirror"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Config describes an Internet.
type Config struct {
	// Internet is the content. Its paths are absolute; Mirror and Direct are not read.
	Internet scenario.Internet
	// CA issues a certificate for whichever host a client asks for.
	CA *ca.Authority
	// Fallback is asked for what Internet lacks. If it has nothing either, it returns an error
	// that wraps mirror.ErrMiss, or a response with the header mirror.MissHeader. It may be nil.
	Fallback http.RoundTripper
	// Redirected is called with the host:port that a response of Fallback redirects to, before the client gets it. It may be nil.
	Redirected func(endpoint string)
	// ImageFile gives the packages of the nodes' images. If it is nil, there are no repositories at DistributionHost.
	ImageFile ImageFileFunc
	// Git answers for the repositories of Internet.Git. It may be nil if there are none.
	Git GitFunc
	// KeysOf is an earlier Internet whose signing keys to use, since the nodes trust those. It may be nil.
	KeysOf *Internet
	// Miss is called for a request that nothing could answer, before the client gets its 404. It may be nil.
	Miss func(client netip.AddrPort, url string)
	// Failed is called for content that exists but could not be served, such as a damaged mirror. It may be nil.
	Failed func(client netip.AddrPort, url string, err error)
}

// Internet serves a scenario's content. It is safe for concurrent use.
type Internet struct {
	// Variables returns the content's checksums and key fingerprints, as Ansible variables.
	Variables func() (scenario.Vars, error)

	config    Config
	aptKey    *signingKey
	rpmKey    func() (*signingKey, error)
	git       []gitRepository
	sources   []source // in the order in which they are asked
	endpoints map[string]bool

	ctx    context.Context // ends with Close
	cancel context.CancelFunc
	server *http.Server
	queue  *connQueue
}

// source is one kind of content. It returns nil, nil for a request that is not its own.
type source interface {
	find(address, *http.Request) (http.Handler, error)
}

// New checks the content and starts serving. Packages, indexes and images are built when first asked for.
func New(config Config) (*Internet, error) {
	if config.CA == nil {
		return nil, errors.New("the fake internet needs a CA")
	}
	in := &Internet{config: config, rpmKey: sync.OnceValues(newRPMKey), endpoints: map[string]bool{}}
	var keyErr, gitErr error
	if earlier := config.KeysOf; earlier != nil {
		in.aptKey, in.rpmKey, in.config.KeysOf = earlier.aptKey, earlier.rpmKey, nil
	} else if in.aptKey, keyErr = newAptKey(); keyErr != nil {
		return nil, keyErr
	}
	in.git, gitErr = newGitRepositories(config.Internet.Git, in.endpoints)
	exact, patterns, filesErr := newFiles(config.Internet.Files, in.endpoints)
	downloads, downloadsErr := standInFiles(config.Internet.StandIns)
	exactStandIns, standInPatterns, standInsErr := newFiles(downloads, in.endpoints)
	packages := withStandIns(config.Internet.Packages, config.Internet.StandIns)
	if config.ImageFile != nil {
		packages = withDistribution(packages)
	}
	repositories, packagesErr := newRepositories(packages, in.aptKey, in.rpmKey, in.endpoints)
	images, imagesErr := newRegistry(config.Internet.Images, in.endpoints)
	if err := errors.Join(filesErr, downloadsErr, standInsErr, packagesErr, imagesErr, gitErr); err != nil {
		return nil, err
	}
	in.start()
	all := slices.Concat(exact, exactStandIns, standInPatterns, patterns)
	in.Variables = sync.OnceValues(func() (scenario.Vars, error) { return in.variables(all) })
	in.sources = []source{fileSource{slices.Concat(exact, exactStandIns), all, repositories}}
	if config.ImageFile != nil {
		in.sources = append(in.sources, newDistribution(in.ctx, repositories, config.ImageFile))
	}
	in.sources = append(in.sources, repositories, images, standInChecksums{slices.Concat(exactStandIns, standInPatterns), patterns},
		fileSource{slices.Concat(standInPatterns, patterns), all, repositories})
	return in, nil
}

// Endpoints returns every host:port that the scenario gives content for, sorted.
func (in *Internet) Endpoints() []string { return slices.Sorted(maps.Keys(in.endpoints)) }

// AptKey returns the key that signs the apt repositories, as a binary keyring.
func (in *Internet) AptKey() []byte { return slices.Clone(in.aptKey.binary) }

func (in *Internet) serveHTTP(w http.ResponseWriter, r *http.Request) {
	conn := r.Context().Value(connKey{}).(*servedConn)
	at := requested(r, conn.target)
	if in.serveGit(w, r, conn.client, at) {
		return
	}
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		for _, s := range in.sources {
			handler, err := s.find(at, r)
			if err != nil {
				in.fail(w, conn.client, at, err)
				return
			}
			if handler != nil {
				handler.ServeHTTP(w, r)
				return
			}
		}
	} else if handler, _ := in.findFile(at, r); handler != nil {
		// A file stands in for an API as well: a webhook, a licence check.
		_, _ = io.Copy(io.Discard, r.Body)
		handler.ServeHTTP(w, r)
		return
	}
	if in.config.Fallback == nil || !in.relay(w, r, conn.client, at) {
		in.miss(w, conn.client, at)
	}
}

func (in *Internet) findFile(at address, r *http.Request) (http.Handler, error) {
	for _, s := range in.sources {
		if list, ok := s.(fileSource); ok {
			if handler, err := list.find(at, r); handler != nil || err != nil {
				return handler, err
			}
		}
	}
	return nil, nil
}

// relay answers from the Fallback, and reports false if that has nothing.
func (in *Internet) relay(w http.ResponseWriter, r *http.Request, client netip.AddrPort, at address) bool {
	// Not the request's context: that ends when a client half-closes, and such a client still wants its answer.
	ctx, cancel := context.WithCancel(in.ctx)
	defer cancel()
	out := r.Clone(ctx)
	out.RequestURI, out.URL, out.Host, out.Close = "", at.url, at.url.Host, false
	removeHopHeaders(out.Header)
	if r.ContentLength == 0 {
		out.Body = http.NoBody
	}
	resp, err := in.config.Fallback.RoundTrip(out)
	if errors.Is(err, mirror.ErrMiss) {
		return false
	} else if err != nil {
		in.fail(w, client, at, err)
		return true
	}
	defer resp.Body.Close()
	if resp.Header.Values(mirror.MissHeader) != nil {
		return false
	}
	if to, err := parseAddress(resp.Header.Get("Location")); err == nil && in.config.Redirected != nil {
		in.config.Redirected(to.endpoint)
	}
	w.Header()["Content-Type"] = nil // Keep net/http from guessing a type that the origin did not give.
	maps.Copy(w.Header(), resp.Header)
	removeHopHeaders(w.Header())
	if resp.ContentLength > 0 {
		w.Header().Set("Content-Length", strconv.FormatInt(resp.ContentLength, 10))
	}
	w.WriteHeader(resp.StatusCode)
	body := &failureReader{Reader: resp.Body}
	if _, err := io.Copy(w, body); err != nil {
		if body.err != nil && in.config.Failed != nil {
			in.config.Failed(client, at.url.String(), body.err)
		}
		panic(http.ErrAbortHandler) // Otherwise a chunked body would look complete.
	}
	return true
}

// failureReader remembers a read error, so that a broken body can be told from a client that has left.
type failureReader struct {
	io.Reader
	err error
}

func (f *failureReader) Read(p []byte) (int, error) {
	n, err := f.Reader.Read(p)
	if err != io.EOF {
		f.err = err
	}
	return n, err
}

func removeHopHeaders(header http.Header) {
	for _, name := range []string{"Connection", "Keep-Alive", "Proxy-Authorization", "Proxy-Connection", "Te", "Transfer-Encoding", "Upgrade"} {
		header.Del(name)
	}
}

func (in *Internet) miss(w http.ResponseWriter, client netip.AddrPort, at address) {
	if in.config.Miss != nil {
		in.config.Miss(client, at.url.String())
	}
	advice := "add it to the scenario's internet section"
	if in.config.Fallback != nil {
		advice += ", or to the mirror by running with --record"
	}
	message := fmt.Sprintf("proxygate: the fake internet has no %s: %s", at.url, advice)
	if strings.HasPrefix(at.path, "/v2/") {
		registryError(w, at, message)
		return
	}
	http.Error(w, message, http.StatusNotFound)
}

func (in *Internet) fail(w http.ResponseWriter, client netip.AddrPort, at address, err error) {
	if in.config.Failed != nil {
		in.config.Failed(client, at.url.String(), err)
	}
	http.Error(w, "proxygate: "+err.Error(), http.StatusBadGateway)
}
