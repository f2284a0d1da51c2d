//go:build kubespray

package kubespray_test

import (
	"os"
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/proxygate/proxygate/harness/scenario"
)

var _ = Describe("Kubespray's own CI configurations", Label("configurations"), func() {
	It("each give a valid scenario", func(ctx SpecContext) {
		checkout := os.Getenv("KUBESPRAY")
		files, err := filepath.Glob(filepath.Join(checkout, "tests", "files", "*.yml"))
		Expect(files, err).NotTo(BeEmpty())
		printed := filepath.Join(GinkgoT().TempDir(), "printed.yaml")
		for _, file := range files {
			cmd := exec.CommandContext(ctx, proxygate, "kubespray", "--profile", "quick", "--print-scenario", "-e", "@"+file, checkout)
			cmd.Stderr = GinkgoWriter
			text, err := cmd.Output()
			Expect(err).NotTo(HaveOccurred(), file)
			Expect(os.WriteFile(printed, text, 0o644)).To(Succeed())
			Expect(scenario.Load(printed)).Error().NotTo(HaveOccurred(), file)
		}
	})
})
