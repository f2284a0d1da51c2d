package internet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/scenario"
)

// dockerHub is where runtimes go for names under docker.io, and for names with no host.
const dockerHub = "registry-1.docker.io"

// registry is the pull half of the OCI distribution specification. Exact names come before patterns.
type registry []*listing

// listing is one of a scenario's images.
type listing struct {
	reference
	image func() (*image, error)
}

// reference is an image's name. Its repository and tag may be patterns.
type reference struct {
	endpoint, repository, tag string
}

func parseReference(name string) (reference, error) {
	if strings.Contains(name, "@") {
		return reference{}, errors.New("only the original image has that digest: give a tag, or record the image in a mirror")
	}
	host, rest, ok := strings.Cut(name, "/")
	if !ok || !strings.ContainsAny(host, ".:") && host != "localhost" {
		host, rest = dockerHub, name
	}
	if host == "docker.io" || host == "index.docker.io" {
		host = dockerHub
	}
	repository, tag, tagged := strings.Cut(rest, ":")
	if repository == "" || tagged && tag == "" || strings.ContainsAny(name, " \t\n") || strings.Contains(host, "*") {
		return reference{}, errors.New("not an image name such as registry.example.test/pause:3.9")
	}
	if !tagged {
		tag = "latest"
		if strings.HasSuffix(repository, "*") {
			tag = "*"
		}
	}
	if host == dockerHub && !strings.Contains(repository, "/") && !strings.HasPrefix(repository, "*") {
		repository = "library/" + repository
	}
	u := url.URL{Host: host}
	return reference{net.JoinHostPort(canonicalHost(u.Hostname()), cmp.Or(u.Port(), "443")), repository, tag}, nil
}

func newRegistry(list []scenario.Image, endpoints map[string]bool) (_ registry, err error) {
	var exact, patterns registry
	for _, entry := range list {
		l, problem := newListing(entry)
		if problem != nil {
			err = errors.Join(err, fmt.Errorf("internet.images: %s: %w", entry.Name, problem))
			continue
		}
		endpoints[l.endpoint] = true
		if strings.Contains(entry.Name, "*") {
			patterns = append(patterns, l)
		} else {
			exact = append(exact, l)
		}
	}
	return slices.Concat(exact, patterns), err
}

func newListing(entry scenario.Image) (*listing, error) {
	ref, err := parseReference(entry.Name)
	if err != nil {
		return nil, err
	}
	if entry.Path == "" {
		return &listing{ref, sync.OnceValues(func() (*image, error) { return generateImage(entry.Name) })}, nil
	}
	saved, err := openArchive(entry.Path, ref)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", entry.Path, err)
	}
	return &listing{ref, sync.OnceValues(saved.image)}, nil
}

// servedAt reports whether the image is served at an endpoint. That includes plain HTTP, and Docker Hub's other name.
func (l *listing) servedAt(at address) bool {
	host, port, _ := net.SplitHostPort(at.endpoint)
	if host == "index.docker.io" {
		host = dockerHub
	}
	return l.endpoint == net.JoinHostPort(host, port) || port == "80" && l.endpoint == net.JoinHostPort(host, "443")
}

var (
	registryPath = regexp.MustCompile(`^/v2/(.+)/(manifests|blobs|tags|referrers)/([^/]+)$`)
	// attachmentTag is where clients look for an image's signatures and referrers.
	attachmentTag = regexp.MustCompile(`^sha256-[0-9a-f]{64}`)
)

func (all registry) find(at address, _ *http.Request) (http.Handler, error) {
	here := slices.DeleteFunc(slices.Clone(all), func(l *listing) bool { return !l.servedAt(at) })
	if len(here) == 0 {
		return nil, nil
	}
	if at.path == "/v2/" || at.path == "/v2" {
		return registryResponse(fromMemory([]byte("{}")), "application/json", ""), nil
	}
	match := registryPath.FindStringSubmatch(at.path)
	if match == nil {
		return nil, nil
	}
	repository, kind, name := match[1], match[2], match[3]
	here = slices.DeleteFunc(here, func(l *listing) bool { return !glob.Match(l.repository, repository) })
	switch {
	case len(here) == 0:
		return nil, nil
	case kind == "referrers" || kind == "manifests" && attachmentTag.MatchString(name):
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			registryError(w, at, "nothing is attached to this image")
		}), nil
	case kind == "tags":
		return here.tags(repository)
	}
	byDigest := strings.Contains(name, ":")
	for _, l := range here {
		if !byDigest && (kind == "blobs" || !glob.Match(l.tag, name)) {
			continue
		}
		img, err := l.image()
		if err != nil {
			return nil, err
		}
		if kind == "manifests" && (!byDigest || name == img.digest) {
			return registryResponse(fromMemory(img.manifest), string(types.OCIManifestSchema1), img.digest), nil
		}
		if b, ok := img.blobs[name]; ok && kind == "blobs" {
			content, err := b.handler()
			return registryResponse(content, "application/octet-stream", name), err
		}
	}
	return nil, nil
}

func (all registry) tags(repository string) (http.Handler, error) {
	tags := []string{}
	for _, l := range all {
		if !strings.Contains(l.tag, "*") {
			tags = append(tags, l.tag)
		}
	}
	slices.Sort(tags)
	body, err := json.Marshal(struct {
		Name string   `json:"name"`
		Tags []string `json:"tags"`
	}{repository, slices.Compact(tags)})
	return registryResponse(fromMemory(body), "application/json", ""), err
}

func registryResponse(content http.Handler, mediaType, digest string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Docker-Distribution-Api-Version", "registry/2.0")
		w.Header().Set("Content-Type", mediaType)
		if digest != "" {
			w.Header().Set("Docker-Content-Digest", digest)
		}
		content.ServeHTTP(w, r)
	})
}

// registryError is a 404 in the form whose message runtimes show.
func registryError(w http.ResponseWriter, at address, message string) {
	type problem struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	code := "MANIFEST_UNKNOWN"
	if strings.Contains(at.path, "/blobs/") {
		code = "BLOB_UNKNOWN"
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusNotFound)
	_ = json.NewEncoder(w).Encode(map[string][]problem{"errors": {{code, message}}}) // The client may have left.
}
