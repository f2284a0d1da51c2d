package wire

import (
	"net/netip"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
)

// The calls with which a node reports what happens on it.
const (
	// Drain returns what the observer has seen since the last call. With true, as at
	// the end of a step, it also counts the lookups that still have no answer as failed.
	Drain Method[bool, Observations] = "/drain"
	// NextAddress waits until the node adds or removes an address of its own.
	NextAddress Method[None, AddressChange] = "/next-address"
	// Settle waits, for a limited time, for the work that a step has left behind, and returns what is still not done.
	Settle Method[None, []evidence.Pending] = "/settle"
)

// Observations is what a node has recorded since it was last asked.
type Observations struct {
	Attempts      []Attempt      `json:",omitempty"`
	FailedLookups []FailedLookup `json:",omitempty"`
	StandInCalls  []StandInCall  `json:",omitempty"`
	Tasks         []TaskEvent    `json:",omitempty"`
	// Hosts is set if /etc/hosts has changed.
	Hosts *HostsFile `json:",omitempty"`
	// Lost says why some attempts are missing.
	Lost string `json:",omitempty"`
}

// The protocols besides TCP, whose name is empty.
const (
	UDP  = "udp"
	ICMP = "icmp"
)

// Attempt is a process's try at reaching an address, caught before the kernel acts on it.
type Attempt struct {
	Time     time.Time
	To       netip.AddrPort
	Protocol string `json:",omitempty"`
	// Intent marks a datagram socket that was only connected: programs do that to pick a source address.
	Intent bool `json:",omitempty"`
	// Port is the source port of a connection to a proxy.
	Port uint16 `json:",omitempty"`
	// Nested marks a process in a network namespace of its own, whose port may be translated.
	Nested bool `json:",omitempty"`
	// Canary marks the lab's own test connection.
	Canary bool `json:",omitempty"`
	Actor  evidence.Actor
	// Container and Ancestry are as in evidence.Flow.
	Container bool               `json:",omitempty"`
	Ancestry  *evidence.Ancestry `json:",omitempty"`
	// Task is the value of TaskVariable in the process or its nearest ancestor.
	// Without one, Since is when sshd started the command that the process descends from.
	Task     string             `json:",omitempty"`
	Since    time.Time          `json:",omitzero"`
	Client   string             `json:",omitempty"`
	Settings []evidence.Setting `json:",omitempty"`
}

// FailedLookup is a name for which a process got no address. Its Attempt is the query to a DNS server.
type FailedLookup struct {
	Attempt
	// Name is empty if the query never left the node.
	Name string
}

// AddressChange is an address that a node has added to one of its interfaces, or removed.
type AddressChange struct {
	Prefix  netip.Prefix
	Removed bool
}

// HostsFile is a node's /etc/hosts.
type HostsFile struct {
	Modified time.Time
	// Addresses has the first address of each name, which is in lower case.
	Addresses map[string]netip.Addr
}
