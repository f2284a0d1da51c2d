// Package flowview filters flows and formats each as one line.
package flowview

import (
	"cmp"
	"fmt"

	"github.com/proxygate/proxygate/fakeproxy/glob"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/component"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/text/plain"
	"github.com/proxygate/proxygate/harness/scenario"
)

// Filter holds globs. An empty field matches everything.
type Filter struct {
	Route evidence.Route
	// Target matches the host, or host:port.
	Target                           string
	Step, Node, Exe, Unit, Task, Pod string
}

// Matches reports whether a flow passes the filter.
func (f Filter) Matches(flow evidence.Flow) bool {
	for _, pair := range [][2]string{
		{string(f.Route), string(flow.Route)}, {f.Step, flow.Step}, {f.Node, flow.Node}, {f.Unit, flow.Unit}, {f.Task, flow.Task}, {f.Pod, flow.Pod},
	} {
		if pair[0] != "" && !glob.Match(pair[0], pair[1]) {
			return false
		}
	}
	if f.Target != "" && !glob.Match(f.Target, flow.Target) && !glob.Match(f.Target, zone.Host(flow.Target)) {
		return false
	}
	return f.Exe == "" || component.OfFlow([]scenario.Component{{Match: scenario.Match{Exe: f.Exe}}}, &flow) != nil
}

// Line formats a flow for a terminal.
func Line(flow evidence.Flow) string {
	line := fmt.Sprintf("%s %-6s %s %s: %s -> %s", flow.Time.Local().Format("15:04:05.000"), flow.Route,
		cmp.Or(flow.Step, "-"), cmp.Or(flow.Node, "-"), component.Name(flow.Actor), cmp.Or(flow.URL, flow.Target, "no target"))
	if flow.Status != 0 {
		line += fmt.Sprintf(" %d", flow.Status)
	}
	for _, remark := range []string{flow.Protocol, string(flow.Problem)} {
		if remark != "" {
			line += " (" + remark + ")"
		}
	}
	return plain.Line(line)
}
