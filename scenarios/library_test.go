package scenarios_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/matchers"
	"github.com/proxygate/proxygate/harness/scenario"
	"github.com/proxygate/proxygate/harness/suite"
)

const modulePath = "github.com/proxygate/proxygate"

var _ = Describe("A lab that gets its steps from Go", Label("library"), func() {
	It("keeps all their evidence, and saves a run that proxygate check judges the same", func(ctx SpecContext) {
		lab := suite.Start(ctx, &scenario.Scenario{
			Name: "later", Nodes: []scenario.Node{{Name: "n1"}},
			Proxy: scenario.Proxy{Faults: []scenario.Fault{{Step: "never given", Status: 503}}},
		})
		clean, err := lab.Run(ctx, scenario.Step{Name: "clean", Run: "true"})
		Expect(clean, err).To(matchers.Pass())

		By("refusing a name that has run, and bad steps before any of them runs")
		careless := scenario.Step{Name: "careless", Proxy: scenario.FirstProxy, Run: `
			curl https://dl.example.test/tool || true
			curl -x "$LAB_SECOND_PROXY_URL" http://n1/ || true`}
		Expect(lab.Run(ctx, scenario.Step{Name: "clean", Run: "true"})).Error().To(MatchError(ContainSubstring("has already run")))
		Expect(lab.Run(ctx, careless, scenario.Step{Name: "lost", Node: "n2", Run: "true"})).Error().To(MatchError(ContainSubstring(`unknown node "n2"`)))

		live, err := lab.Run(ctx, careless, scenario.Step{Name: "broken", Run: "false"}, scenario.Step{Name: "unreached", Run: "true"})
		Expect(live, err).To(And(matchers.HaveFinding("bypass"), matchers.HaveFinding("stale-proxy"), matchers.HaveFinding("step-failed")))
		Expect(clean).NotTo(matchers.Bypass())
		Expect(lab.Close()).To(Succeed())

		w := &workspace{dir: GinkgoT().TempDir()}
		Expect(w.command("check", live.Dir, "--out", "again")).To(gexec.Exit(1))
		var again evidence.Report
		decodeFile(filepath.Join(w.dir, "again", "later", "report.json"), &again)
		Expect(again).To(BeComparableTo(live.Report))

		By("remembering the step that never ran")
		lenient := &scenario.Scenario{Rules: map[string]scenario.Severity{}}
		for _, finding := range live.Report.Findings {
			lenient.Rules[finding.Rule] = scenario.Off
		}
		_, err = harness.Check(live.Dir, lenient)
		Expect(err).To(MatchError(ContainSubstring(`"unreached" never ran`)))
	}, SpecTimeout(2*patience))
})

func decodeFile[T any](path string, into *T) {
	GinkgoHelper()
	Expect(json.Unmarshal([]byte(textOf(path)), into)).To(Succeed())
}

