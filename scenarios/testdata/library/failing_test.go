package installer_test

import (
	"os"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/harnesstest"
	. "github.com/proxygate/proxygate/harness/matchers"
	"github.com/proxygate/proxygate/harness/scenario"
	"github.com/proxygate/proxygate/harness/suite"
)

// These tests are meant to fail. library_test.go turns them on, and reads what is reported of them.
var failing = os.Getenv("FAILING") != ""

func TestFolders(t *testing.T) {
	if !failing {
		return
	}
	for _, dir := range []string{"scenarios", "empty", "bad"} {
		t.Run(dir, func(t *testing.T) { harnesstest.RunFolder(t, dir) })
	}
}

var _ = failing && Describe("failing", func() {
	suite.DescribeFolder("empty")
	suite.DescribeFolder("bad")

	Describe("shared", Ordered, ContinueOnFailure, func() {
		var lab *harness.Lab
		BeforeAll(func(ctx SpecContext) {
			lab = suite.Start(ctx, &scenario.Scenario{Nodes: []scenario.Node{{Name: "n1"}}})
		})

		It("first", func(ctx SpecContext) {
			Expect(lab.Run(ctx, scenario.Step{Name: "careless", Run: "curl https://dl.example.test/agent || true"})).NotTo(Bypass())
		})
		It("last", func() {})
	})
})
