package image

import (
	"archive/tar"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/registry"
	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/fixtures/engine"
)

// fakeEngine has a registry of amd64 images, and keeps a list of what it was asked to do.
type fakeEngine struct {
	// pullError fails every pull, and buildOutput every build.
	pullError, buildOutput string
	// addedEnv is given to every container, as Podman does with its proxy variables.
	addedEnv []string
	// leaves has the files that a container is found to hold after it has run, by name.
	leaves map[string]string

	mu     sync.Mutex
	images []string
	calls  []string
	// The rest describes the last pull and the last build.
	login   registry.AuthConfig
	created container.CreateRequest
	files   map[string]string
	changes []string
}

func (f *fakeEngine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	query := r.URL.Query()
	switch route := strings.TrimPrefix(r.URL.Path, "/v1.41"); route {
	case "/images/create":
		f.calls = append(f.calls, "pull")
		login, _ := authconfig.Decode(r.Header.Get(registry.AuthHeader))
		f.login = *login
		if f.pullError != "" {
			_, _ = fmt.Fprintf(w, `{"status": "Pulling"} {"errorDetail": {"message": %q}}`, f.pullError)
			return
		}
		f.images = append(f.images, familiar(query.Get("fromImage")+":"+query.Get("tag")))
	case "/containers/create":
		f.calls = append(f.calls, "build")
		_ = json.NewDecoder(r.Body).Decode(&f.created)
		_, _ = fmt.Fprint(w, `{"Id": "c"}`)
	case "/containers/c", "/containers/c/start":
	case "/containers/c/archive":
		if r.Method == http.MethodGet {
			f.sendLeftFiles(w)
			return
		}
		f.files = map[string]string{}
		files := tar.NewReader(r.Body)
		for header, err := files.Next(); err == nil; header, err = files.Next() {
			data, _ := io.ReadAll(files)
			f.files[path.Base(header.Name)] = string(data)
		}
	case "/containers/c/wait":
		_, _ = fmt.Fprintf(w, `{"StatusCode": %d}`, 100*min(len(f.buildOutput), 1))
	case "/containers/c/logs":
		_, _ = w.Write(append([]byte{1, 0, 0, 0, 0, 0, 0, byte(len(f.buildOutput))}, f.buildOutput...))
	case "/containers/c/json":
		_ = json.NewEncoder(w).Encode(container.InspectResponse{Config: &container.Config{Env: f.addedEnv}})
	case "/commit":
		f.images, f.changes = append(f.images, query.Get("repo")+":"+query.Get("tag")), query["changes"]
		_, _ = fmt.Fprint(w, `{}`)
	default:
		ref := familiar(strings.TrimSuffix(strings.TrimPrefix(route, "/images/"), "/json"))
		if !slices.Contains(f.images, ref) {
			http.Error(w, `{"message": "no such image"}`, http.StatusNotFound)
			return
		}
		_, _ = fmt.Fprintf(w, `{"Id": "id of %s", "Architecture": "amd64"}`, ref)
	}
}

func (f *fakeEngine) sendLeftFiles(w http.ResponseWriter) {
	w.Header().Set("X-Docker-Container-Path-Stat", base64.StdEncoding.EncodeToString([]byte("{}")))
	archive := tar.NewWriter(w)
	for name, text := range f.leaves {
		_ = archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))})
		_, _ = io.WriteString(archive, text)
	}
	_ = archive.Close()
}

func familiar(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, "docker.io/"), "library/")
}

// start also gives the test a machine with no settings and no programs.
func (f *fakeEngine) start(t *testing.T) *engine.Engine {
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "DOCKER_CONFIG", "PATH"} {
		t.Setenv(name, t.TempDir())
	}
	for name := range strings.FieldsSeq(`http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY DOCKER_AUTH_CONFIG
		SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE
		PIP_CERT PIP_CONFIG_FILE PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST PIP_PROXY`) {
		t.Setenv(name, "")
	}
	systemPipFiles = nil
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	host := "tcp://" + server.Listener.Addr().String()
	c, err := client.New(client.WithHost(host), client.WithAPIVersion("1.41"))
	if err != nil {
		t.Fatal(err)
	}
	return &engine.Engine{Client: c, Host: host, Arch: "amd64"}
}

func (f *fakeEngine) wantCalls(t *testing.T, want ...string) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Equal(f.calls, want) {
		t.Errorf("the engine was asked to %v, want %v", f.calls, want)
	}
}
