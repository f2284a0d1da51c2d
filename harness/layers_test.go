package harness_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/internal/version"
)

// layers says what each part of the module may import. Data flows one way: scenario, lab, evidence, rules, report.
//
// A name stands for a package and all packages below it, and the longest name that fits a package decides.
// Names under harness/internal are written without that prefix. A package may always import the others of its
// own entry, the leaves, and any library that is not in confinedLibraries. A package with no entry fails the test.
var layers = map[string]string{
	// Formats, and the code that knows nothing of a lab.
	"harness/scenario": "policy/rulebook rules/noproxy",
	"harness/evidence": "harness/scenario",
	"policy":           formats,
	"policy/rulebook":  "",
	"rules/noproxy":    "",
	"fakeproxy":        "",
	"fixtures":         "",
	"fixtures/engine":  docker,
	"text":             "",
	"version":          "",

	// Scenario: writing one, and reading the user's project.
	"author":                    formats + "policy project rundir wire",
	"author/learn":              formats + "policy rules rundir",
	"author/kubespray/assemble": "author internet lab/image",
	"project":                   formats + "wire",

	// Lab: collects evidence, and never judges it.
	"lab":      formats + docker + "agent fixtures internet project rundir settings wire",
	"agent":    formats + "fakeproxy internet policy/zone rules/noproxy rundir/capture settings wire",
	"internet": "harness/scenario fakeproxy/ca wire/launcher",
	"settings": formats + "policy/known wire/launcher",
	"wire":     formats,

	// Evidence, rules, report.
	"rundir":         formats + "policy/rulebook",
	"rundir/capture": formats + "fakeproxy",
	"rules":          formats + "policy rules/noproxy",
	"report":         formats + "policy rundir",

	// The drivers. Only gate joins the lab to the rules.
	"gate":       formats + "author lab policy project report rules rundir",
	"standalone": formats + "fakeproxy rundir",
	"testrun":    "harness",

	// What users call.
	"harness":                      formats + "gate lab report rules rundir",
	"harness/cli":                  formats + "author fixtures/engine gate lab policy project/git report rules rundir settings standalone",
	"harness/harnesstest":          formats + "harness testrun",
	"harness/suite":                formats + "harness testrun github.com/onsi/ginkgo",
	"harness/matchers":             formats + "harness policy report rules github.com/onsi/gomega",
	"cmd":                          "harness/cli",
	"scenarios":                    "",
	"scenarios/kubespray/mutation": formats,
}

const (
	formats = "harness/scenario harness/evidence "
	leaves  = "text version fakeproxy/glob "
	docker  = "github.com/moby github.com/docker github.com/testcontainers "
	// confinedLibraries need an entry's permission. Ginkgo, for one, takes over the flags and signals of any program that links it.
	confinedLibraries = docker + "github.com/onsi/ginkgo github.com/onsi/gomega"
)

func TestPackagesImportOnlyWhatTheirLayerAllows(t *testing.T) {
	used := map[string]bool{}
	for _, system := range []string{"linux", "darwin"} {
		imports := importsOfEachPackage(t, system)
		for name, imported := range imports {
			layer := layerOf(name)
			if layer == "" {
				t.Errorf("%s: %s has no entry in layers: say what it may import", system, name)
				continue
			}
			used[layer] = true
			for _, dependency := range imported {
				_, own := imports[dependency]
				free := !own && !within(confinedLibraries, dependency) || own && layerOf(dependency) == layer
				if !free && !within(leaves+layers[layer], dependency) {
					t.Errorf("%s: %s imports %s, which the entry %q does not allow", system, name, dependency, layer)
				}
			}
		}
	}
	for layer := range layers {
		if !used[layer] {
			t.Errorf("the entry %q fits no package", layer)
		}
	}
}

// layerOf returns the entry of layers that decides for a package, or "" if there is none.
func layerOf(name string) (layer string) {
	for entry := range layers {
		if within(entry, name) && len(entry) > len(layer) {
			layer = entry
		}
	}
	return layer
}

// within reports whether a package is one of the space-separated names, or lies below one.
// The name "harness" stands for that package alone, as the folders below it are separate layers.
func within(names, name string) bool {
	return slices.ContainsFunc(strings.Fields(names), func(parent string) bool {
		return name == parent || parent != "harness" && glob.Match(parent+"/*", name)
	})
}

// importsOfEachPackage lists the imports of the module's packages, tests aside, with names shortened as in layers.
func importsOfEachPackage(t *testing.T, system string) map[string][]string {
	list := exec.Command("go", "list", "-f", "{{.Dir}}\t{{.ImportPath}} {{join .Imports ` `}}", "./...")
	list.Dir, list.Env, list.Stderr = "..", append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0"), t.Output()
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	shorten := strings.NewReplacer(version.Module+"/harness/internal/", "", version.Module+"/", "")
	imports := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		dir, packages, _ := strings.Cut(line, "\t")
		// go test reuses a result until something that the test itself has read changes.
		if _, err := os.ReadDir(dir); err != nil {
			t.Fatal(err)
		}
		names := strings.Fields(shorten.Replace(packages))
		imports[names[0]] = names[1:]
	}
	return imports
}
