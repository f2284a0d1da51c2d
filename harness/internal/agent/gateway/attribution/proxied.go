package attribution

import (
	"cmp"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

const (
	// maxRequesters bounds the memory spent on naming who wanted a missing URL.
	maxRequesters = 10_000
	// maxPerPort bounds the memory spent on attempts that no proxy accepted.
	maxPerPort = 64
	// acceptWindow is how long before a connection was accepted its attempt may lie, where no port ties the two.
	acceptWindow = time.Second
	// idleBytes is what a tunnel may carry and still count as idle. It covers an HTTP/2
	// ping, or the records that close a TLS session, but no request with its answer.
	idleBytes = 128
)

// Exchange is a proxy's record of a request or a tunnel: once when it begins, with Flow.Open set, and once when it ends.
type Exchange struct {
	ID     uint64
	Client netip.AddrPort
	// Accepted tells apart the connections that came from one port.
	Accepted time.Time
	Flow     evidence.Flow
}

type exchangeKey struct {
	proxy string
	id    uint64
}

type openFlow struct {
	evidence.Flow
	client          netip.AddrPort
	canary, written bool
	// reported is the problem that the flow had when it was written.
	reported evidence.Problem
	// sentBefore and receivedBefore are the byte counts when this step began, and usedAgain is set once this step has a record of the flow.
	sentBefore, receivedBefore int64
	usedAgain                  bool
}

// connection is an attempt at a proxy, and the accepted connection that it has been tied to.
type connection struct {
	wire.Attempt
	accepted time.Time
	// rival is set if the match was made by time, and another program had connected too.
	rival *evidence.Actor
}

// Exchange adds a proxy's record.
func (t *Tracker) Exchange(exchange Exchange) {
	key := exchangeKey{exchange.Flow.Proxy, exchange.ID}
	begun := t.open[key]
	if begun == nil {
		begun = t.begin(exchange)
		t.open[key] = begun
	}
	flow := exchange.Flow
	flow.Step, flow.Node, flow.Actor, flow.Holder, flow.HostsEntry = begun.Step, begun.Node, begun.Actor, begun.Holder, begun.HostsEntry
	flow.TaskID, flow.TaskStep, flow.Container, flow.Rival = begun.TaskID, begun.TaskStep, begun.Container, begun.Rival
	begun.Flow = flow
	if flow.Open {
		return
	}
	delete(t.open, key)
	// A flow that Flush emitted while it was open is emitted again only if it has failed since.
	if !begun.canary && (!begun.written || flow.Problem != begun.reported) {
		t.config.Emit(wire.Event{Flow: &flow})
	}
	t.emitLaterUse(begun)
}

// emitLaterUse records what a tunnel of an earlier step has carried in this one, if its proxy is not in force.
func (t *Tracker) emitLaterUse(open *openFlow) {
	flow := open.Flow
	flow.Sent, flow.Received = flow.Sent-open.sentBefore, flow.Received-open.receivedBefore
	if open.usedAgain || flow.Step == t.phase.Step || t.phase.Step == "" || flow.Proxy == string(t.phase.Proxy) || flow.Sent+flow.Received <= idleBytes {
		return
	}
	open.usedAgain = true
	if flow.TaskID != 0 {
		flow.TaskStep = cmp.Or(flow.TaskStep, flow.Step)
	}
	flow.OpenedIn, flow.Step, flow.Time, flow.Millis = flow.Step, t.phase.Step, t.began, 0
	t.config.Emit(wire.Event{Flow: &flow})
}

// Progress updates the exchanges that have begun and not ended, so that Flush and Begin know their status and sizes.
func (t *Tracker) Progress(open []Exchange) {
	for _, exchange := range open {
		if t.open[exchangeKey{exchange.Flow.Proxy, exchange.ID}] != nil {
			t.Exchange(exchange)
		}
	}
}

func (t *Tracker) begin(exchange Exchange) *openFlow {
	begun := &openFlow{Flow: exchange.Flow, client: exchange.Client}
	begun.Step = t.phase.Step
	if n := t.byAddr[exchange.Client.Addr().Unmap()]; n != nil {
		begun.Node = n.name
		begun.HostsEntry = n.hostsEntry(begun.Target, begun.Time)
		if c := n.claim(exchange); c != nil {
			begun.canary, begun.Rival, n.proof.Proxied = c.Canary, c.rival, n.proof.Proxied || c.Canary
			t.attribute(&begun.Flow, &c.Attempt)
		}
	}
	t.noteRequester(begun)
	return begun
}

// remember adds to a port's connections. The port can be used again before the proxy's record of the last use is entered.
func (n *node) remember(port uint16, c *connection) {
	known := n.toProxy[port]
	if len(known) == maxPerPort {
		known = slices.Delete(known, 0, 1)
	}
	n.toProxy[port] = append(known, c)
}

// claim finds the attempt that became an exchange's connection.
func (n *node) claim(exchange Exchange) *connection {
	port := exchange.Client.Port()
	var found *connection
	for _, c := range n.toProxy[port] {
		if c.accepted.Equal(exchange.Accepted) {
			return c
		}
		if !c.Time.After(exchange.Accepted) {
			found = c
		}
	}
	if found == nil || !found.accepted.IsZero() {
		if found = n.translated(exchange.Accepted); found == nil {
			return nil
		}
		n.remember(port, found)
	}
	found.accepted = exchange.Accepted
	n.toProxy[port] = slices.DeleteFunc(n.toProxy[port], func(c *connection) bool { return found.Time.Sub(c.Time) > acceptWindow })
	return found
}

// translated is the oldest recent, unclaimed attempt whose port may have changed on its way out, as a pod's does.
func (n *node) translated(accepted time.Time) *connection {
	var candidates []*connection
	for _, known := range n.toProxy {
		for _, c := range known {
			recent := !c.Time.After(accepted) && accepted.Sub(c.Time) < acceptWindow
			if (c.Nested || c.Port == 0) && c.accepted.IsZero() && recent {
				candidates = append(candidates, c)
			}
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	slices.SortFunc(candidates, func(a, b *connection) int { return a.Time.Compare(b.Time) })
	oldest := candidates[0]
	for _, other := range candidates[1:] {
		if a, b := oldest.Actor, other.Actor; a.Exe != b.Exe || a.Unit != b.Unit || a.Pod != b.Pod {
			oldest.rival = &b
			break
		}
	}
	return oldest
}

// Flush emits the exchanges that are still open.
func (t *Tracker) Flush() {
	byTime := func(a, b *openFlow) int { return a.Time.Compare(b.Time) }
	for _, begun := range slices.SortedFunc(maps.Values(t.open), byTime) {
		if !begun.written && !begun.canary {
			begun.written, begun.reported = true, begun.Problem
			flow := begun.Flow
			t.config.Emit(wire.Event{Flow: &flow})
		}
		t.emitLaterUse(begun)
	}
}

// Miss adds a URL for which the fake internet had nothing.
func (t *Tracker) Miss(client netip.AddrPort, rawURL string) {
	miss := evidence.Miss{Step: t.phase.Step, URL: rawURL}
	if n := t.byAddr[client.Addr().Unmap()]; n != nil {
		miss.Node = n.name
	}
	var host string
	if parsed, err := url.Parse(rawURL); err == nil {
		host = zone.Host(parsed.Host)
	}
	// The proxy shares its connections to an origin among clients, so a plain request is known by its URL.
	if requester := cmp.Or(t.requesters[rawURL], t.requesters[client.String()], t.requesters[miss.Node+" "+host]); requester != nil {
		miss.Node, miss.Actor = requester.Node, requester.Actor
	}
	t.config.Emit(wire.Event{Miss: &miss})
}

func (t *Tracker) noteRequester(flow *openFlow) {
	if len(t.requesters) > maxRequesters {
		clear(t.requesters)
	}
	t.requesters[flow.Node+" "+zone.Host(flow.Target)] = flow
	if flow.Route == evidence.Proxied {
		t.requesters[cmp.Or(flow.URL, flow.client.String())] = flow
	}
}
