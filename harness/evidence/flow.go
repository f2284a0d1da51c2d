// Package evidence holds the facts that a lab collects and the findings that
// rules draw from them. Its types are the formats of the output folder.
package evidence

import "time"

// Route is the way that a connection took.
type Route string

// The routes.
const (
	Proxied Route = "proxy"
	Direct  Route = "direct"
)

// Actor is the process behind a flow or a setting. Fields that do not apply are empty.
type Actor struct {
	Exe string `json:"exe,omitempty"`
	// Script is the file that Exe interprets, where Exe is a shell, Python or Perl.
	Script string `json:"script,omitempty"`
	PID    int    `json:"pid,omitempty"`
	// Unit is the systemd service. A process that a step or a login started has none.
	Unit string `json:"unit,omitempty"`
	// Pod is "namespace/name".
	Pod string `json:"pod,omitempty"`
	// Task is the Ansible task that started the process or, for a service or a pod, that ran meanwhile.
	Task string `json:"task,omitempty" redact:"name"`
	Role string `json:"role,omitempty"`
}

// Flow is a proxied request, a tunnel or a direct connection: a line of flows.jsonl.
type Flow struct {
	Time  time.Time `json:"time"`
	Route Route     `json:"route"`
	// Target is host:port. For a direct connection, host is the name that was looked up, if any.
	// It is empty for junk that names no target.
	Target string `json:"target"`
	Step   string `json:"step,omitempty"`
	Node   string `json:"node,omitempty"`
	Actor
	// Holder is the ID of the holder with the process's proxy variables; empty if it had none.
	Holder string `json:"holder,omitempty"`
	// TaskID is the ID of the Task that started the process. It is 0 where Task only names one that ran meanwhile.
	TaskID int `json:"task_id,omitempty"`
	// TaskStep is the step of that task, if it is not Step: a job can outlive the playbook that started it.
	TaskStep string `json:"task_step,omitempty"`
	// Container marks a process in a container that is no pod. Unit or Task then names what started the container.
	Container bool `json:"container,omitempty"`
	// Ancestry is set for a direct connection that left the node, if its process had no proxy variables.
	Ancestry *Ancestry `json:"ancestry,omitempty"`
	// Rival is another process that may have made this connection. Only a connection whose source
	// port was translated on the way to the proxy can have one, as it is matched with its process by time.
	Rival *Actor `json:"rival,omitempty"`

	// Protocol is "udp" or "icmp" for datagrams, and empty for TCP.
	Protocol string `json:"protocol,omitempty"`
	// Address is the ip:port that a direct connection dialled, where Target is a name.
	Address string `json:"address,omitempty"`
	// HostsEntry is what the node's /etc/hosts pairs with Target's host: an address for a name, or a name for an address.
	HostsEntry string `json:"hosts_entry,omitempty"`

	// Proxy is "first" or "second" in a lab.
	Proxy     string `json:"proxy,omitempty"`
	Method    string `json:"method,omitempty"`
	URL       string `json:"url,omitempty"`
	Status    int    `json:"status,omitempty"`
	UserAgent string `json:"user_agent,omitempty" redact:"text"`
	// Sent and Received count bytes from the client's side.
	Sent     int64   `json:"sent,omitempty"`
	Received int64   `json:"received,omitempty"`
	Millis   float64 `json:"ms,omitempty"`
	// Open marks a tunnel that had not closed when it was written down.
	Open bool `json:"open,omitempty"`
	// OpenedIn is set on a further record of a tunnel that an earlier step opened, and names that step.
	// There is one for each step in which the tunnel carried data while its proxy was not in force.
	// Sent and Received then count the bytes of this step alone.
	OpenedIn string  `json:"opened_in,omitempty"`
	Problem  Problem `json:"problem,omitempty"`
	// Detail explains Problem in words.
	Detail string `json:"detail,omitempty"`
}

// Ancestry says where a process came from, so that a rule can tell where it lost the proxy.
type Ancestry struct {
	// Parents is nearest first. It ends with the first one that had a proxy variable, or else just below sshd or systemd.
	// For a container, it goes on with the command that asked the container engine for it.
	Parents []Parent `json:"parents,omitempty"`
	// Cleared marks a process with neither PATH nor HOME in its environment, as after env -i.
	// That command replaces itself with the program, so it is never among the parents.
	Cleared bool `json:"cleared,omitempty"`
	// Through is a script, or env, that the nearest parent ran and that replaced itself with the process.
	// It is known only where that parent is bash, which names the command in $_.
	Through string `json:"through,omitempty"`
}

// Parent is an ancestor of a process.
type Parent struct {
	Exe    string `json:"exe"`
	Script string `json:"script,omitempty"`
	Unit   string `json:"unit,omitempty"`
	// Variables names the proxy variables that it was started with, leaving out no_proxy and empty ones.
	// What a shell exports later cannot be seen, except in the processes that it starts.
	Variables []string `json:"variables,omitempty"`
	// Cleared is as in Ancestry.
	Cleared bool `json:"cleared,omitempty"`
	// Reset marks a parent whose child got less than half of its other variables, as after env -i PATH=...
	Reset bool `json:"reset,omitempty"`
}

// Problem is what went wrong with a flow at the proxy.
type Problem string

// The problems.
const (
	AuthMissing    Problem = "auth-missing"
	AuthWrong      Problem = "auth-wrong"
	CARejected     Problem = "ca-rejected"
	Denied         Problem = "denied"
	PortDenied     Problem = "port-denied"
	Injected       Problem = "fault"
	Unreachable    Problem = "unreachable"
	NoHost         Problem = "no-host"
	TLSOnPlainPort Problem = "tls-on-plain-port"
	PlainOnTLSPort Problem = "plain-on-tls-port"
	OriginForm     Problem = "origin-form"
	HeaderTooLarge Problem = "header-too-large"
	Stalled        Problem = "stalled"
	Malformed      Problem = "malformed"
)

// Lookup is a DNS query: a line of lookups.jsonl. It is not a connection.
type Lookup struct {
	Time time.Time `json:"time"`
	Step string    `json:"step,omitempty"`
	Node string    `json:"node,omitempty"`
	Name string    `json:"name"`
	Type string    `json:"type"`
}

// Miss is a request for which the fake internet had nothing.
type Miss struct {
	Step string `json:"step,omitempty"`
	Node string `json:"node,omitempty"`
	Actor
	URL string `json:"url"`
}
