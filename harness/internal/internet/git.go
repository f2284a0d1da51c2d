package internet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/internet/mirror"
	"github.com/proxygate/proxygate/harness/scenario"
)

// GitRequest is one call of git upload-pack.
type GitRequest struct {
	// Repository is the URL of an entry of the scenario's internet.git.
	Repository string
	// Protocol is the client's Git-Protocol header.
	Protocol string
	// Advertise asks for the start of the conversation. Otherwise Body holds what the client says.
	Advertise bool
	Body      []byte
}

// GitFunc returns the output of git upload-pack.
type GitFunc func(context.Context, GitRequest) (io.ReadCloser, error)

type gitRepository struct {
	url string
	at  address
}

func newGitRepositories(list []scenario.GitRepository, endpoints map[string]bool) (all []gitRepository, err error) {
	for _, repository := range list {
		at, problem := parseAddress(repository.URL)
		if problem != nil {
			err = errors.Join(err, fmt.Errorf("internet.git: %s: %w", repository.URL, problem))
			continue
		}
		endpoints[at.endpoint] = true
		all = append(all, gitRepository{repository.URL, at})
	}
	return all, err
}

// has reports whether a URL is the repository's followed by ending. As on a forge, the repository's .git may be added or left out.
func (g gitRepository) has(at address, ending string) bool {
	bare := func(path string) string { return strings.TrimSuffix(strings.TrimSuffix(path, "/"), ".git") }
	base, ok := strings.CutSuffix(at.path, ending)
	return ok && g.at.sameOrigin(at) && bare(base) == bare(g.at.path)
}

// serveGit speaks the smart protocol of gitprotocol-http(5). It reports false for a request that is for no listed repository.
func (in *Internet) serveGit(w http.ResponseWriter, r *http.Request, client netip.AddrPort, at address) bool {
	for _, repository := range in.git {
		request := GitRequest{Repository: repository.url, Protocol: r.Header.Get("Git-Protocol"), Advertise: repository.has(at, "/info/refs")}
		var err error
		switch {
		case request.Advertise && at.url.Query().Get("service") != "git-upload-pack":
			http.Error(w, "proxygate: the repository can only be fetched from, with git's smart protocol", http.StatusForbidden)
			return true
		case request.Advertise:
		case r.Method == http.MethodPost && repository.has(at, "/git-upload-pack"):
			if request.Body, err = mirror.ReadGitRequest(r); err != nil {
				http.Error(w, "proxygate: "+err.Error(), http.StatusBadRequest)
				return true
			}
		default:
			continue
		}
		in.uploadPack(w, client, at, request)
		return true
	}
	return false
}

func (in *Internet) uploadPack(w http.ResponseWriter, client netip.AddrPort, at address, request GitRequest) {
	output, err := in.config.Git(in.ctx, request)
	if err != nil {
		in.fail(w, client, at, err)
		return
	}
	defer output.Close()
	kind, heading := "result", ""
	if request.Advertise {
		// Clients of protocol version 2 accept this heading too.
		kind, heading = "advertisement", "001e# service=git-upload-pack\n0000"
	}
	w.Header().Set("Content-Type", "application/x-git-upload-pack-"+kind)
	w.Header().Set("Cache-Control", "no-cache")
	if _, err := io.Copy(w, io.MultiReader(strings.NewReader(heading), output)); err != nil {
		panic(http.ErrAbortHandler) // Otherwise a chunked body would look complete.
	}
}
