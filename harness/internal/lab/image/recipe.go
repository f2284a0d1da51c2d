package image

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/proxygate/proxygate/fixtures"
	"github.com/proxygate/proxygate/harness/internal/wire/tarball"
)

// repository starts with localhost so that no engine ever asks a public registry for one of ours.
const repository = "localhost/proxygate/"

// recipe is an entry of fixtures/images/images.yaml.
type recipe struct {
	Base      string   `yaml:"base"`
	Suite     string   `yaml:"suite"`
	MainOnly  bool     `yaml:"main_only"`
	Installer string   `yaml:"installer"`
	Python    Python   `yaml:"python"`
	Ansible   *ansible `yaml:"ansible"`
	Packages  []string `yaml:"packages"`
	// Imitation is set for the distributions outside Debian's family. Base is empty if there is only that.
	Imitation *imitation `yaml:"imitation"`
}

var recipes = sync.OnceValue(func() map[string]recipe {
	var all map[string]recipe
	if err := yaml.Load(embedded("images.yaml"), &all, yaml.WithKnownFields()); err != nil {
		panic(err)
	}
	return all
})

func embedded(name string) []byte {
	data, err := fixtures.Images.ReadFile("images/" + name)
	if err != nil {
		panic(err)
	}
	return data
}

// Names lists the built-in images.
func Names() []string { return slices.Sorted(maps.Keys(recipes())) }

// layer is one cached step of a build: the recipe's packages, extra packages, or pip requirements.
// Variants of an image share the layers below them.
type layer struct {
	ref          string
	title        string
	installer    string
	packages     []string
	requirements []byte
	// files are copied into the image before the script runs.
	files []tarball.Entry
	// mainOnly is set on the first layer of a recipe with main_only.
	mainOnly bool
	// fetchOnly, if set, is the local folder that the packages are downloaded into. They are not installed, and no image is made.
	fetchOnly string
}

// The installers that need more than their script.
const (
	apt = "apt"
	pip = "pip"
	// imitate downloads nothing.
	imitate = "imitation"
)

func (l layer) script() []byte {
	if l.fetchOnly != "" {
		return embedded("fetch-" + l.installer + ".sh")
	}
	return embedded("install-" + l.installer + ".sh")
}

// packageName also keeps options and shell syntax out of the installers' arguments.
var packageName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9+._:~=-]*$`)

// layers plans a built-in image, bottom first.
func (r recipe) layers(spec Spec) ([]layer, error) {
	layers := []layer{{title: spec.Name, installer: r.Installer, packages: r.Packages, mainOnly: r.MainOnly}}

	var extra []string
	for _, name := range spec.Packages {
		if !packageName.MatchString(name) {
			return nil, fmt.Errorf("%q is not a package name", name)
		}
		if !slices.Contains(r.Packages, name) {
			extra = append(extra, name)
		}
	}
	if len(extra) > 0 {
		slices.Sort(extra)
		extra = slices.Compact(extra)
		title := spec.Name + " with " + strings.Join(extra, ", ")
		layers = append(layers, layer{title: title, installer: r.Installer, packages: extra})
	}

	if spec.Requirements != "" {
		if r.Ansible == nil {
			return nil, fmt.Errorf("pip requirements go into a controller image, such as %s", DefaultController)
		}
		requirements, err := os.ReadFile(spec.Requirements)
		if err != nil {
			return nil, fmt.Errorf("pip requirements: %w", err)
		}
		layers = append(layers, layer{title: spec.Name + " with " + spec.Requirements, installer: pip, requirements: requirements})
	}

	below := r.bootstrapRef() + " " + r.Base
	for i, l := range layers {
		layers[i].ref = ref(spec.Name, below, withoutComments(l.script()), strings.Join(l.packages, " "), string(l.requirements))
		below = layers[i].ref
	}
	return layers, nil
}

// bootstrapRef is the tag of the base that mmdebstrap makes when the real one cannot be pulled.
func (r recipe) bootstrapRef() string {
	return ref("base", r.Suite, strings.Join(r.bootstrapOptions(), "\n"))
}

func ref(name string, inputs ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", inputs))
	return fmt.Sprintf("%s%s:%x", repository, name, sum[:6])
}

// withoutComments keeps a reworded comment from rebuilding every image.
func withoutComments(script []byte) string {
	var code strings.Builder
	for line := range bytes.Lines(script) {
		if trimmed := bytes.TrimSpace(line); len(trimmed) > 0 && trimmed[0] != '#' {
			code.Write(line)
		}
	}
	return code.String()
}
