package harness_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/proxygate/proxygate/internal/glob"
	"github.com/proxygate/proxygate/internal/version"
)

const (
	docker = "github.com/moby/* github.com/docker/* github.com/testcontainers/* internal/engine "
	ginkgo = "github.com/onsi/ginkgo* "
	gomega = "github.com/onsi/gomega* "
	labs   = docker + "harness/internal/lab harness/internal/image harness/internal/wire "
	judges = "harness/internal/rules harness/internal/report "
)

// layers says what packages may not depend on, directly or not. Data flows one way: scenario, lab, evidence, rules, report.
var layers = []struct{ packages, except, never string }{
	{packages: "fakeproxy*", never: docker + "harness*"},
	{packages: "harness/scenario", never: labs + judges + "harness/evidence"},
	{packages: "harness/evidence", never: labs + judges},
	{packages: "harness/internal/lab", never: judges},
	{packages: "harness/internal/rules harness/internal/noproxy", never: labs + "harness/internal/report harness/internal/rundir"},
	{packages: "harness/internal/report", never: labs},
	{packages: "internal/*", never: "harness*"},
	{packages: "*", except: "harness/suite", never: ginkgo},
	{packages: "*", except: "harness/matchers", never: gomega},
	{packages: "cmd/proxygate", never: ginkgo + gomega + "harness/suite harness/matchers harness/harnesstest"},
}

func TestLayersStayApart(t *testing.T) {
	for _, system := range []string{"linux", "darwin"} {
		deps := dependencies(t, system)
		for _, layer := range layers {
			checked := 0
			for name, imported := range deps {
				if !matchesAny(layer.packages, name) || name == layer.except {
					continue
				}
				checked++
				if at := slices.IndexFunc(imported, func(dep string) bool { return matchesAny(layer.never, dep) }); at >= 0 {
					t.Errorf("%s: %s depends on %s", system, name, imported[at])
				}
			}
			if checked == 0 {
				t.Errorf("%s: there is no package %s", system, layer.packages)
			}
		}
		// After a rename, a ban on the old name would hold for ever.
		for pattern := range strings.FieldsSeq(labs + judges + ginkgo + gomega + "harness/internal/rundir") {
			if !slices.ContainsFunc(slices.Concat(deps["harness/suite"], deps["harness/matchers"]), func(dep string) bool { return glob.Match(pattern, dep) }) {
				t.Errorf("%s: nothing depends on %s", system, pattern)
			}
		}
	}
}

func matchesAny(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool { return glob.Match(pattern, name) })
}

// dependencies lists what each of the module's packages is built from, tests aside. Its own are named without the module.
func dependencies(t *testing.T, system string) map[string][]string {
	list := exec.Command("go", "list", "-f", "{{.Dir}}\t{{.ImportPath}} {{join .Deps ` `}}", "./...")
	list.Dir, list.Env, list.Stderr = "..", append(os.Environ(), "GOOS="+system, "CGO_ENABLED=0"), t.Output()
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	deps := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		dir, packages, _ := strings.Cut(line, "\t")
		// go test reuses a result until something that the test itself has read changes.
		if _, err := os.ReadDir(dir); err != nil {
			t.Fatal(err)
		}
		names := strings.Fields(strings.ReplaceAll(packages, version.Module+"/", ""))
		deps[names[0]] = names[1:]
	}
	return deps
}
