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
	Task string `json:"task,omitempty"`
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

	// Protocol is "udp" for datagrams, and otherwise empty.
	Protocol string `json:"protocol,omitempty"`
	// Address is the ip:port that a direct connection dialled, where Target is a name.
	Address string `json:"address,omitempty"`

	// Proxy is "first" or "second" in a lab.
	Proxy     string `json:"proxy,omitempty"`
	Method    string `json:"method,omitempty"`
	URL       string `json:"url,omitempty"`
	Status    int    `json:"status,omitempty"`
	UserAgent string `json:"user_agent,omitempty"`
	// Sent and Received count bytes from the client's side.
	Sent     int64   `json:"sent,omitempty"`
	Received int64   `json:"received,omitempty"`
	Millis   float64 `json:"ms,omitempty"`
	// Open marks a tunnel that had not closed when it was written down.
	Open    bool    `json:"open,omitempty"`
	Problem Problem `json:"problem,omitempty"`
	// Detail explains Problem in words.
	Detail string `json:"detail,omitempty"`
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
