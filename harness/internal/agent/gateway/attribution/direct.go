package attribution

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// synWindow is how long after a connect its packets can still be arriving: Linux retries for about two minutes.
const synWindow = 3 * time.Minute

// stepWindow replaces it once the next step has begun. A connect that never left the
// node must not explain an unobserved one in a step where other rules may apply.
const stepWindow = time.Second

// dialling is what a node's observer has announced for one destination.
type dialling struct {
	last *wire.Attempt
	// earlierStep is set once the step of last is over.
	earlierStep bool
	// awaited counts the connects whose first SYN has not come, and ports says when the others' did.
	awaited int
	ports   map[uint16]time.Time
}

func (d *dialling) announce(attempt *wire.Attempt) {
	if d.last != nil && d.expired(attempt.Time) {
		d.awaited = 0
	}
	d.last, d.earlierStep = attempt, false
	d.awaited++
}

func (d *dialling) expired(now time.Time) bool {
	age := now.Sub(d.last.Time)
	return age >= synWindow || d.earlierStep && age >= stepWindow
}

// explains reports whether a SYN is an announced connect's. Each accounts for one source port, so that no other process hides behind it.
func (d *dialling) explains(syn Packet) bool {
	port := syn.From.Port()
	if first, known := d.ports[port]; known && syn.Time.Sub(first) < synWindow {
		return true
	}
	if d.awaited == 0 || d.expired(syn.Time) {
		return false
	}
	if d.ports == nil {
		d.ports = map[uint16]time.Time{}
	}
	d.awaited--
	d.ports[port] = syn.Time
	return true
}

func (t *Tracker) attempt(n *node, attempt wire.Attempt) {
	if attempt.Protocol == "" && slices.Contains(t.config.Proxies, attempt.To) {
		n.remember(attempt.Port, &connection{Attempt: attempt})
		return
	}
	dest := destination{attempt.Protocol, attempt.To}
	if n.dialled[dest] == nil {
		n.dialled[dest] = &dialling{}
	}
	n.dialled[dest].announce(&attempt)
	switch {
	case attempt.Canary:
		n.proof.Direct = attempt.Actor.PID != 0
	case attempt.Intent: // a flow only once a packet follows
	case attempt.Protocol == "" || n.first(note{dest, attempt.Actor.PID}):
		t.emitDirect(n, dest, attempt.Time, &attempt)
	}
}

// Packet is a SYN or a datagram that a node sent to the gateway's wire.
type Packet struct {
	Time time.Time
	// Node is the sender, if its MAC address tells.
	Node     string
	From, To netip.AddrPort
	Protocol string
}

// Packet adds a packet. One that no observer announced still becomes a flow, with no process.
func (t *Tracker) Packet(packet Packet) {
	n := cmp.Or(t.nodes[packet.Node], t.byAddr[packet.From.Addr()])
	if n == nil || packet.Protocol == "" && slices.Contains(t.config.Proxies, packet.To) {
		return
	}
	dest := destination{packet.Protocol, packet.To}
	switch d := n.dialled[dest]; {
	case d != nil && d.last.Canary:
		n.proof.OnWire = true
	case d != nil && packet.Protocol != "":
		if n.first(note{dest, d.last.Actor.PID}) {
			t.emitDirect(n, dest, packet.Time, d.last)
		}
	case d != nil && d.explains(packet):
	case n.first(note{dest, -int(packet.From.Port())}):
		t.emitDirect(n, dest, packet.Time, nil)
	}
}

func (n *node) first(key note) bool {
	if n.noted[key] {
		return false
	}
	n.noted[key] = true
	return true
}

func (t *Tracker) emitDirect(n *node, dest destination, at time.Time, attempt *wire.Attempt) {
	flow := evidence.Flow{Time: at, Route: evidence.Direct, Target: dest.to.String(), Step: t.phase.Step, Node: n.name, Protocol: dest.protocol}
	name, named := n.lookedUp[dest.to.Addr()]
	if !named {
		name, named = t.config.NameOf(dest.to.Addr())
	}
	if named {
		flow.Address, flow.Target = flow.Target, net.JoinHostPort(name, strconv.Itoa(int(dest.to.Port())))
	} else {
		flow.HostsEntry = n.hostsEntry(flow.Target, at)
	}
	t.attribute(&flow, attempt)
	t.noteRequester(&openFlow{Flow: flow})
	t.config.Emit(wire.Event{Flow: &flow})
}
