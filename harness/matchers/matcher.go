// Package matchers has Gomega matchers for a *harness.Result, or for the part of it that In selects:
//
//	Expect(run).NotTo(Bypass())
//	Expect(In(run).Unit("containerd.service")).To(UseProxyFor("registry.k8s.io"))
//
// A question that the evidence cannot answer is an error, which fails To and NotTo
// alike: missing evidence, a name that the run does not know, or the absence of
// something from a step that failed half-way.
package matchers

import (
	"fmt"
	"strings"

	"github.com/onsi/gomega/types"

	"github.com/proxygate/proxygate/harness"
)

// matcher asks one question of a selection.
type matcher struct {
	// claim completes "Expected the run to".
	claim string
	// ask may give details beside an error.
	ask func(*view) (answer, error)

	subject string
	answer  answer
}

// answer says whether a claim holds, and what shows it.
type answer struct {
	holds   bool
	details string
}

func newMatcher(claim string, ask func(*view) (answer, error)) types.GomegaMatcher {
	return &matcher{claim: claim, ask: ask}
}

func (m *matcher) Match(actual any) (bool, error) {
	var selection Selection
	switch actual := actual.(type) {
	case *harness.Result:
		selection = In(actual)
	case Selection:
		selection = actual
	default:
		return false, fmt.Errorf("cannot expect a %T to %s: give a *harness.Result, or a part of one from In", actual, m.claim)
	}
	m.subject, m.answer = selection.String(), answer{}
	v, err := newView(selection)
	if err == nil {
		m.answer, err = m.ask(v)
	}
	if err != nil {
		return false, fmt.Errorf("cannot tell whether %s did %s:\n%w%s", m.subject, m.claim, err, below(m.answer.details))
	}
	return m.answer.holds, nil
}

func (m *matcher) FailureMessage(any) string {
	return fmt.Sprintf("Expected %s to %s.%s", m.subject, m.claim, below(m.answer.details))
}

func (m *matcher) NegatedFailureMessage(any) string {
	return fmt.Sprintf("Expected %s not to %s.%s", m.subject, m.claim, below(m.answer.details))
}

func below(details string) string {
	if details == "" {
		return ""
	}
	return "\n" + strings.TrimSuffix(details, "\n")
}
