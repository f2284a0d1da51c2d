package rules

import (
	"fmt"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/internal/rules/noproxy"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
	"github.com/proxygate/proxygate/harness/internal/text/redact"
)

// judgeSettings reads the states in order. What a node had at boot is judged only if a step leaves it there.
func (j *judge) judgeSettings(states []*state) {
	byStep := map[string][]*state{}
	for _, s := range states {
		if s.Step != "" {
			j.judgeState(s)
			byStep[s.Step] = append(byStep[s.Step], s)
		}
	}
	for _, step := range j.steps {
		j.judgeConsistency(byStep[step.Name])
		for _, s := range byStep[step.Name] {
			j.judgeExpectations(step, s)
		}
	}
}

// judgeState applies the rules that need one snapshot. The order matters: one
// fault gives one finding, so later rules pass over what earlier ones reported.
func (j *judge) judgeState(s *state) {
	once := sightings{findings: j.found, at: s.at, seen: map[identity]*folded{}}
	j.judgeEffect(s, once)
	for _, h := range s.holders {
		j.judgeMalformed(h, once)
		j.judgeURLs(h, once)
	}
	for _, h := range s.holders {
		if h.forbidden() {
			judgeLeak(h, once)
		} else if !h.malformed {
			j.judgeStyle(h, once)
		}
	}
	// Services come first: a file that is an error for one of them is not also a warning.
	for _, services := range []bool{true, false} {
		for _, h := range s.holders {
			if h.isService() == services && !h.forbidden() && !h.malformed {
				j.judgeCoverage(h, once)
			}
		}
	}
	for _, place := range s.Exposed {
		once.add(identity{rule: rulebook.CredentialExposed, file: place.File}, func() evidence.Finding {
			f := evidence.Finding{
				Message: "the proxy's password is in " + place.File + ", which every user can read", Place: place,
				Hint: "Give the file mode 0600. systemd shows Environment= to every user, so for a service use an EnvironmentFile= of that mode.",
			}
			if at := strings.Index(place.Text, redact.Mask); at >= 0 {
				f.Mark = [2]int{at, at + len(redact.Mask)}
			}
			return f
		})
	}
	j.judgeUnread(s, once)
}

// sightings counts a finding once for a snapshot, in however many holders it shows.
type sightings struct {
	findings *findings
	at       stepNode
	seen     map[identity]*folded
}

func (s sightings) add(id identity, describe func() evidence.Finding) *folded {
	if s.seen[id] == nil {
		s.seen[id] = s.findings.add(id, s.at, describe)
	}
	return s.seen[id]
}

func judgeLeak(h *holder, once sightings) {
	for _, set := range h.effective() {
		// A no_proxy is pointed at only where no line names a proxy.
		if set.Meaning == evidence.NoProxy && h.firstProxy() != nil {
			continue
		}
		id := h.identify(rulebook.ProxyLeak, set)
		id.component, id.actor.Unit = h.component.Name, h.Unit
		if (h.Pod != "" || h.Kind == evidence.Manifest) && id.file != "" {
			// A pod and its manifest are one leak, though two components may match them.
			id.component = ""
		}
		found := once.add(id, func() evidence.Finding {
			f := h.point(set, 0, len(set.Value))
			f.Message = fmt.Sprintf("%s has %s, but the component %q must have no proxy setting", h.who(), phrase.List(h.names()), h.component.Name)
			f.Hint = "Remove the setting, and restart what read it."
			switch {
			case h.Kind == evidence.Manifest:
				f.Hint = "Run the tool that writes this manifest with no proxy variables, or with empty ones: kubeadm copies them from its own environment."
			case h.isProcess() && h.Unit == "" && h.Pod == "":
				f.Hint = "Give the proxy only to the commands that fetch from outside, not to a whole play or script."
			}
			return f
		})
		found.causes = include(found.causes, strings.ToLower(set.Name))
	}
}

func (j *judge) judgeMalformed(h *holder, once sightings) {
	for _, set := range h.effective() {
		if set.Meaning != evidence.NoProxy {
			continue
		}
		result := j.lints.lint(set.Value)
		if !result.Malformed() {
			continue
		}
		h.malformed = true
		first := result.Problems[0]
		id := h.identify(rulebook.NoProxyMalformed, set)
		id.cause = first.Cause
		once.add(id, func() evidence.Finding {
			f := h.point(set, first.Start, first.End)
			f.Message = fmt.Sprintf("%s is malformed: %s", h.subject(set), first.Message)
			f.Detail = otherProblems(result)
			f.Hint = repairHint("Write one list of hosts, joined by commas", result)
			return f
		})
	}
}

func (j *judge) judgeStyle(h *holder, once sightings) {
	for _, set := range h.effective() {
		if set.Meaning != evidence.NoProxy {
			continue
		}
		result := j.lints.lint(set.Value)
		if len(result.Problems) == 0 {
			continue
		}
		found := once.add(h.identify(rulebook.NoProxyStyle, set), func() evidence.Finding {
			first := result.Problems[0]
			f := h.point(set, first.Start, first.End)
			f.Message = fmt.Sprintf("%s: %s", h.subject(set), first.Message)
			f.Detail = otherProblems(result)
			f.Hint = repairHint("Tidy the list", result)
			return f
		})
		for _, problem := range result.Problems {
			found.causes = include(found.causes, problem.Cause)
		}
	}
}

func otherProblems(result noproxy.Result) string {
	var others []string
	for _, problem := range result.Problems[1:] {
		if problem.Malformed == result.Problems[0].Malformed && problem.Message != result.Problems[0].Message {
			others = include(others, "Also: "+problem.Message+".")
		}
	}
	return phrase.Join("\n", others...)
}

func repairHint(advice string, result noproxy.Result) string {
	const longest = 300
	if result.Repaired == "" || len(result.Repaired) > longest {
		return advice + ". proxygate noproxy lint proposes a repaired value."
	}
	return advice + ": " + result.Repaired
}

// lintCache remembers answers about values, since most holders of a run share a few.
type lintCache struct {
	results map[string]noproxy.Result
	missing map[coverage][]string
}

func newLintCache() *lintCache {
	return &lintCache{results: map[string]noproxy.Result{}, missing: map[coverage][]string{}}
}

func (c *lintCache) lint(value string) noproxy.Result {
	result, ok := c.results[value]
	if !ok {
		result = noproxy.Lint(value)
		c.results[value] = result
	}
	return result
}
