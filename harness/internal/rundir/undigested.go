package rundir

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/scenario"
)

// checkWithoutDigests looks for signs that a run of the first release, which saved no digests, has lost the end of its
// scenario. That file ends with the steps, the components and the rules, and run.json and report.json name some of each.
func (s *Saved) checkWithoutDigests() {
	lacks := func(what, name, witness string) {
		addGaps(&s.Run, []evidence.Gap{damaged("%s was cut short or changed after the run: it lacks %s %q, which %s shows that it had", ScenarioFile, what, name, witness)})
	}
	sc := s.Scenario
	// A step that ran last must be in the scenario. An earlier one may have been renamed before a rerun.
	if n := len(s.Run.Steps); n > 0 && !slices.ContainsFunc(sc.Steps, func(step scenario.Step) bool { return step.Name == s.Run.Steps[n-1].Name }) {
		lacks("the step", s.Run.Steps[n-1].Name, RunFile)
	}
	var judged evidence.Report
	data, err := os.ReadFile(filepath.Join(s.Dir, ReportFile))
	if err != nil || json.Unmarshal(withoutBOM(data), &judged) != nil {
		if len(sc.Components) == 0 {
			sc.Notes = append(sc.Notes, "the saved scenario has no components, and this run has no digests and no "+ReportFile+" to confirm that it never had any")
		}
		return
	}
	for _, f := range slices.Concat(judged.Findings, judged.Accepted) {
		switch {
		case f.Component != "" && !slices.ContainsFunc(sc.Components, func(c scenario.Component) bool { return c.Name == f.Component }):
			lacks("the component", f.Component, ReportFile)
		case f.Rule == rulebook.UnexpectedProxyUser && len(sc.Components) == 0:
			lacks("the key", "components", ReportFile)
		case f.Severity == scenario.Error && warnedByDefault(f, sc) && sc.Rules[f.Rule] == "":
			lacks("a severity for the rule", f.Rule, ReportFile)
		}
	}
}

// warnedByDefault reports whether the first release is known to have made a finding a warning, unless the scenario said otherwise.
func warnedByDefault(f evidence.Finding, sc *scenario.Scenario) bool {
	switch f.Rule {
	case rulebook.MirrorMiss:
		return sc.Internet.Mirror == ""
	case rulebook.NoProxyIncomplete:
		return f.Unit == "" && f.Pod == "" && f.File == "" // a process that is no service
	}
	return slices.ContainsFunc(rulebook.All(), func(r rulebook.Rule) bool { return r.Name == f.Rule && r.Default == string(scenario.Warning) })
}
