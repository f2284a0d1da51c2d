//go:build install && linux

package install_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/proxygate/proxygate/harness/evidence"
)

var _ = Describe("The Ansible callback", Label("newest-ansible"), func() {
	It("gives the same tasks, sources and coverage under Debian unstable's ansible-core as under the default controller's", func(ctx context.Context) {
		dir := folder()
		const image = "localhost/proxygate-test/ansible-sid:latest"
		DeferCleanup(func(ctx context.Context) { bash(ctx, dir, `docker rmi --force "$1"`, image) })
		AddReportEntry("ansible-core", bash(ctx, dir, `
			apt-config dump --no-empty Acquire::http Acquire::https Acquire::Check-Date Acquire::Check-Valid-Until >apt.conf
			mmdebstrap --quiet --variant=essential --dpkgopt=force-unsafe-io --aptopt=apt.conf --dpkgopt='path-exclude=/usr/share/doc/*' \
				--include=ansible-core,ca-certificates,openssh-client sid - |
				docker import --change 'ENV PATH=/usr/sbin:/usr/bin' - "$1" >/dev/null
			docker run --rm --network none "$1" dpkg-query --show ansible-core`, image))

		describe := func(controller string) (seen []string) {
			GinkgoHelper()
			project := folder()
			Expect(bash(ctx, project, `
				cp -r "$TESTDATA"/ansible/. .
				echo "ansible: {image: \"$2\"}" >>it.yaml
				"$1" run it.yaml || echo "status $?"
				! grep -ri 'callback' proxygate-out/it/logs`, binary, controller)).To(ContainSubstring("status 1\n"))
			text, err := os.ReadFile(filepath.Join(project, "proxygate-out/it/report.json"))
			Expect(err).NotTo(HaveOccurred())
			var report evidence.Report
			Expect(json.Unmarshal(text, &report)).To(Succeed())
			Expect(report.Gaps).To(BeEmpty())
			for _, f := range report.Findings {
				Expect(f.Source).NotTo(BeEmpty(), f.Message)
				seen = append(seen, fmt.Sprint(f.Rule, " ", f.Task, " ", f.Source[0]))
			}
			Expect(report.Coverage).NotTo(BeNil())
			for _, site := range report.Coverage.Unreached {
				seen = append(seen, fmt.Sprint("unreached ", site.Source))
			}
			return append(seen, fmt.Sprintf("%d of %d sites", report.Coverage.Reached, report.Coverage.Sites))
		}
		newest := describe(image)
		Expect(newest).To(ContainElements(
			"bypass Download with no proxy site.yml:10", "no-proxy-malformed  site.yml:4",
			"setting-ineffective  templates/proxy.conf.j2:3", "unreached site.yml:16"))
		Expect(newest).To(ConsistOf(describe("ansible-debian12")))
	})
})
