package image

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func write(t *testing.T, path, text string) string {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
		t.Fatal(err)
	}
	return path
}

func requirements(t *testing.T, text string) string {
	return write(t, filepath.Join(t.TempDir(), "requirements.txt"), text)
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
	if fake.created.Image != "id of "+fake.images[1] {
		t.Errorf("the variant is built on %s, not on %s", fake.created.Image, fake.images[1])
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

func TestTheHubPrefixAppliesToBasesAlone(t *testing.T) {
	var fake fakeEngine
	e := fake.start(t)
	e.HubPrefix = "mirror.test/hub/"
	for _, name := range []string{"debian12", "rocky9", "mine:1"} {
		if image, err := Ensure(t.Context(), e, Spec{Name: name}, nil); err != nil || strings.Contains(image.Ref, "mirror.test") {
			t.Errorf("%s: got %+v, %v", name, image, err)
		}
	}
	pulled := slices.DeleteFunc(fake.images, func(ref string) bool { return strings.HasPrefix(ref, repository) })
	if want := []string{"mirror.test/hub/debian:12-slim", "mirror.test/hub/rockylinux/rockylinux:9", "mine:1"}; !slices.Equal(pulled, want) {
		t.Errorf("pulled %v, want %v", pulled, want)
	}
}

func TestAnImageOfAnotherArchitectureIsRefused(t *testing.T) {
	for _, name := range []string{"mine:1", "debian12"} {
		var fake fakeEngine
		e := fake.start(t)
		e.Arch = "arm64"
		if _, err := Ensure(t.Context(), e, Spec{Name: name}, nil); err == nil || !strings.Contains(err.Error(), "is built for amd64, but the engine runs on arm64") {
			t.Errorf("%s: got %v", name, err)
		}
		fake.wantCalls(t, "pull")
	}
}

func TestOnlyTheRegistrysOwnCredentialHelperIsAsked(t *testing.T) {
	var fake fakeEngine
	e := fake.start(t)
	write(t, os.Getenv("DOCKER_CONFIG")+"/config.json", `{"credHelpers": {"registry.test": "good", "other.test": "missing"}}`)
	write(t, os.Getenv("PATH")+"/docker-credential-good", "#!/bin/sh\necho '{\"Username\": \"me\", \"Secret\": \"mine\"}'\n")
	if _, err := Ensure(t.Context(), e, Spec{Name: "registry.test/node:1"}, nil); err != nil || fake.login.Username != "me" || fake.login.Password != "mine" {
		t.Errorf("pulled as %+v: %v", fake.login, err)
	}
	if _, err := Ensure(t.Context(), e, Spec{Name: "other.test/public:1"}, nil); err != nil || fake.login.Username != "" {
		t.Errorf("pulled as %+v: %v", fake.login, err)
	}
	fake.pullError = "access denied"
	if _, err := Ensure(t.Context(), e, Spec{Name: "other.test/private:1"}, nil); err == nil || !strings.Contains(err.Error(), "docker-credential-missing") {
		t.Errorf("got %v", err)
	}
}

func TestErrors(t *testing.T) {
	for _, tc := range []struct {
		spec                   Spec
		pullError, buildOutput string
		want                   string
	}{
		{spec: Spec{Name: "debain12"}, pullError: "access denied", want: "not built in (alma9, ansible-debian11, "},
		{spec: Spec{Name: "Not An Image"}, want: "nor an image reference"},
		{spec: Spec{Name: "mine", Packages: []string{"git"}}, want: "only to a built-in image"},
		{spec: Spec{Packages: []string{"git curl"}}, want: `"git curl" is not a package name`},
		{spec: Spec{Packages: []string{"--yes"}}, want: "not a package name"},
		{spec: Spec{Requirements: requirements(t, "")}, want: "go into a controller image"},
		{spec: Spec{Name: DefaultController, Requirements: "missing.txt"}, want: "missing.txt"},
		{spec: Spec{Name: "ubuntu2404"}, pullError: "no route", want: "(no route). The engine pulls with its own proxy"},
		{buildOutput: "E: Unable to locate package x\n", want: "apt could not install the packages (exit status 100)\n  E: Unable to locate package x"},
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
		{"order and repeats", packages("tree", "jq"), packages("jq", "tree", "jq"), true},
		{"a package that it has anyway", Spec{}, packages("rsync"), true},
		{"the same requirements elsewhere", Spec{Requirements: requirements(t, "a")}, Spec{Requirements: requirements(t, "a")}, true},
		{"another package", packages("tree"), packages("jq"), false},
		{"other requirements", Spec{Requirements: requirements(t, "a")}, Spec{Requirements: requirements(t, "b")}, false},
		{"a package below the requirements", Spec{Requirements: requirements(t, "a")}, Spec{Packages: []string{"tree"}, Requirements: requirements(t, "a")}, false},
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
