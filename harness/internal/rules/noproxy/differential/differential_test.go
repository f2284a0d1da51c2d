package differential

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestDifferential(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "The no_proxy models against the real clients")
}

// quickCases is the share that every test run has time for.
const quickCases = 60

func number(variable string, fallback int) int {
	GinkgoHelper()
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(fallback)))
	Expect(err).NotTo(HaveOccurred(), variable)
	Expect(n).To(BeNumerically(">", 0), variable)
	return n
}

var _ = DescribeTable("The models predict where every real client connects",
	func(ctx SpecContext, image string, newer map[noproxy.Client]noproxy.Client) {
		p := newPlan(uint64(number("DIFFERENTIAL_SEED", 1)), number("DIFFERENTIAL_CASES", quickCases))

		sightings := drive(ctx, image, p)

		Expect(sightings).To(HaveLen(len(p.Cases) * clientsPerCase))
		if found := p.disagreements(sightings, newer); len(found) > 0 {
			Fail(strconv.Itoa(len(found)) + " disagreements, of which the first are:\n" + strings.Join(found[:min(len(found), 30)], "\n"))
		}
	},
	Entry("on Debian 12", "debian12", nil),
	Entry("on Debian 13", "debian13", map[noproxy.Client]noproxy.Client{
		noproxy.Curl: noproxy.Curl8, noproxy.Git: noproxy.Git8, noproxy.Librepo: noproxy.Librepo8, noproxy.Requests: noproxy.Requests232,
	}),
)

var _ = Describe("The comparison", func() {
	p := newPlan(1, 0)
	p.Cases = []testCase{{Env: map[string]string{"http_proxy": "http://ci:pw@squid:3128"}, URL: "http://node1/"}}

	DescribeTable("accepts only the predicted connection",
		func(seen string, disagreements int) {
			sightings, err := readSightings([]byte(`{"case": 0, "client": "curl", ` + seen + "}\n"))
			Expect(err).NotTo(HaveOccurred())
			Expect(sightings).To(HaveLen(1))
			Expect(p.disagreements(sightings, nil)).To(HaveLen(disagreements))
		},
		Entry("as predicted", `"address": "10.99.0.3", "port": 3128, "protocol": "http", "offered": "Y2k6cHc="`, 0),
		Entry("no credentials", `"address": "10.99.0.3", "port": 3128, "protocol": "http"`, 1),
		Entry("another port", `"address": "10.99.0.3", "port": 1080, "protocol": "http", "offered": "Y2k6cHc="`, 1),
		Entry("direct", `"address": "10.98.0.1", "port": 80, "protocol": "http"`, 1),
		Entry("none", `"stderr": "failed"`, 1),
	)
})

// niceness lets a long run give way to other work. The quick share is waited for, so it does not.
func niceness(p plan) int {
	if len(p.Cases) > quickCases {
		return 5
	}
	return 0
}

// drive runs the plan in a lab node.
func drive(ctx SpecContext, image string, p plan) []sighting {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	data, err := json.Marshal(p)
	Expect(err).NotTo(HaveOccurred())
	Expect(os.WriteFile(filepath.Join(dir, "plan.json"), data, 0o644)).To(Succeed())

	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", filepath.Join(dir, "goclient"), "./testdata/goclient")
	build.Env = append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), string(output))

	result, err := harness.Run(ctx, &scenario.Scenario{
		Version: scenario.Version,
		Name:    "differential-" + image,
		Nodes:   []scenario.Node{{Name: "clients", Image: image, Packages: []string{"git", "python3-librepo", "python3-requests"}}},
		Steps: []scenario.Step{{
			Name: "drive",
			Copy: []scenario.Copy{
				{From: "testdata/driver.py", To: "/opt/driver.py"},
				{From: filepath.Join(dir, "plan.json"), To: "/opt/plan.json"},
				{From: filepath.Join(dir, "goclient"), To: "/opt/goclient"},
			},
			Run:     fmt.Sprintf("cd /opt; nice -n %d python3 driver.py plan.json goclient", niceness(p)),
			Timeout: 2 * time.Hour,
		}},
		// The observer sees into the driver's namespace too, where wrong settings are the point.
		Rules: map[string]scenario.Severity{
			"bypass": scenario.Off, "no-proxy-malformed": scenario.Off, "no-proxy-incomplete": scenario.Off,
			"no-proxy-style": scenario.Off, "proxy-url-invalid": scenario.Off,
		},
	}, harness.Options{Out: filepath.Join(dir, "out")})
	Expect(err).NotTo(HaveOccurred())

	logs, err := filepath.Glob(filepath.Join(result.Dir, "logs", "*drive*"))
	Expect(err).NotTo(HaveOccurred())
	Expect(logs).To(HaveLen(1))
	output, err = os.ReadFile(logs[0])
	Expect(err).NotTo(HaveOccurred())
	Expect(result.Report.Verdict).To(Equal(evidence.Pass), "%+v\n%s", result.Report, output[max(0, len(output)-2000):])

	sightings, err := readSightings(output)
	Expect(err).NotTo(HaveOccurred())
	return sightings
}
