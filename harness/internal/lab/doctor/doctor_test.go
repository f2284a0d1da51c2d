package doctor

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/system"

	"github.com/proxygate/proxygate/harness/internal/lab/image"
)

func TestChecks(t *testing.T) {
	options := func(options ...string) system.Info { return system.Info{SecurityOptions: options} }
	for _, tc := range []struct {
		name  string
		check Check
		want  State
	}{
		{"RHEL 8's kernel", checkKernel(system.Info{KernelVersion: "4.18.0-553.el8_10.x86_64"}), Failed},
		{"the last kernel too old", checkKernel(system.Info{KernelVersion: "5.5.19"}), Failed},
		{"the first that will do", checkKernel(system.Info{KernelVersion: "5.6.0"}), OK},
		{"a two-digit minor", checkKernel(system.Info{KernelVersion: "5.15.0-1057-azure"}), OK},
		{"a later major with a small minor", checkKernel(system.Info{KernelVersion: "6.1-linuxkit"}), OK},
		{"no kernel version", checkKernel(system.Info{}), Warning},
		{"root", checkRoot(options("name=seccomp,profile=default", "name=cgroupns")), OK},
		{"rootless", checkRoot(options("name=seccomp,profile=builtin", "name=rootless")), Warning},
		{"remapped ids", checkRoot(options("name=userns")), Warning},
		{"seccomp", checkSeccomp(options("name=apparmor", "name=seccomp,profile=default")), OK},
		{"no seccomp", checkSeccomp(options("name=apparmor")), Failed},
		{"cgroup v2", checkCgroups(system.Info{CgroupVersion: "2", CgroupDriver: "systemd"}), OK},
		{"no cgroups", checkCgroups(system.Info{CgroupVersion: "1", CgroupDriver: "none"}), Failed},
		{"unknown cgroups", checkCgroups(system.Info{CgroupDriver: "cgroupfs"}), Warning},
		{"links with no image to try them in", checkLinks(t.Context(), nil, []image.Status{{Name: "debian12"}}), Warning},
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
