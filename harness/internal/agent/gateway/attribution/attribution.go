// Package attribution joins what the proxies, the observers and the gateway's wire
// saw into flows that name their process. It is pure: the gateway feeds it.
//
// The caller keeps one order: whatever reached the gateway is entered only
// after the attempts that the nodes had seen by then.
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

// Config is what a ledger knows of the lab.
type Config struct {
	Members []wire.Member
	Proxies []netip.AddrPort
	// NameOf gives the name for which the fake internet made up an address.
	NameOf func(netip.Addr) (string, bool)
	// Names gives the addresses of the lab's own hosts.
	Names map[string][]netip.Addr
	Emit  func(wire.Event)
}

// Ledger is not safe for concurrent use.
type Ledger struct {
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
	// askers says who last asked a proxy for a URL or a host in this step.
	askers map[string]*openFlow
}

type node struct {
	name string
	// toProxy holds the last connections to a proxy from each source port, oldest first.
	toProxy map[uint16][]*connection
	// dialled holds the attempts at each destination.
	dialled map[destination]*dialling
	// noted holds what has been written down in this step and is not worth a second flow.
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

// Proof is how far a node's canaries have been seen.
type Proof struct {
	// Direct: the observer named the direct one. OnWire: the gateway saw it too. Proxied: the proxy's record was tied to its process.
	Direct, OnWire, Proxied bool
}

// New starts an empty ledger.
func New(config Config) *Ledger {
	l := &Ledger{config: config, nodes: map[string]*node{}, byAddr: map[netip.Addr]*node{}, open: map[exchangeKey]*openFlow{}}
	for _, member := range config.Members {
		n := &node{
			name: member.Name, toProxy: map[uint16][]*connection{}, dialled: map[destination]*dialling{}, lookedUp: map[netip.Addr]string{},
		}
		l.nodes[member.Name] = n
		for _, prefix := range member.Prefixes {
			l.byAddr[prefix.Addr()] = n
		}
	}
	l.Begin("")
	return l
}

// Begin files what follows under a step.
func (l *Ledger) Begin(step string) {
	l.step, l.tasks, l.holders, l.askers = step, timeline{}, map[string]string{}, map[string]*openFlow{}
	for _, n := range l.nodes {
		n.noted = map[note]bool{}
		maps.DeleteFunc(n.dialled, func(_ destination, d *dialling) bool { return d.last.Canary })
	}
}

// Proof tells how far a node's canaries have been seen.
func (l *Ledger) Proof(name string) Proof { return l.nodes[name].proof }

// Task enters news from Ansible. It must come before the attempts that the task made.
func (l *Ledger) Task(news wire.TaskNews) {
	l.tasks.add(news)
	l.config.Emit(wire.Event{Task: &news})
}

// Lookup enters a DNS query. It must come before the attempts that followed it.
func (l *Ledger) Lookup(client netip.Addr, lookup evidence.Lookup) {
	lookup.Step = l.step
	if n := l.byAddr[client.Unmap()]; n != nil {
		lookup.Node = n.name
		for _, addr := range l.config.Names[lookup.Name] {
			n.lookedUp[addr] = lookup.Name
		}
	}
	l.config.Emit(wire.Event{Lookup: &lookup})
}

// attribute names a flow's process and task, and passes on the process's proxy variables once a step.
func (l *Ledger) attribute(flow *evidence.Flow, attempt *wire.Attempt) {
	if attempt == nil {
		return
	}
	flow.Actor = attempt.Actor
	flow.Task, flow.Role = l.tasks.at(flow.Node, startOf(attempt, flow))
	if len(attempt.Settings) == 0 {
		return
	}
	holder := evidence.Holder{Kind: evidence.Seen, Actor: flow.Actor, Client: attempt.Client, Settings: attempt.Settings}
	holder.PID = 0 // a thousand runs of one command are one holder
	identity, _ := json.Marshal(wire.Seen{Node: flow.Node, Holder: holder})
	// IDs are counted, as a hash of the values would let the password be guessed from the output.
	if flow.Holder = l.holders[string(identity)]; flow.Holder == "" {
		l.holderCount++
		holder.ID = "h" + strconv.Itoa(l.holderCount)
		flow.Holder, l.holders[string(identity)] = holder.ID, holder.ID
		l.config.Emit(wire.Event{Seen: &wire.Seen{Node: flow.Node, Holder: holder}})
	}
}

// startOf is the moment whose task a flow belongs to. Ansible's own process outlives every task.
func startOf(attempt *wire.Attempt, flow *evidence.Flow) time.Time {
	if attempt.Since.IsZero() || flow.Node == wire.Controller || attempt.Since.After(flow.Time) {
		return flow.Time
	}
	return attempt.Since
}
