// Package scenarios_test is the regression gate: specs that run real labs.
package scenarios_test

import (
	"context"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

// binary is the proxygate command, built from this checkout.
var binary string

func TestScenarios(t *testing.T) {
	RegisterFailHandler(Fail)
	suite, reporter := GinkgoConfiguration()
	suite.FailOnEmpty = true
	RunSpecs(t, "Scenarios", suite, reporter)
}

// The default images are built here, so that no spec's clock runs meanwhile.
var _ = SynchronizedBeforeSuite(func(ctx context.Context) []byte {
	built, err := gexec.Build("github.com/proxygate/proxygate/cmd/proxygate")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(gexec.CleanupBuildArtifacts)
	output, err := exec.CommandContext(ctx, built, "images", "debian12", "ansible-debian12").CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(output))
	return []byte(filepath.Clean(built))
}, func(built []byte) {
	binary = string(built)
})
