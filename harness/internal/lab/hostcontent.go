package lab

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"sync/atomic"

	"github.com/proxygate/proxygate/harness/internal/internet"
	"github.com/proxygate/proxygate/harness/internal/internet/mirror"
	"github.com/proxygate/proxygate/harness/internal/project/ansible"
	"github.com/proxygate/proxygate/harness/internal/project/git"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

// hostContent answers the gateway's requests for the parts of the fake internet that stay on the host: the mirror, and git repositories.
type hostContent struct {
	mirror       atomic.Pointer[mirror.Mirror]
	repositories atomic.Pointer[[]scenario.GitRepository]
}

// set replaces the content. recorded may be nil.
func (h *hostContent) set(sc *scenario.Scenario, recorded *mirror.Mirror) {
	repositories := slices.Clone(sc.Internet.Git)
	for i, repository := range repositories {
		if repository.Path != "" {
			repositories[i].Path = ansible.Resolve(sc.Dir, repository.Path)
		}
	}
	h.repositories.Store(&repositories)
	h.mirror.Store(recorded)
}

func (h *hostContent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != wire.UploadPack {
		mirrorHandler{h.mirror.Load()}.ServeHTTP(w, r)
		return
	}
	request, ok := wire.Decode[internet.GitRequest](w, r)
	if !ok {
		return
	}
	repositories := *h.repositories.Load()
	i := slices.IndexFunc(repositories, func(repository scenario.GitRepository) bool { return repository.URL == request.Repository })
	if i < 0 {
		wire.Fail(w, fmt.Errorf("the scenario no longer has the repository %s", request.Repository))
		return
	}
	var body io.Reader
	if !request.Advertise {
		body = bytes.NewReader(request.Body)
	}
	// Once git has begun its answer, it reports a failure to the client itself, such as a commit that does not exist.
	answer := &watchedWriter{Writer: w}
	if err := git.UploadPack(r.Context(), repositories[i], request.Protocol, body, answer); err != nil && !answer.used {
		wire.Fail(w, err)
	}
}

// watchedWriter notes whether anything was written.
type watchedWriter struct {
	io.Writer
	used bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.used = true
	return w.Writer.Write(p)
}

func checkGit(sc *scenario.Scenario) error {
	if _, err := exec.LookPath("git"); err != nil && len(sc.Internet.Git) > 0 {
		return errors.New(sc.Name + ": internet.git is served by this machine's git, which is not installed")
	}
	return nil
}
