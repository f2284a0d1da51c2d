package known

import (
	"bytes"
	"slices"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/proxygate/proxygate/harness/scenario"
)

func TestEveryEntryMakesValidComponents(t *testing.T) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(&[]Software{}); err != nil {
		t.Fatal(err)
	}
	for _, s := range All() {
		if !slices.Contains([]Kind{Runtime, PackageManager, ControlPlane, System}, s.Kind) || s.Why == "" || len(s.Units)+len(s.Programs) == 0 {
			t.Errorf("%s needs a kind, a reason, and a unit or a program: %+v", s.Name, s)
		}
		sc := scenario.Scenario{
			Nodes:      []scenario.Node{{Name: "n1"}},
			Components: []scenario.Component{{Name: s.Name, Match: scenario.Match{Unit: "any"}, Proxy: s.Proxy, Client: s.Client}},
		}
		if err := sc.Validate(); err != nil {
			t.Errorf("%s: %v", s.Name, err)
		}
		for _, unit := range s.Units {
			if owner := OfUnit(unit).Name; owner != s.Name {
				t.Errorf("%s of %s is taken by %s", unit, s.Name, owner)
			}
		}
	}
}

func TestLookups(t *testing.T) {
	for _, row := range []struct {
		got  Software
		want string
	}{
		{OfUnit("docker.service"), "docker"},
		{OfUnit("docker-cleanup.service"), ""},
		{OfUnit("sshuttle.service"), ""},
		{OfUnit(""), ""},
		{OfProgram("/usr/lib/apt/methods/https"), "apt"},
		{OfProgram("/usr/bin/dnf-3"), "dnf"},
		{OfProgram("/usr/local/bin/etcd"), "etcd"},
		{OfProgram("/usr/bin/https"), ""},
		{OfProgram(""), ""},
		{OfPrefix("CONTAINERD_"), "k3s"},
		{OfPrefix(""), ""},
	} {
		if row.got.Name != row.want {
			t.Errorf("got %q, want %q", row.got.Name, row.want)
		}
	}
}
