package image

import (
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
)

func TestTheRealImageIsPreferredToAnImitation(t *testing.T) {
	for _, tc := range []struct {
		name         string
		spec         Spec
		noRegistry   bool
		distribution string
		imitatedBy   string
		python       Python
	}{
		{"with a registry", Spec{Name: "rocky9"}, false, "Rocky Linux 9", "", 309},
		{"without one", Spec{Name: "rocky9"}, true, "Rocky Linux 9", "debian12", 311},
		{"for a named controller", Spec{Name: "rocky9", Controller: "ansible-debian13"}, true, "Rocky Linux 9", "debian13", 313},
		{"for the user's own controller", Spec{Name: "rocky9", Controller: "mine:1"}, true, "Rocky Linux 9", "debian12", 311},
		{"a Python that the controller supports", Spec{Name: "opensuse16", Controller: "ansible-debian13"}, false, "openSUSE Leap 16", "", 313},
		{"a Python that is too new for it", Spec{Name: "opensuse16", Controller: "ansible-debian11"}, false, "openSUSE Leap 16", "debian11", 309},
		{"no image exists", Spec{Name: "fedora-coreos"}, false, "Fedora Linux CoreOS 42", "debian12", 311},
		{"Debian itself", Spec{Name: "debian12"}, true, "", "", 311},
	} {
		t.Run(tc.name, func(t *testing.T) {
			fake := fakeEngine{images: []string{"debian:11-slim", "debian:12-slim", "debian:13-slim"}}
			if tc.noRegistry {
				fake.pullError = "no route"
			}
			image, err := Ensure(t.Context(), fake.start(t), tc.spec, nil)
			if err != nil || image.Distribution != tc.distribution || image.ImitatedBy != tc.imitatedBy {
				t.Fatalf("got %+v, %v", image, err)
			}
			if python, err := PythonOf(t.Context(), nil, tc.spec.Name, image); python != tc.python {
				t.Errorf("got Python %v, %v", python, err)
			}
		})
	}
}

func TestImitationsShareTheirPackages(t *testing.T) {
	fake := fakeEngine{images: []string{"debian:12-slim"}, pullError: "no route"}
	e := fake.start(t)
	var log strings.Builder
	for _, name := range []string{"rocky9", "opensuse16", "rocky9"} {
		if _, err := Ensure(t.Context(), e, Spec{Name: name}, &log); err != nil {
			t.Fatal(err)
		}
	}
	// Debian, its dnf and zypper, and one layer for each distribution. The registry is asked again each time.
	fake.wantCalls(t, "pull", "build", "build", "build", "pull", "build", "pull")
	if !strings.Contains(fake.files["os-release"], `ID="opensuse-leap"`) || fake.created.HostConfig.NetworkMode != "none" {
		t.Errorf("the last layer got %q on the network %q", fake.files["os-release"], fake.created.HostConfig.NetworkMode)
	}
	if strings.Count(log.String(), "debian12 will imitate rocky9: its base docker.io/rockylinux/rockylinux:9 cannot be pulled") != 1 {
		t.Errorf("logged %s", &log)
	}
	list, err := List(t.Context(), e)
	rocky := slices.IndexFunc(list, func(s Status) bool { return s.Name == "rocky9" })
	if err != nil || list[rocky].Image.ID == "" || !strings.Contains(list[rocky].Image.Ref, "rocky9-on-debian12:") {
		t.Errorf("listed %+v, %v", list, err)
	}
}

func TestTheReleaseFileIsQuotedAsTheRealOne(t *testing.T) {
	for name, want := range map[string]string{"rhel9": `ID="rhel"`, "fedora-coreos": "VARIANT_ID=coreos", "fedora42": `NAME="Fedora Linux"`} {
		entries := recipes()[name].Imitation.entries()
		release := entries[slices.IndexFunc(entries, func(e tarball.Entry) bool { return e.To == "/usr/lib/os-release" })]
		if !slices.Contains(strings.Split(string(release.Data), "\n"), want) {
			t.Errorf("%s lacks the line %s:\n%s", name, want, release.Data)
		}
	}
}

func TestAMisspeltPackageIsNoReasonToImitate(t *testing.T) {
	fake := fakeEngine{images: []string{"debian:12-slim"}}
	e := fake.start(t)
	if _, err := Ensure(t.Context(), e, Spec{Name: "rocky9"}, nil); err != nil {
		t.Fatal(err)
	}
	fake.buildOutput = "No match for argument: jqq"
	if _, err := Ensure(t.Context(), e, Spec{Name: "rocky9", Packages: []string{"jqq"}}, nil); err == nil || !strings.Contains(err.Error(), "jqq") {
		t.Errorf("got %v", err)
	}
	fake.wantCalls(t, "pull", "build", "build")
}

func TestBothFailuresAreReported(t *testing.T) {
	fake := fakeEngine{pullError: "no route"}
	_, err := Ensure(t.Context(), fake.start(t), Spec{Name: "rocky9"}, nil)
	if err == nil || !strings.Contains(err.Error(), "rockylinux:9 cannot be pulled") || !strings.Contains(err.Error(), "debian:12-slim cannot be pulled") {
		t.Errorf("got %v", err)
	}
}
