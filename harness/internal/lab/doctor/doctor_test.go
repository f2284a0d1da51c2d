package doctor

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/system"

	"github.com/proxygate/proxygate/fixtures/engine"
	"github.com/proxygate/proxygate/harness/internal/lab/image"
)

func TestChecks(t *testing.T) {
	options := func(options ...string) system.Info { return system.Info{SecurityOptions: options} }
	observer := probes(system.Info{})[2]
	for _, tc := range []struct {
		name  string
		check Check
		want  State
	}{
		{"root", checkRoot(options("name=seccomp,profile=default", "name=cgroupns")), OK},
		{"rootless", checkRoot(options("name=seccomp,profile=builtin", "name=rootless")), Warning},
		{"remapped ids", checkRoot(options("name=userns")), Warning},
		{"a probe that worked", observer.outcome(nil), OK},
		{"a probe that the kernel refused", observer.outcome(engine.ExitError{Status: 127}), Failed},
		{"a probe that the engine did not start", observer.outcome(errors.New("no runtime")), Failed},
		{"a lab with no node image", checkLab(t.Context(), []image.Status{{Name: "debian12"}, {Controller: true, Image: image.Image{ID: "id"}}}), Warning},
	} {
		if tc.check.State != tc.want || (tc.check.Remedy == "") != (tc.want == OK) {
			t.Errorf("%s: got %+v, want %s, with a remedy unless ok", tc.name, tc.check, tc.want)
		}
	}
}

func TestOnlyDefaultImagesAreMissed(t *testing.T) {
	checks := checkImages([]image.Status{
		{Name: "debian11"},
		{Name: "debian12", Plan: "from a base"},
		{Name: "debian13", Image: image.Image{Ref: "r", ID: "id"}},
	})
	if len(checks) != 2 || checks[0].State != Warning || !strings.HasSuffix(checks[0].Remedy, "proxygate images debian12") || checks[1].State != OK {
		t.Errorf("got %+v", checks)
	}
}

func TestNoEngineFails(t *testing.T) {
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none"))
	checks := Examine(t.Context())
	if len(checks) != 1 || checks[0].State != Failed || !strings.Contains(checks[0].Found, "DOCKER_HOST") {
		t.Errorf("got %+v", checks)
	}
}
