package scenarios_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// runCauses runs a scenario of testdata/causes. Its faults are switched on by $FAULT, so the same file is its own green twin.
func runCauses(ctx context.Context, name string, faulty bool) *harness.Result {
	GinkgoHelper()
	file := filepath.Join("testdata", "causes", name+".yaml")
	text, err := os.ReadFile(file)
	Expect(err).NotTo(HaveOccurred())
	switched := map[bool]string{true: "true", false: "false"}[faulty]
	sc, err := scenario.Parse([]byte(strings.ReplaceAll(string(text), "$FAULT", switched)), file)
	Expect(err).NotTo(HaveOccurred())
	result, err := harness.Run(ctx, sc, harness.Options{Out: GinkgoT().TempDir()})
	Expect(err).NotTo(HaveOccurred())
	return result
}

// errorsOf lists a run's errors, each as one text: the rule, the target, the file, the message and the detail.
func errorsOf(result *harness.Result) (texts []string) {
	for _, f := range result.Report.Findings {
		if f.Severity == scenario.Error {
			texts = append(texts, strings.Join(strings.Fields(strings.Join([]string{f.Rule, f.Target, f.File, f.Message, f.Detail}, " ")), " "))
		}
	}
	return texts
}

var _ = Describe("A finding names the cause", Label("slow", "causes"), func() {
	const patience = NodeTimeout(15 * time.Minute)

	It("for a proxy that was lost on the way, a tool's own file, and a host that is no proxy", patience, func(ctx context.Context) {
		Expect(errorsOf(runCauses(ctx, "routes", true))).To(ConsistOf(
			MatchRegexp(`^bypass su\.example\.test:80 .*lost at su`),
			MatchRegexp(`^bypass cleared\.example\.test:80 .*env -i`),
			MatchRegexp(`^bypass wrapper\.example\.test:80 .*fetch\.py, which started it, had http_proxy`),
			MatchRegexp(`^bypass service\.example\.test:80 .*/etc/environment:1 sets the proxy for logins`),
			MatchRegexp(`^internal-via-proxy wiki\.corp\.test:80 /root/\.curlrc `),
			MatchRegexp(`^proxy-url-invalid /etc/systemd/system/aliased\.service .*gateway is not a proxy of the lab`),
			MatchRegexp(`^proxy-url-invalid /etc/systemd/system/forwarded\.service .*nothing listens there on port 3142`),
			MatchRegexp(`^setting-ineffective /etc/systemd/system/launched\.service .*not restarted`),
		))
	})

	It("and finds no error once those are repaired, nor passes a policy whose files it did not read", patience, func(ctx context.Context) {
		result := runCauses(ctx, "routes", false)
		Expect(errorsOf(result)).To(BeEmpty())
		Expect(result.Report.Verdict).To(Equal(evidence.Pass))

		forbidding := func(file string) evidence.Report {
			checked, _ := harness.Check(result.Dir, &scenario.Scenario{Internal: result.Scenario.Internal, Components: []scenario.Component{
				{Name: "new", Match: scenario.Match{File: file}, Proxy: scenario.Forbidden},
				{Name: "rest", Match: scenario.Match{Node: "*"}, Proxy: scenario.Allowed},
			}})
			return checked.Report
		}
		Expect(forbidding("/opt/*").Gaps).To(ConsistOf(ContainSubstring("no record of reading /opt/*")))
		Expect(forbidding("/etc/systemd/system/job.service").Verdict).To(Equal(evidence.Fail))
		empty := forbidding("/etc/kubernetes/manifests/*")
		Expect(empty.Verdict).To(Equal(evidence.Pass))
		Expect(empty.Findings).To(ContainElement(HaveField("Rule", "component-unmatched")))
	})

	It("for Maven's settings, Podman's containers.conf and a Docker daemon that was not restarted", patience, func(ctx context.Context) {
		Expect(errorsOf(runCauses(ctx, "tools", true))).To(ConsistOf(
			MatchRegexp(`^internal-via-proxy nexus\.corp\.test:80 /root/\.m2/settings\.xml .*as Java reads it`),
			MatchRegexp(`^internal-via-proxy wiki\.corp\.test:80 /etc/containers/containers\.conf .*podman gave it to the container`),
			MatchRegexp(`^setting-ineffective /etc/docker/daemon\.json .*not restarted`),
		))
	})

	It("and finds no error once those three are repaired", patience, func(ctx context.Context) {
		result := runCauses(ctx, "tools", false)
		Expect(errorsOf(result)).To(BeEmpty())
		Expect(result.Report.Findings).NotTo(ContainElement(HaveField("Rule", "setting-ineffective")))
	})
})