func textOf(path string) string {
	GinkgoHelper()
	data, err := os.ReadFile(path)
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

// documentedFile is a block of code that follows its file's name.
var documentedFile = regexp.MustCompile("(?s)`([\\w./]+)`:\n\n```\\w+\n(.*?)```")

var _ = Describe("The library, in a module outside the checkout", Label("library", "slow"), Ordered, ContinueOnFailure, func() {
	// The first build of the module is from nothing.
	const buildPatience = 30 * time.Minute
	var module *workspace
	var temp string

	BeforeAll(func() {
		module = &workspace{dir: GinkgoT().TempDir()}
		var names []string
		for _, block := range documentedFile.FindAllStringSubmatch(textOf("../docs/library.md"), -1) {
			names = append(names, block[1])
			module.write(block[1], block[2])
		}
		Expect(names).To(ConsistOf("installer_test.go", "install.sh", "folder_test.go", "scenarios/fetch.yaml", "plain_test.go"))
		Expect(os.CopyFS(module.dir, os.DirFS("testdata/library"))).To(Succeed())
		module.write("empty/notes.txt", "")
		module.write("bad/typo.yaml", "version: 1\nnodez: []\n")
		module.write("bad/red.yaml", strings.Replace(textOf(filepath.Join(module.dir, "scenarios/fetch.yaml")), `-x "$LAB_PROXY_URL" https://dl.example.test/agent`, "https://dl.example.test/agent || true", 1))

		// With the checkout's own requirements, nothing has to be downloaded.
		checkout, err := filepath.Abs("..")
		Expect(err).NotTo(HaveOccurred())
		module.write("go.sum", textOf("../go.sum"))
		module.write("go.mod", textOf("../go.mod"))
		edit := exec.Command("go", "mod", "edit", "-module=example.test/installer", "-require="+modulePath+"@v0.0.0", "-replace="+modulePath+"="+checkout)
		edit.Dir = module.dir
		Expect(edit.CombinedOutput()).To(BeEmpty())
	})
	BeforeEach(func() { temp = GinkgoT().TempDir() })

	// goRun runs the go command as a user would, with its own choice about cgo.
	goRun := func(env []string, args ...string) *gexec.Session {
		GinkgoHelper()
		command := exec.Command("go", args...)
		command.Dir = module.dir
		command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
			return strings.HasPrefix(variable, "CGO_ENABLED=") || strings.HasPrefix(variable, "GINKGO_")
		})
		command.Env = append(append(command.Env, "TMPDIR="+temp, "GOWORK=off"), env...)
		session, err := gexec.Start(command, GinkgoWriter, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { session.Interrupt().Wait(patience) })
		return session.Wait(buildPatience)
	}
	outputFolders := func() ([]string, error) { return filepath.Glob(filepath.Join(temp, "proxygate-*")) }

	It("passes the documented tests under go test, and leaves no folder", func() {
		session := goRun(nil, "test", "-count=1", "-v", "-timeout=30m")
		Expect(session).To(gexec.Exit(0))
		Expect(string(session.Out.Contents())).To(And(ContainSubstring("Ran 2 of 2 Specs"), ContainSubstring("--- PASS: TestACarelessDownloadIsCaught")))
		Expect(outputFolders()).To(BeEmpty())
	})

	It("makes a subtest of each file of a folder, and keeps the evidence of those that fail", func() {
		session := goRun([]string{"FAILING=yes"}, "test", "-count=1", "-v", "-run=TestFolders")
		Expect(session).To(gexec.Exit(1))
		kept, err := outputFolders()
		Expect(kept, err).To(HaveLen(1))
		Expect(string(session.Out.Contents())).To(And(
			ContainSubstring("--- PASS: TestFolders/scenarios/fetch.yaml"), ContainSubstring("--- FAIL: TestFolders/empty"),
			ContainSubstring("--- FAIL: TestFolders/bad/typo.yaml"), ContainSubstring("--- FAIL: TestFolders/bad/red.yaml"),
			ContainSubstring("curl dialled dl.example.test:443 directly"), ContainSubstring("proxygate evidence: "+filepath.Join(kept[0], "red")),
		))
	})

	It("runs specs side by side, attaches their reports, and keeps the evidence of those that fail", func() {
		session := goRun([]string{"FAILING=yes"}, "tool", "ginkgo", "-p", "--procs=2", "--json-report=ginkgo.json", "--", "-test.run=TestInstaller")
		Expect(session).To(gexec.Exit(1))

		var reports []types.Report
		decodeFile(filepath.Join(module.dir, "ginkgo.json"), &reports)
		Expect(reports).To(HaveExactElements(HaveField("SuiteConfig.ParallelTotal", 2)))
		specs := map[string]types.SpecReport{}
		for _, spec := range reports[0].SpecReports {
			specs[spec.FullText()] = spec
		}
		reported := func(verdict string) OmegaMatcher {
			return HaveField("ReportEntries", ContainElement(And(HaveField("Name", "proxygate report"), HaveField("Value.AsJSON", ContainSubstring(`"verdict":"`+verdict+`"`)))))
		}
		passed := HaveField("State", types.SpecStatePassed)
		failedWith := func(text string) OmegaMatcher { return HaveField("Failure.Message", ContainSubstring(text)) }
		Expect(specs).To(And(
			HaveLen(7),
			HaveKeyWithValue("installs behind a proxy", And(passed, reported("pass"))),
			HaveKeyWithValue("scenarios/fetch.yaml passes", And(passed, reported("pass"), HaveField("LeafNodeLocation.FileName", HaveSuffix("/folder_test.go")))),
			HaveKeyWithValue("failing empty holds scenarios", failedWith("holds no scenario")),
			HaveKeyWithValue("failing bad/typo.yaml passes", failedWith("typo.yaml:2")),
			HaveKeyWithValue("failing bad/red.yaml passes", And(failedWith("curl dialled dl.example.test:443 directly"), reported("fail"))),
			HaveKeyWithValue("failing shared first", failedWith("Expected the run not to bypass the proxy")),
			HaveKeyWithValue("failing shared last", And(passed, reported("fail"))),
		))

		var kept []string
		for _, name := range []string{"failing bad/red.yaml passes", "failing shared first"} {
			var entry types.ReportEntry
			Expect(specs[name].ReportEntries).To(ContainElement(HaveField("Name", "proxygate evidence"), &entry))
			Expect(harness.Check(entry.StringRepresentation(), nil)).To(matchers.Bypass())
			kept = append(kept, filepath.Dir(entry.StringRepresentation()))
		}
		Expect(outputFolders()).To(ConsistOf(kept))
	})
})
