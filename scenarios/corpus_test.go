package scenarios_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/proxygate/proxygate/harness"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// corpusFault is a pair of scenarios in corpus/, and all that the red one must be blamed for.
type corpusFault struct {
	name string
	// kind is a letter of docs/corpus.md.
	kind string
	// A founding or fast fault is part of make test.
	founding, fast bool
	want           []blame
}

func (f corpusFault) file(colour string) string {
	return filepath.Join("corpus", f.name+"."+colour+".yaml")
}

func (f corpusFault) rules() []string {
	var rules []string
	for _, b := range f.want {
		if !slices.Contains(rules, b.rule) {
			rules = append(rules, b.rule)
		}
	}
	return rules
}

var descriptionKey = regexp.MustCompile(`(?m)^description:.*\n( .*\n)*`)

// body is a scenario's text without its description. It is empty if there is no such file, which a spec reports.
func (f corpusFault) body(colour string) string {
	data, _ := os.ReadFile(f.file(colour))
	return descriptionKey.ReplaceAllString(string(data), "")
}

// labelsOf labels a spec that serves these faults.
func labelsOf(faults ...corpusFault) Labels {
	switch {
	case slices.ContainsFunc(faults, func(f corpusFault) bool { return f.founding }):
		return Label("founding")
	case slices.ContainsFunc(faults, func(f corpusFault) bool { return f.fast }):
		return Label()
	}
	return Label("slow")
}

// byGreenTwin groups the faults whose green twins are the same scenario, so that it runs once.
func byGreenTwin(faults []corpusFault) [][]corpusFault {
	var groups [][]corpusFault
	index := map[string]int{}
	for _, fault := range faults {
		body := fault.body("green")
		if _, ok := index[body]; !ok {
			index[body], groups = len(groups), append(groups, nil)
		}
		groups[index[body]] = append(groups[index[body]], fault)
	}
	return groups
}

// blame is a finding without its wording. A field that is left out must be empty in the finding.
type blame struct {
	rule, cause string
	warning     bool
	// steps and nodes are joined by commas.
	steps, nodes    string
	exe, unit, task string
	target, file    string
}

var pythonMinor = regexp.MustCompile(`^(python3)\.\d+$`)

func blameOf(f evidence.Finding) blame {
	b := blame{
		rule: f.Rule, cause: f.Cause, warning: f.Severity == scenario.Warning,
		steps: cmp.Or(strings.Join(f.Steps, ","), f.Step), nodes: cmp.Or(strings.Join(f.Nodes, ","), f.Node),
		unit: f.Unit, target: f.Target, file: f.File,
	}
	// A service is blamed by its unit: the task is only what ran meanwhile.
	if f.Unit == "" {
		b.task = f.Task
		if f.Exe != "" {
			b.exe = pythonMinor.ReplaceAllString(path.Base(f.Exe), "$1")
		}
	}
	return b
}

// GomegaString prints a blame on one line, as it would be written in the table.
func (b blame) GomegaString() string {
	text := b.rule
	if b.warning {
		text += " (warning)"
	}
	for _, field := range [][2]string{
		{"cause", b.cause}, {"steps", b.steps}, {"nodes", b.nodes}, {"exe", b.exe},
		{"unit", b.unit}, {"task", b.task}, {"target", b.target}, {"file", b.file},
	} {
		if field[1] != "" {
			text += fmt.Sprintf(" %s: %q", field[0], field[1])
		}
	}
	return text
}

// blameExactly matches a report with these findings and no other, so a false alarm fails as a miss does.
func blameExactly(want []blame) OmegaMatcher {
	return WithTransform(func(report evidence.Report) []blame {
		var got []blame
		for _, f := range report.Findings {
			got = append(got, blameOf(f))
		}
		return got
	}, ConsistOf(want))
}

// runAlone runs one scenario as a user would.
func runAlone(ctx context.Context, file string) (status int, dir string, report evidence.Report) {
	GinkgoHelper()
	out := GinkgoT().TempDir()
	command := exec.CommandContext(ctx, binary, "run", "--out", out, file)
	command.Stdout, command.Stderr = GinkgoWriter, GinkgoWriter
	// An interrupt lets it remove its containers.
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(os.Interrupt) }, 25*time.Second
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		Expect(err).NotTo(HaveOccurred())
	}
	dir = filepath.Join(out, strings.TrimSuffix(filepath.Base(file), ".yaml"))
	data, err := os.ReadFile(filepath.Join(dir, "report.json"))
	Expect(err).NotTo(HaveOccurred())
	Expect(json.Unmarshal(data, &report)).To(Succeed())
	Expect(report.Gaps).To(BeEmpty())
	return command.ProcessState.ExitCode(), dir, report
}

// judgeWithout judges a saved run again with some rules turned off.
func judgeWithout(dir, file string, rules ...string) evidence.Report {
	GinkgoHelper()
	policy, err := scenario.Load(file)
	Expect(err).NotTo(HaveOccurred())
	severities := map[string]scenario.Severity{}
	maps.Copy(severities, policy.Rules)
	for _, rule := range rules {
		severities[rule] = scenario.Off
	}
	policy.Rules = severities
	// Ignoring a failed step leaves a gap, which is an error that comes with a result.
	result, err := harness.Check(dir, policy)
	Expect(result).NotTo(BeNil(), "%v", err)
	return result.Report
}

var _ = Describe("The corpus", Label("corpus"), func() {
	// The first run that needs an image builds it.
	const patience = NodeTimeout(15 * time.Minute)

	for _, fault := range corpusFaults {
		It("blames the right party, and no other, for "+fault.name, labelsOf(fault), patience, func(ctx context.Context) {
			red := fault.file("red")
			status, dir, report := runAlone(ctx, red)
			Expect(report).To(blameExactly(fault.want))
			Expect(status).To(Equal(1))

			Expect(judgeWithout(dir, red)).To(blameExactly(fault.want))
			for _, rule := range fault.rules() {
				By("noticing when " + rule + " is turned off")
				Expect(judgeWithout(dir, red, rule)).NotTo(blameExactly(fault.want))
			}
		})
	}

	for _, faults := range byGreenTwin(corpusFaults) {
		var names []string
		for _, fault := range faults {
			names = append(names, fault.name)
		}
		It("finds nothing in the green twin of "+strings.Join(names, ", "), labelsOf(faults...), patience, func(ctx context.Context) {
			status, _, report := runAlone(ctx, faults[0].file("green"))
			Expect(report).To(blameExactly(nil))
			Expect(status).To(BeZero())
		})
	}
})
