package report

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/scenario"
)

// errorFlows finds the flows behind a report's errors. A route is drawn as wrong only if a finding
// says so. That way, rules that are off, --only and a baseline apply to the picture as they do to the verdict.
type errorFlows map[evidence.Identity][]*evidence.Finding

func newErrorFlows(findings []evidence.Finding) errorFlows {
	b := errorFlows{}
	for i := range findings {
		if f := &findings[i]; f.Flow != nil && f.Severity == scenario.Error {
			id := component.IdentityOfFlow(f.Flow)
			b[id] = append(b[id], f)
		}
	}
	return b
}

// rule names the first rule that a flow breaks, or is "".
func (b errorFlows) rule(flow *evidence.Flow) string {
	for _, f := range b[component.IdentityOfFlow(flow)] {
		if flow.Route != f.Flow.Route || flow.Step != f.Step && !slices.Contains(f.Steps, flow.Step) || flow.Node != f.Node && !slices.Contains(f.Nodes, flow.Node) {
			continue
		}
		same := flow.Problem == f.Flow.Problem
		switch f.Rule {
		case rulebook.UnexpectedProxyUser, rulebook.InternalViaProxy:
			same = true
		case rulebook.StaleProxy:
			same = flow.Proxy == f.Flow.Proxy
		}
		if same {
			return f.Rule
		}
	}
	return ""
}

// whoOf names a row of the grid and a box of the picture: the component or, if there is none, the program or file.
func whoOf(name, node string, a evidence.Actor, file string) string {
	switch {
	case name != "":
	case a.Pod != "":
		// A static pod is named after its manifest and its node.
		name = "pod " + strings.TrimSuffix(a.Pod, "-"+node)
	case a.Unit != "":
		name = a.Unit
	case a.Script != "":
		name = path.Base(a.Script)
	default:
		name = cmp.Or(component.Program(a.Exe), file)
	}
	return label(name)
}
