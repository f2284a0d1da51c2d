package scenario

import "github.com/proxygate/proxygate/harness/internal/rules/noproxy"

// Component is a part of the system, and whether it is meant to use the proxy.
// Several entries may share a name, to match one component in several ways.
type Component struct {
	Name  string `json:"name"`
	Match Match  `json:"match"`
	Proxy Use    `json:"proxy"`
	// Optional says that a forbidden component need not exist, so component-unmatched does not report it.
	Optional bool `json:"optional,omitempty"`
	// Client names the client by whose rules the component's settings are judged, such as "go". By default it is told from the program.
	Client string `json:"client,omitempty"`
	// Undecided marks an allowed service of which nobody has said yet whether it needs the proxy. While it has none, each run warns of that.
	Undecided bool `json:"undecided,omitempty"`
}

// clientNames lists the values of a client key.
func clientNames() (names []string) {
	for _, client := range noproxy.Clients() {
		names = append(names, string(client))
	}
	return names
}

// Match holds globs, in which * matches any text. Every one that is set must match.
type Match struct {
	Unit string `json:"unit,omitempty"`
	// Exe matches the path or the base name of the executable, or of the script that it interprets.
	Exe string `json:"exe,omitempty"`
	// Task and Role match what an Ansible task started, not a service that was busy meanwhile.
	Task string `json:"task,omitempty"`
	Role string `json:"role,omitempty"`
	File string `json:"file,omitempty"`
	Node string `json:"node,omitempty"`
	// Pod matches "namespace/name".
	Pod string `json:"pod,omitempty"`
}

// Use says whether a component must, may or must not use the proxy.
type Use string

// A Required component must be seen using the proxy at least once, and an Allowed one may use it.
// Each running service of a Configured one must hold a working proxy setting, whether or not it fetches anything.
// A Forbidden one must have no proxied traffic and no proxy setting.
const (
	Required   Use = "required"
	Configured Use = "configured"
	Allowed    Use = "allowed"
	Forbidden  Use = "forbidden"
)

// Severity says whether a rule's findings are errors, warnings or left out. Only errors fail a run.
type Severity string

// The severities. Off leaves a rule's findings out of the report.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Off     Severity = "off"
)
