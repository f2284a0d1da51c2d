// Package known holds what is known of common container runtimes, package managers and control planes:
// which need the proxy, which must not have it, and how they read proxy variables. The facts are in known.yaml.
package known

import (
	_ "embed"
	"path"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Kind is the job that a piece of software does.
type Kind string

// The kinds.
const (
	Runtime        Kind = "runtime"
	PackageManager Kind = "package-manager"
	ControlPlane   Kind = "control-plane"
	System         Kind = "system"
)

// Software is one entry of known.yaml, which describes the fields. The zero value stands for software that is not known.
type Software struct {
	Name       string       `yaml:"name"`
	Kind       Kind         `yaml:"kind"`
	Proxy      scenario.Use `yaml:"proxy"`
	Why        string       `yaml:"why"`
	Client     string       `yaml:"client"`
	Units      []string     `yaml:"units"`
	Programs   []string     `yaml:"programs"`
	Files      []string     `yaml:"files"`
	Configs    []string     `yaml:"configs"`
	Behind     []string     `yaml:"behind"`
	Prefix     string       `yaml:"prefix"`
	StaticPods []string     `yaml:"static_pods"`
}

//go:embed known.yaml
var data []byte

// All lists the entries in the order of the file. Callers must not change them.
var All = sync.OnceValue(func() (all []Software) {
	if err := yaml.Unmarshal(data, &all); err != nil {
		panic(err) // the file is compiled in, and a test reads it
	}
	return all
})

func find(fits func(*Software) bool) Software {
	all := All()
	for i := range all {
		if fits(&all[i]) {
			return all[i]
		}
	}
	return Software{}
}

// Named returns the software of this name.
func Named(name string) Software { return find(func(s *Software) bool { return s.Name == name }) }

// OfUnit returns the software that a systemd service belongs to.
func OfUnit(unit string) Software {
	return find(func(s *Software) bool { return glob.MatchAny(s.Units, unit) })
}

// OfProgram returns the software that an executable or a script belongs to, by its path or its base name.
func OfProgram(file string) Software {
	return find(func(s *Software) bool {
		return glob.MatchAny(s.Programs, file) || glob.MatchAny(s.Programs, path.Base(file))
	})
}

// OfPrefix returns the first software that passes on variables with this prefix.
func OfPrefix(prefix string) Software {
	return find(func(s *Software) bool { return prefix != "" && s.Prefix == prefix })
}

// StaticPodDirs lists the folders whose files a kubelet runs as pods.
func StaticPodDirs() (dirs []string) {
	for _, s := range All() {
		dirs = append(dirs, s.StaticPods...)
	}
	return dirs
}
