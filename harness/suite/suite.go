// Package suite runs labs in Ginkgo specs, side by side if need be.
//
// A lab lives as long as the node that started it would keep a DeferCleanup:
// for one spec, for an Ordered container or for the suite. Its report is then
// attached as the entry "proxygate report". Its output folder is removed, unless
// a spec failed meanwhile: that spec gets the entry "proxygate evidence", which names it.
package suite

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/onsi/ginkgo/v2"

	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/testrun"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Load reads a scenario file. A bad one fails the spec.
func Load(path string) *scenario.Scenario {
	ginkgo.GinkgoHelper()
	sc, err := scenario.Load(path)
	must(err)
	return sc
}

// Run runs a whole scenario. Bad input or missing evidence fails the spec; findings are for the spec to judge.
func Run(ctx context.Context, sc *scenario.Scenario) *harness.Result {
	ginkgo.GinkgoHelper()
	result, err := harness.Run(ctx, sc, options())
	must(err)
	return result
}

// Start boots a scenario's nodes and runs none of its steps. The context bounds only the start.
func Start(ctx context.Context, sc *scenario.Scenario) *harness.Lab {
	ginkgo.GinkgoHelper()
	lab, err := harness.Start(ctx, sc, options())
	must(err)
	ginkgo.DeferCleanup(lab.Close)
	return lab
}

// DescribeFolder declares a spec for each .yaml and .yml file of dir, which fails unless
// the scenario passes. A folder with none gets one spec, which fails. The decorators,
// such as a Label or a SpecTimeout, go to each spec.
func DescribeFolder(dir string, decorators ...any) bool {
	ginkgo.GinkgoHelper()
	// The specs get no container, so that Ginkgo places them at the caller's line.
	it := func(text string, body func(context.Context)) {
		ginkgo.GinkgoHelper()
		ginkgo.It(text, append(slices.Clone(decorators), body)...)
	}
	files, err := testrun.Scenarios(dir)
	if err != nil {
		it(dir+" holds scenarios", func(context.Context) { must(err) })
	}
	for _, file := range files {
		it(filepath.ToSlash(file)+" passes", func(ctx context.Context) {
			if result := Run(ctx, Load(file)); result.Report.Verdict != evidence.Pass {
				ginkgo.Fail(result.String())
			}
		})
	}
	return true
}

// attachment is a report as text on a terminal, and as report.json has it in Ginkgo's JSON and JUnit.
type attachment struct {
	evidence.Report
	text string
}

func (a attachment) String() string { return a.text }

func options() harness.Options {
	ginkgo.GinkgoHelper()
	folder, err := testrun.NewFolder()
	must(err)
	// The spec that runs the clean-up of a shared lab need not be the one that failed.
	failed := false
	ginkgo.DeferOnFailure(func() {
		failed = true
		if dir := folder.Dir(); dir != "" {
			ginkgo.AddReportEntry("proxygate evidence", dir)
		}
	})
	ginkgo.DeferCleanup(func() error {
		if result := folder.Result(); result != nil {
			ginkgo.AddReportEntry("proxygate report", attachment{result.Report, result.String()}, ginkgo.ReportEntryVisibilityFailureOrVerbose)
		}
		return folder.Release(failed)
	})
	return harness.Options{Out: string(folder), Log: ginkgo.GinkgoWriter}
}

func must(err error) {
	ginkgo.GinkgoHelper()
	if err != nil {
		ginkgo.Fail("proxygate: " + err.Error())
	}
}
