package rules

import (
	"fmt"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// judgeMalformed is the rule no-proxy-malformed.
func (j *judge) judgeMalformed(s *holders.State) {
	for _, h := range s.All {
		for _, set := range h.Effective() {
			result := j.lints.Of(h, set)
			if !result.Malformed() {
				continue
			}
			id := identifySetting(rulebook.NoProxyMalformed, h, set)
			id.Cause = result.Problems[0].Cause
			j.found.addOnce(id, s, func() evidence.Finding {
				return describeLint(h, set, result, "%s is malformed: %s", "Write one list of hosts, joined by commas")
			}).addVariables(set.Name)
		}
	}
}

// hasWorseFault reports whether a holder's no_proxy is malformed or must not be there at all.
// The other rules about no_proxy then stay silent, so that one fault gives one finding.
func (j *judge) hasWorseFault(h *holders.Holder) bool {
	return h.Forbidden() || j.lints.Malformed(h) != nil
}

// judgeStyle is the rule no-proxy-style.
func (j *judge) judgeStyle(s *holders.State) {
	for _, h := range s.All {
		if j.hasWorseFault(h) {
			continue
		}
		for _, set := range h.Effective() {
			result := j.lints.Of(h, set)
			for _, problem := range result.Problems {
				j.found.addOnce(identifySetting(rulebook.NoProxyStyle, h, set), s, func() evidence.Finding {
					return describeLint(h, set, result, "%s: %s", "Tidy the list")
				}).addCauses(problem.Cause)
			}
		}
	}
}

// describeLint points at a value's first problem. format takes the setting and the problem.
func describeLint(h *holders.Holder, set *evidence.Setting, result noproxy.Result, format, advice string) evidence.Finding {
	first := result.Problems[0]
	f := pointAtPart(h, set, first.Start, first.End)
	f.Message = fmt.Sprintf(format, h.Subject(set), first.Message)
	var others []string
	for _, problem := range result.Problems[1:] {
		if problem.Malformed == first.Malformed && problem.Message != first.Message {
			others = include(others, "Also: "+problem.Message+".")
		}
	}
	f.Detail = phrase.Join("\n", others...)
	const longest = 300
	if f.Hint = advice + ": " + result.Repaired; result.Repaired == "" || len(result.Repaired) > longest {
		f.Hint = advice + ". proxygate noproxy lint proposes a repaired value."
	}
	return f
}
