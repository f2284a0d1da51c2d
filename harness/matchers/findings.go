package matchers

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onsi/gomega/types"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/rules"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Pass succeeds if a whole run's verdict is pass. Its negation wants fail: an inconclusive run satisfies neither.
func Pass() types.GomegaMatcher {
	return newMatcher("pass", func(v *view) (answer, error) {
		if v.step != "" || v.node != "" || v.picksPrograms() {
			return answer{}, errors.New("only a whole run has a verdict: for a part, use HaveFinding")
		}
		return answer{v.result.Report.Verdict == evidence.Pass, v.result.String()}, nil
	})
}

// HaveFinding succeeds if the report has an error or a warning of a rule, such as "proxy-leak", that blames the selection.
func HaveFinding(rule string) types.GomegaMatcher {
	return newMatcher("have a finding of "+rule, func(v *view) (answer, error) {
		if err := rules.CheckOnly([]string{rule}); err != nil {
			return answer{}, err
		}
		if v.result.Scenario.Rules[rule] == scenario.Off {
			return answer{}, fmt.Errorf("the scenario turns %s off", rule)
		}
		var found []evidence.Finding
		var others []string
		for _, f := range v.result.Report.Findings {
			if f.Rule == rule && v.isBlamedBy(f) {
				found = append(found, f)
			} else {
				others = append(others, f.Rule+": "+f.Message)
			}
		}
		if len(found) > 0 {
			return answer{true, describeFindings(found)}, nil
		}
		if len(others) == 0 {
			return answer{details: "The run has no findings."}, v.checkAbsence()
		}
		return answer{details: section("The run's findings:", others)}, v.checkAbsence()
	})
}

func (v *view) isBlamedBy(f evidence.Finding) bool {
	if v.step != "" && v.step != f.Step && !slices.Contains(f.Steps, v.step) {
		return false
	}
	s := v.Selection
	// Some findings name only a component, and some name none.
	if f.Component == s.component {
		s.component = ""
	}
	return slices.ContainsFunc(append([]string{f.Node}, f.Nodes...), func(node string) bool {
		return v.at(v.step, node) && s.picks(v.result.Scenario.Components, node, f.Actor, []string{f.File})
	})
}
