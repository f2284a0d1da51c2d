//go:build kubespray

package kubespray_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/proxygate/proxygate/harness/evidence"
)

// fix is an entry of a file fixes*.yaml.
type fix struct {
	Commit, Kind, Fault string
	Source              string
	Flags               []string
	Finding             finding
	Passes              bool
}

// liveFault is an entry of live.yaml.
type liveFault struct {
	Name, Fault string
	Flags       []string
	Findings    []finding
}

var _ = Describe("a fix in Kubespray's history", Label("fixes"), func() {
	for _, f := range slices.Concat(loadAll[[]fix]("fixes*.yaml")...) {
		// One commit may fix faults of two kinds.
		name := f.Commit + "-" + f.Kind
		Context(f.Commit+": "+f.Fault, Label(f.Kind, f.Commit), func() {
			It("is missed by its parent", func(ctx SpecContext) {
				report := gate(ctx, name+"-parent", f.Commit+"^", f.Flags...)
				Expect(report.Verdict).To(Equal(evidence.Fail))
				Expect(f.Finding.in(report)).To(ContainElement(HaveField("Source", ContainElement(HaveField("File", f.Source)))))
				if f.Finding.Rule != failedStep.Rule {
					Expect(failedStep.in(report)).To(BeEmpty())
				}
			})

			It("clears the finding", func(ctx SpecContext) {
				report := gate(ctx, name, f.Commit, f.Flags...)
				Expect(failedStep.in(report)).To(BeEmpty())
				Expect(f.Finding.in(report)).To(BeEmpty())
				if f.Passes {
					Expect(report.Verdict).To(Equal(evidence.Pass))
				}
			})
		})
	}
})

var _ = DescribeTable("a release's no_proxy", Label("releases"),
	func(ctx SpecContext, release string, verdict evidence.Verdict) {
		report := gate(ctx, release, release)
		Expect(failedStep.in(report)).To(BeEmpty())
		Expect(report.Verdict).To(Equal(verdict))
		if verdict == evidence.Fail {
			Expect(finding{Rule: "no-proxy-malformed"}.in(report)).NotTo(BeEmpty())
		}
	},
	Entry("is well formed in v2.18.0", "v2.18.0", evidence.Pass),
	Entry("is well formed in v2.21.0", "v2.21.0", evidence.Pass),
	Entry("is well formed in v2.23.3", "v2.23.3", evidence.Pass),
	Entry("is well formed in v2.24.1", "v2.24.1", evidence.Pass),
	Entry("is well formed in v2.25.0", "v2.25.0", evidence.Pass),
	Entry("is well formed in v2.26.1", "v2.26.1", evidence.Pass),
	Entry("is well formed in v2.27.0", "v2.27.0", evidence.Pass),
	Entry("is well formed in v2.28.1", "v2.28.1", evidence.Pass),
	Entry("is well formed in v2.29.1", "v2.29.1", evidence.Pass),
	Entry("is malformed in v2.30.0", "v2.30.0", evidence.Fail),
	Entry("is well formed in v2.31.0", "v2.31.0", evidence.Pass),
)

var _ = Describe("Kubespray's newest revision", Label("live"), func() {
	live := load[struct {
		Commit string
		Faults []liveFault
	}]("live.yaml")

	// This is the green twin of every fault below.
	It("passes with no flags", func(ctx SpecContext) {
		report := gate(ctx, "newest", live.Commit)
		Expect(report.Verdict).To(Equal(evidence.Pass))
		for _, f := range live.Faults {
			for _, want := range f.Findings {
				Expect(want.in(report)).To(BeEmpty(), f.Fault)
			}
		}
	})

	for _, f := range live.Faults {
		It("has the fault "+f.Name+": "+f.Fault, func(ctx SpecContext) {
			report := gate(ctx, f.Name, live.Commit, f.Flags...)
			Expect(f.Findings).NotTo(BeEmpty())
			Expect(finding{Step: "prepare*"}.in(report)).To(BeEmpty(), "Kubespray is blamed for the gate's own step")
			for _, want := range f.Findings {
				Expect(want.in(report)).NotTo(BeEmpty(), "%+v", want)
			}
		})
	}
})
