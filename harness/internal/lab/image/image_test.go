package image

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/moby/moby/client"

	"github.com/proxygate/proxygate/fixtures/engine"
)

// fakeEngine has a registry, and keeps a list of what it was asked to do.
type fakeEngine struct {
	pullError, buildOutput string

	mu         sync.Mutex
	images     []string
	calls      []string
	dockerfile string
	buildArgs  map[string]string
}

func (f *fakeEngine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	query := r.URL.Query()
	switch path := strings.TrimPrefix(r.URL.Path, "/v1.41"); path {
	case "/images/create":
		f.calls = append(f.calls, "pull")
		if f.pullError != "" {
			_, _ = fmt.Fprintf(w, `{"status": "Pulling"} {"errorDetail": {"message": %q}}`, f.pullError)
			return
		}
		f.images = append(f.images, query.Get("fromImage")+":"+query.Get("tag"))
	case "/build":
		f.calls = append(f.calls, "build")
		files := tar.NewReader(r.Body)
		_, _ = files.Next()
		dockerfile, _ := io.ReadAll(files)
		f.dockerfile = string(dockerfile)
		_ = json.Unmarshal([]byte(query.Get("buildargs")), &f.buildArgs)
		if f.buildOutput != "" {
			_, _ = fmt.Fprintf(w, `{"stream": %q} {"errorDetail": {"message": "non-zero code"}}`, f.buildOutput)
			return
		}
		f.images = append(f.images, query.Get("t"))
	default:
		ref := strings.TrimSuffix(strings.TrimPrefix(path, "/images/"), "/json")
		if !slices.Contains(f.images, ref) {
			http.Error(w, `{"message": "no such image"}`, http.StatusNotFound)
			return
		}
		_, _ = fmt.Fprintf(w, `{"Id": "id of %s"}`, ref)
	}
}

func (f *fakeEngine) start(t *testing.T) *engine.Engine {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	host := "tcp://" + server.Listener.Addr().String()
	c, err := client.New(client.WithHost(host), client.WithAPIVersion("1.41"))
	if err != nil {
		t.Fatal(err)
	}
	return &engine.Engine{Client: c, Host: host}
}

func (f *fakeEngine) wantCalls(t *testing.T, want ...string) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Equal(f.calls, want) {
		t.Errorf("the engine was asked to %v, want %v", f.calls, want)
	}
}

func requirements(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "requirements.txt")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnImageIsBuiltOnceAndSharedByItsVariants(t *testing.T) {
	var fake fakeEngine
	e := fake.start(t)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if image, err := Ensure(t.Context(), e, Spec{}, nil); err != nil || image.ID != "id of "+image.Ref {
				t.Errorf("got %+v, %v", image, err)
			}
		})
	}
	group.Wait()
	fake.wantCalls(t, "pull", "build")

	if _, err := Ensure(t.Context(), e, Spec{Packages: []string{"containerd"}}, nil); err != nil {
		t.Fatal(err)
	}
	fake.wantCalls(t, "pull", "build", "build")
	if !strings.HasPrefix(fake.dockerfile, "FROM "+fake.images[1]+"\n") {
		t.Errorf("the variant is not built on %s:\n%s", fake.images[1], fake.dockerfile)
	}
}

func TestTheHostsProxyReachesTheBuildButNotTheImage(t *testing.T) {
	var fake fakeEngine
	e := fake.start(t)
	t.Setenv("HTTP_PROXY", "http://127.0.0.1:3128")
	t.Setenv("http_proxy", "")
	if _, err := Ensure(t.Context(), e, Spec{}, nil); err != nil {
		t.Fatal(err)
	}
	if fake.buildArgs["http_proxy"] != "http://127.0.0.1:3128" || strings.Contains(strings.ToLower(fake.dockerfile), "_proxy") {
		t.Errorf("build arguments %v, Dockerfile:\n%s", fake.buildArgs, fake.dockerfile)
	}
}

