//go:build kubespray

// Package kubespray_test runs the gate on revisions of real Kubespray, from the clone that KUBESPRAY names.
package kubespray_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"go.yaml.in/yaml/v4"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/evidence"
)

func TestKubespray(t *testing.T) {
	RegisterFailHandler(Fail)
	suite, reporter := GinkgoConfiguration()
	suite.FailOnEmpty = true
	RunSpecs(t, "Kubespray", Label("kubespray"), suite, reporter)
}

var proxygate string

var _ = SynchronizedBeforeSuite(func() []byte {
	Expect(os.Getenv("KUBESPRAY")).To(BeADirectory(), "set KUBESPRAY to a clone of kubernetes-sigs/kubespray")
	path, err := gexec.BuildWithEnvironment("github.com/proxygate/proxygate/cmd/proxygate", []string{"CGO_ENABLED=0"})
	Expect(err).NotTo(HaveOccurred())
	return []byte(path)
}, func(path []byte) { proxygate = string(path) })

var _ = SynchronizedAfterSuite(func() {}, gexec.CleanupBuildArtifacts)

// load reads a data file while the tree of specs is built, where a failure can only be a panic.
func load[T any](name string) T {
	var value T
	data, err := os.ReadFile(name)
	if err == nil {
		err = yaml.Load(data, &value, yaml.WithKnownFields())
	}
	if err != nil {
		panic(err)
	}
	return value
}

// loadAll reads every data file that matches a glob.
func loadAll[T any](pattern string) (all []T) {
	names, err := filepath.Glob(pattern)
	if err != nil {
		panic(err)
	}
	for _, name := range names {
		all = append(all, load[T](name))
	}
	return all
}

var outDir = filepath.Join("..", "..", "proxygate-out", "kubespray")

// The suite takes hours, so each result is added to results.txt as soon as it is known.
var _ = ReportAfterEach(func(spec SpecReport) {
	if spec.State.Is(types.SpecStateSkipped) {
		return
	}
	Expect(os.MkdirAll(outDir, 0o755)).To(Succeed())
	file, err := os.OpenFile(filepath.Join(outDir, "results.txt"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	Expect(err).NotTo(HaveOccurred())
	_, err = fmt.Fprintf(file, "%s\t%s\t%.0fs\t%s\n", spec.StartTime.Format(time.DateTime), spec.State, spec.RunTime.Seconds(), spec.FullText())
	Expect(errors.Join(err, file.Close())).To(Succeed())
})

// gate runs proxygate kubespray as a user would, with one profile. A run with no verdict fails the spec.
// The output, which takes long to make again, stays under proxygate-out/kubespray.
func gate(ctx SpecContext, name, rev string, flags ...string) evidence.Report {
	GinkgoHelper()
	out := filepath.Join(outDir, name)
	Expect(os.RemoveAll(out)).To(Succeed())
	cmd := exec.CommandContext(ctx, proxygate, slices.Concat([]string{"kubespray", "--out", out, "--rev", rev}, flags, []string{os.Getenv("KUBESPRAY")})...)
	// An interrupt, unlike a kill, lets it remove its lab.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	_ = cmd.Run() // the exit status is checked below
	GinkgoWriter.Println(output.String())
	Expect(cmd.ProcessState.ExitCode()).To(BeElementOf(0, 1))

	reports, err := filepath.Glob(filepath.Join(out, "kubespray*", "report.json"))
	Expect(reports, err).To(HaveLen(1))
	data, err := os.ReadFile(reports[0])
	Expect(err).NotTo(HaveOccurred())
	var report evidence.Report
	Expect(json.Unmarshal(data, &report)).To(Succeed())
	Expect(report.Gaps).To(BeEmpty())
	Expect(report.Verdict).To(Equal([]evidence.Verdict{evidence.Pass, evidence.Fail}[cmd.ProcessState.ExitCode()]))
	return report
}

// finding picks findings out of a report. Its fields are globs; Text is part of the message or the detail.
type finding struct {
	Rule, Step, Node, Component, Unit, Task, Target, File, Text string
}

func (want finding) in(report evidence.Report) []evidence.Finding {
	return slices.DeleteFunc(slices.Clone(report.Findings), func(f evidence.Finding) bool {
		for _, pair := range [][2]string{
			{want.Rule, f.Rule}, {want.Step, f.Step}, {want.Node, f.Node}, {want.Component, f.Component},
			{want.Unit, f.Unit}, {want.Task, f.Task}, {want.Target, f.Target}, {want.File, f.File},
		} {
			if pair[0] != "" && !glob.Match(pair[0], pair[1]) {
				return true
			}
		}
		return !strings.Contains(f.Message+f.Detail, want.Text)
	})
}

var failedStep = finding{Rule: "step-failed"}
