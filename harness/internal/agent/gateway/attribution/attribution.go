// Package attribution combines the records of the proxies, the observers and the
// gateway's sniffer into flows that name their process. It does no I/O.
//
// The caller must add a packet or a proxy's record only after it has added the
// attempts that the observers had seen by then.
package attribution

import (
	"encoding/json"
	"maps"
	"net/netip"
	"strconv"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// Config is what a Tracker knows of the lab.
type Config struct {
	Members []wire.Member
	Proxies []netip.AddrPort
	// NameOf gives the name for which the fake internet made up an address.
	NameOf func(netip.Addr) (string, bool)
	// Names gives the addresses of the lab's own hosts.
	Names map[string][]netip.Addr
	Emit  func(wire.Event)
}

// Tracker follows each connection from its process to the gateway, and emits flows. It is not safe for concurrent use.
type Tracker struct {
	config Config
	nodes  map[string]*node
	byAddr map[netip.Addr]*node
	step   string
	tasks  timeline
	// holders gives the ID of each set of variables seen in this step.
	holders     map[string]string
	holderCount int
	// open holds the exchanges that have begun, in case they never end.
	open map[exchangeKey]*openFlow
	// requesters holds the last flow of this step to each URL and host, to name who asked for a missing URL.
	requesters map[string]*openFlow
}

type node struct {
	name string
	// toProxy holds the last connections to a proxy from each source port, oldest first.
	toProxy map[uint16][]*connection
	// dialled holds the attempts at each destination.
	dialled map[destination]*dialling
	// noted holds the senders and destinations that already have a flow in this step, so that repeated datagrams give only one.
	noted map[note]bool
	// lookedUp names the lab's own addresses, once this node has asked for them.
	lookedUp map[netip.Addr]string
	proof    Proof
}

type destination struct {
	protocol string
	to       netip.AddrPort
}

type note struct {
	destination
	// sender is a process, or a source port where the process is unknown.
	sender int
}

// Proof says which records there are of a node's canaries, the two test connections that it makes after booting.
type Proof struct {
	// Direct is set once the observer has named the process of the direct connection.
	Direct bool
	// OnWire is set once the sniffer has seen that connection too.
	OnWire bool
	// Proxied is set once the proxy's record of the other connection has been matched with its process.
	Proxied bool
}

// New returns a Tracker that has seen nothing yet.
func New(config Config) *Tracker {
	t := &Tracker{config: config, nodes: map[string]*node{}, byAddr: map[netip.Addr]*node{}, open: map[exchangeKey]*openFlow{}}
	for _, member := range config.Members {
		n := &node{
			name: member.Name, toProxy: map[uint16][]*connection{}, dialled: map[destination]*dialling{}, lookedUp: map[netip.Addr]string{},
		}
		t.nodes[member.Name] = n
		for _, prefix := range member.Prefixes {
			t.byAddr[prefix.Addr()] = n
		}
	}
	t.Begin("")
	return t
}

// Begin starts a step. Later events belong to it.
func (t *Tracker) Begin(step string) {
	t.step, t.tasks, t.holders, t.requesters = step, timeline{}, map[string]string{}, map[string]*openFlow{}
	for _, n := range t.nodes {
		n.noted = map[note]bool{}
		maps.DeleteFunc(n.dialled, func(_ destination, d *dialling) bool { return d.last.Canary })
	}
}

// Proof returns the records of a node's canaries.
func (t *Tracker) Proof(name string) Proof { return t.nodes[name].proof }

// Task adds an event from the Ansible callback. It must come before the attempts that the task made.
func (t *Tracker) Task(event wire.TaskEvent) {
	t.tasks.add(event)
	t.config.Emit(wire.Event{Task: &event})
}

// Lookup adds a DNS query. It must come before the attempts that followed it.
func (t *Tracker) Lookup(client netip.Addr, lookup evidence.Lookup) {
	lookup.Step = t.step
	if n := t.byAddr[client.Unmap()]; n != nil {
		lookup.Node = n.name
		for _, addr := range t.config.Names[lookup.Name] {
			n.lookedUp[addr] = lookup.Name
		}
	}
	t.config.Emit(wire.Event{Lookup: &lookup})
}

// attribute names a flow's process and task, and passes on the process's proxy variables once a step.
func (t *Tracker) attribute(flow *evidence.Flow, attempt *wire.Attempt) {
	if attempt == nil {
		return
	}
	flow.Actor = attempt.Actor
	flow.Task, flow.Role = t.tasks.at(flow.Node, startOf(attempt, flow))
	if len(attempt.Settings) == 0 {
		return
	}
	holder := evidence.Holder{Kind: evidence.Seen, Actor: flow.Actor, Client: attempt.Client, Settings: attempt.Settings}
	holder.PID = 0 // a thousand runs of one command are one holder
	identity, _ := json.Marshal(wire.Seen{Node: flow.Node, Holder: holder})
	// IDs are counted, as a hash of the values would let the password be guessed from the output.
	if flow.Holder = t.holders[string(identity)]; flow.Holder == "" {
		t.holderCount++
		holder.ID = "h" + strconv.Itoa(t.holderCount)
		flow.Holder, t.holders[string(identity)] = holder.ID, holder.ID
		t.config.Emit(wire.Event{Seen: &wire.Seen{Node: flow.Node, Holder: holder}})
	}
}

// startOf is the moment whose task a flow belongs to. Ansible's own process outlives every task.
func startOf(attempt *wire.Attempt, flow *evidence.Flow) time.Time {
	if attempt.Since.IsZero() || flow.Node == wire.Controller || attempt.Since.After(flow.Time) {
		return flow.Time
	}
	return attempt.Since
}
