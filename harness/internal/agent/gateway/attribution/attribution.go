// Package attribution combines the records of the proxies, the observers and the
// gateway's sniffer into flows that name their process. It does no I/O.
//
// The caller must add a packet or a proxy's record only after it has added the
// attempts that the observers had seen by then.
package attribution

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/netip"
	"strconv"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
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
	// phase is the step under way, which began at began and followed the step previous.
	phase    wire.Phase
	began    time.Time
	previous string
	tasks    timeline
	// started holds the tasks of all steps, by the value of wire.TaskVariable.
	started map[string]span
	// workers gives that value for each of Ansible's worker processes in this step, by PID.
	workers map[int]string
	// added holds the addresses that have been reported as added.
	added map[evidence.AddedAddress]bool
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
	// hosts holds the node's /etc/hosts as it is now, and as it was before.
	hosts [2]wire.HostsFile
	proof Proof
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
	t := &Tracker{
		config: config, nodes: map[string]*node{}, byAddr: map[netip.Addr]*node{}, open: map[exchangeKey]*openFlow{},
		started: map[string]span{}, added: map[evidence.AddedAddress]bool{},
	}
	for _, member := range config.Members {
		n := &node{
			name: member.Name, toProxy: map[uint16][]*connection{}, dialled: map[destination]*dialling{}, lookedUp: map[netip.Addr]string{},
		}
		t.nodes[member.Name] = n
		for _, prefix := range member.Prefixes {
			t.byAddr[prefix.Addr()] = n
		}
	}
	t.Begin(wire.Phase{})
	return t
}

// Begin starts a step. Later events belong to it.
func (t *Tracker) Begin(phase wire.Phase) {
	t.previous, t.phase, t.began = t.phase.Step, phase, time.Now()
	t.workers = map[int]string{}
	for _, open := range t.open {
		open.sentBefore, open.receivedBefore, open.usedAgain = open.Sent, open.Received, false
	}
	t.tasks, t.holders, t.requesters = timeline{}, map[string]string{}, map[string]*openFlow{}
	for _, n := range t.nodes {
		n.noted = map[note]bool{}
		maps.DeleteFunc(n.dialled, func(_ destination, d *dialling) bool { return d.last.Canary })
		for _, d := range n.dialled {
			d.earlierStep = true
		}
	}
}

// Proof returns the records of a node's canaries.
func (t *Tracker) Proof(name string) Proof { return t.nodes[name].proof }

// Task adds an event from the Ansible callback. It must come before the attempts that the task made.
func (t *Tracker) Task(event wire.TaskEvent) {
	variable := strconv.Itoa(event.ID) + " " + t.phase.Step
	switch event.State {
	case wire.Forked:
		t.workers[event.PID] = variable
		return
	case wire.TaskStarted:
		started := span{id: event.ID, step: t.phase.Step, host: event.Host, task: event.Task, role: event.Role, unmarked: event.Unmarked, start: event.Nanos}
		t.tasks, t.started[variable] = append(t.tasks, started), started
	case wire.TaskDone, wire.TaskFailed:
		t.tasks.end(event)
	default:
	}
	t.config.Emit(wire.Event{Task: &event})
}

// Lookup adds a DNS query. It must come before the attempts that followed it.
func (t *Tracker) Lookup(client netip.Addr, lookup evidence.Lookup) {
	lookup.Step = t.phase.Step
	if n := t.byAddr[client.Unmap()]; n != nil {
		lookup.Node = n.name
		for _, addr := range t.config.Names[lookup.Name] {
			n.lookedUp[addr] = lookup.Name
		}
	}
	t.config.Emit(wire.Event{Lookup: &lookup})
}

// AddedAddress adds an address that a node gave itself. The node may then use it as a source address.
func (t *Tracker) AddedAddress(name string, prefix netip.Prefix) {
	t.byAddr[prefix.Addr()] = t.nodes[name]
	if added := (evidence.AddedAddress{Node: name, Prefix: prefix}); !t.added[added] {
		t.added[added] = true
		t.config.Emit(wire.Event{AddedAddress: &added})
	}
}

// Observed adds what a node's observer saw.
func (t *Tracker) Observed(name string, seen wire.Observations) {
	n := t.nodes[name]
	if seen.Hosts != nil {
		n.hosts = [2]wire.HostsFile{*seen.Hosts, n.hosts[0]}
	}
	for _, attempt := range seen.Attempts {
		t.attempt(n, attempt)
	}
	for _, call := range seen.StandInCalls {
		flow := evidence.Flow{Time: call.Time, Step: t.phase.Step, Node: name}
		t.attribute(&flow, &call.Attempt)
		t.config.Emit(wire.Event{StandInCall: &evidence.StandInCall{
			Step: flow.Step, Node: name, StandIn: call.StandIn, Actor: flow.Actor, TaskID: flow.TaskID,
			Unanswered: call.Unanswered, Guessed: call.Guessed, Args: call.Args, Problem: call.Problem,
		}})
	}
	for _, failed := range seen.FailedLookups {
		flow := evidence.Flow{Time: failed.Time, Route: evidence.Direct, Target: failed.Name, Step: t.phase.Step, Node: name}
		if failed.To.IsValid() {
			flow.Address = failed.To.String()
		}
		// A query of a step's last second is still under way when that step ends.
		if failed.Time.Before(t.began) {
			flow.Step = t.previous
		}
		t.attribute(&flow, &failed.Attempt)
		t.config.Emit(wire.Event{FailedLookup: &flow})
	}
}

// hostsEntry returns the address that the node's /etc/hosts gave a name at some time, or its name for an address.
func (n *node) hostsEntry(target string, at time.Time) (entry string) {
	file := n.hosts[0]
	if file.Modified.After(at) {
		file = n.hosts[1]
	}
	host := zone.Host(target)
	if address, listed := file.Addresses[host]; listed {
		return address.String()
	}
	if address, err := netip.ParseAddr(host); err == nil && address.IsGlobalUnicast() && !wire.InSubnets(address) {
		for name, listed := range file.Addresses {
			// The longest of an address's names is the one with the domain.
			if listed == address && cmp.Or(cmp.Compare(len(name), len(entry)), cmp.Compare(name, entry)) > 0 {
				entry = name
			}
		}
	}
	return entry
}

// attribute names a flow's process and task, and passes on the process's proxy variables once a step.
func (t *Tracker) attribute(flow *evidence.Flow, attempt *wire.Attempt) {
	if attempt == nil {
		return
	}
	flow.Actor, flow.Container, flow.Ancestry = attempt.Actor, attempt.Container, attempt.Ancestry
	variable := attempt.Task
	if flow.Node == wire.Controller {
		variable = cmp.Or(variable, t.workers[flow.PID])
	}
	task, exact := t.started[variable]
	byTask := flow.Unit == "" && flow.Pod == ""
	if !exact {
		task = t.tasks.at(flow.Node, startOf(attempt, flow), byTask)
	}
	flow.Task, flow.Role = task.task, task.role
	if byTask {
		flow.TaskID = task.id
		if task.step != flow.Step {
			flow.TaskStep = task.step
		}
	}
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
