package mirror

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// A git fetch, as in gitprotocol-http(5), is a GET for the list of refs and then POSTs that say which commits the client
// wants and has. The mirror does not pass on the header that asks for protocol version 2, so the list holds every ref.
// A replayed list therefore leads to the same POSTs, and each of those is stored under the hash of what it asks for.

const (
	gitRefsQuery   = "service=git-upload-pack"
	gitRequestType = "application/x-git-upload-pack-request"
	// maxGitRequest has room for a million refs.
	maxGitRequest = 64 << 20
)

// incidentalCapabilities differ between versions of git, or with a terminal, and do not change which objects are sent.
// This list is a part of the folder's format.
var incidentalCapabilities = []string{"agent", "deepen-not", "deepen-since", "filter", "no-progress", "object-format", "session-id"}

func isGitFetch(req *http.Request) bool {
	return req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/git-upload-pack") && req.Header.Get("Content-Type") == gitRequestType
}

// ReadGitRequest returns the body of a git client's POST, which the client compresses if it is long.
func ReadGitRequest(req *http.Request) (_ []byte, err error) {
	body := req.Body
	if body == nil {
		return nil, nil
	}
	if req.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	}
	return io.ReadAll(http.MaxBytesReader(nil, body, maxGitRequest))
}

// identifyGitFetch returns a copy of the request whose body can be sent more than once, and a key that covers that body.
func identifyGitFetch(req *http.Request, k key) (*http.Request, key, error) {
	body, err := ReadGitRequest(req)
	if err != nil {
		return nil, k, fmt.Errorf("mirror: reading git's request to %s: %w", k.shown, err)
	}
	req = req.Clone(req.Context())
	req.ContentLength = int64(len(body))
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }

	// The first line is four digits that give its length, a wanted commit, and the client's capabilities.
	first, rest, _ := strings.Cut(string(body[min(4, len(body)):]), "\n")
	words := slices.DeleteFunc(strings.Fields(first), func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		return slices.Contains(incidentalCapabilities, name)
	})
	k.id = shortHash(k.id + " " + strings.Join(words, " ") + "\n" + rest)
	return req, k, nil
}