func TestOwnImages(t *testing.T) {
	fake := fakeEngine{images: []string{"mine:1"}}
	e := fake.start(t)
	for _, name := range []string{"mine:1", "registry.test/node:2"} {
		if image, err := Ensure(t.Context(), e, Spec{Name: name}, nil); err != nil || image.ID != "id of "+name {
			t.Errorf("%s: got %+v, %v", name, image, err)
		}
	}
	fake.wantCalls(t, "pull")
}

func TestErrors(t *testing.T) {
	for _, tc := range []struct {
		spec                   Spec
		pullError, buildOutput string
		want                   string
	}{
		{spec: Spec{Name: "debain12"}, pullError: "access denied", want: "not built in (ansible-debian11, "},
		{spec: Spec{Name: "Not An Image"}, want: "nor an image reference"},
		{spec: Spec{Name: "mine", Packages: []string{"git"}}, want: "only to a built-in image"},
		{spec: Spec{Packages: []string{"git curl"}}, want: `"git curl" is not a package name`},
		{spec: Spec{Packages: []string{"--yes"}}, want: "not a package name"},
		{spec: Spec{Requirements: requirements(t, "")}, want: "go into a controller image"},
		{spec: Spec{Name: DefaultController, Requirements: "missing.txt"}, want: "missing.txt"},
		{spec: Spec{Name: "rocky9"}, pullError: "no route", want: "(no route), and it cannot be built without a registry"},
		{buildOutput: "E: Unable to locate package x\n", want: "non-zero code\n  E: Unable to locate package x"},
		{buildOutput: "cannot reach http://me:secret@proxy.test\n", want: "http://me:REDACTED@proxy.test"},
	} {
		t.Run(tc.want, func(t *testing.T) {
			fake := fakeEngine{pullError: tc.pullError, buildOutput: tc.buildOutput}
			if _, err := Ensure(t.Context(), fake.start(t), tc.spec, nil); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestTheTagFollowsTheContent(t *testing.T) {
	tag := func(spec Spec) string {
		spec.Name = DefaultController
		layers, err := recipes()[spec.Name].layers(spec)
		if err != nil {
			t.Fatal(err)
		}
		return layers[len(layers)-1].ref
	}
	packages := func(names ...string) Spec { return Spec{Packages: names} }
	for _, tc := range []struct {
		name string
		a, b Spec
		same bool
	}{
		{"order and repeats", packages("git", "jq"), packages("jq", "git", "jq"), true},
		{"a package that it has anyway", Spec{}, packages("rsync"), true},
		{"the same requirements elsewhere", Spec{Requirements: requirements(t, "a")}, Spec{Requirements: requirements(t, "a")}, true},
		{"another package", packages("git"), packages("jq"), false},
		{"other requirements", Spec{Requirements: requirements(t, "a")}, Spec{Requirements: requirements(t, "b")}, false},
		{"a package below the requirements", Spec{Requirements: requirements(t, "a")}, Spec{Packages: []string{"git"}, Requirements: requirements(t, "a")}, false},
	} {
		if a, b := tag(tc.a), tag(tc.b); (a == b) != tc.same {
			t.Errorf("%s: got %s and %s", tc.name, a, b)
		}
	}
}

func TestListTellsBuiltFromUnbuilt(t *testing.T) {
	e := new(fakeEngine).start(t)
	if _, err := Ensure(t.Context(), e, Spec{Name: "ubuntu2404"}, nil); err != nil {
		t.Fatal(err)
	}
	list, err := List(t.Context(), e)
	if err != nil || len(list) != len(Names()) {
		t.Fatalf("got %v, %v", list, err)
	}
	for _, status := range list {
		if built := status.Image.ID != ""; built != (status.Name == "ubuntu2404") || status.Plan == "" {
			t.Errorf("got %+v", status)
		}
	}
}

func TestWaitingForALockCanBeInterrupted(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	unlock, err := lock(t.Context(), "image", func() { t.Error("waited for a free lock") })
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := lock(ctx, "image", cancel); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
