package kubespray

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/proxygate/proxygate/harness/scenario"
)

// AssemblyFile, in a mirror, says that the mirror was assembled and not recorded.
const AssemblyFile = "kubespray.json"

// AnsibleDir, in an assembled mirror, holds the Python package of an ansible-core from before 2.19.
const AnsibleDir = "ansible-core"

// Assembly is what an assembled mirror holds in place of upstream's releases.
type Assembly struct {
	// Origins say, for the report, where the programs are from and which are stand-ins.
	Origins []string `json:"origins"`
	// Ansible is the version in AnsibleDir.
	Ansible string `json:"ansible"`
	// Shared has the pins that apply to every version of Kubernetes.
	Shared Pins `json:"shared"`
	// Releases has the further pins of each version of Kubernetes.
	Releases map[string]Pins `json:"releases"`
}

// Pins make Kubespray ask for what the mirror holds. Both maps are by Kubespray's variable.
type Pins struct {
	// Versions have no leading v, and Checksums are bare SHA-256 sums.
	Versions  map[string]string `json:"versions"`
	Checksums map[string]string `json:"checksums"`
}

// DefaultMirror is where a mirror is assembled, and looked for, if no folder is named.
func DefaultMirror() (string, error) {
	o := Options{}
	err := o.complete()
	return o.defaultMirror(), err
}

func (o Options) defaultMirror() string { return filepath.Join(o.Cache, "mirror") }

// readAssembly gives nil for a recorded mirror.
func readAssembly(dir string) (*Assembly, error) {
	path := filepath.Join(dir, AssemblyFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var a Assembly
	if err := json.Unmarshal(data, &a); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w): assemble the mirror again", path, err)
	}
	if len(a.versions()) == 0 {
		return nil, fmt.Errorf("%s lists no Kubernetes release: assemble the mirror again", path)
	}
	return &a, nil
}

func (a *Assembly) versions() []Version {
	var versions []Version
	for text := range maps.Keys(a.Releases) {
		if v, ok := ParseVersion(text); ok {
			versions = append(versions, v)
		}
	}
	slices.SortFunc(versions, Version.Compare)
	return versions
}

// oncePrefixed are the version variables that had a leading v in the releases in which kube_version had one.
var oncePrefixed = []string{"kube_version", "cni_version", "coredns_version", "crictl_version", "etcd_version", "runc_version"}

// pin gives the variables that select a version, in a checkout's spelling. The assembly may be nil.
func (s support) pin(v Version, a *Assembly) scenario.Vars {
	all := []Pins{{Versions: map[string]string{"kube_version": v.String()}}}
	if a != nil {
		all = append(all, a.Shared, a.Releases[v.String()])
	}
	vars := scenario.Vars{}
	for _, pins := range all {
		for name, version := range pins.Versions {
			if s.prefixed && slices.Contains(oncePrefixed, name) {
				version = "v" + version
			}
			vars[name] = version
		}
		for name, sum := range pins.Checksums {
			if !s.prefixed {
				sum = "sha256:" + sum
			}
			vars[name] = sum
		}
	}
	return vars
}
