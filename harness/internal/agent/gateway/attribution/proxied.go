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
}

// connection is an attempt at a proxy, and the accepted connection that it has been tied to.
type connection struct {
	wire.Attempt
	accepted time.Time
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
	flow.Step, flow.Node, flow.Actor, flow.Holder = begun.Step, begun.Node, begun.Actor, begun.Holder
	begun.Flow = flow
	if flow.Open {
		return
	}
	delete(t.open, key)
	// A flow that Flush emitted while it was open is emitted again only if it has failed since.
	if !begun.canary && (!begun.written || flow.Problem != begun.reported) {
		t.config.Emit(wire.Event{Flow: &flow})
	}
}

// Progress updates an exchange that has begun and not ended, so that Flush knows its status and sizes.
func (t *Tracker) Progress(exchange Exchange) {
	if t.open[exchangeKey{exchange.Flow.Proxy, exchange.ID}] != nil {
		t.Exchange(exchange)
	}
}

func (t *Tracker) begin(exchange Exchange) *openFlow {
	begun := &openFlow{Flow: exchange.Flow, client: exchange.Client}
	begun.Step = t.step
	if n := t.byAddr[exchange.Client.Addr().Unmap()]; n != nil {
		begun.Node = n.name
		attempt := n.claim(exchange)
		if begun.canary = attempt != nil && attempt.Canary; begun.canary {
			n.proof.Proxied = true
		}
		t.attribute(&begun.Flow, attempt)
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
func (n *node) claim(exchange Exchange) *wire.Attempt {
	port := exchange.Client.Port()
	var found *connection
	for _, c := range n.toProxy[port] {
		if c.accepted.Equal(exchange.Accepted) {
			return &c.Attempt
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
	return &found.Attempt
}

// translated is the oldest recent, unclaimed attempt whose port may have changed on its way out, as a pod's does.
func (n *node) translated(accepted time.Time) (oldest *connection) {
	for _, known := range n.toProxy {
		for _, c := range known {
			recent := !c.Time.After(accepted) && accepted.Sub(c.Time) < acceptWindow
			if (c.Nested || c.Port == 0) && c.accepted.IsZero() && recent && (oldest == nil || c.Time.Before(oldest.Time)) {
				oldest = c
			}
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
	}
}

// Miss adds a URL for which the fake internet had nothing.
func (t *Tracker) Miss(client netip.AddrPort, rawURL string) {
	miss := evidence.Miss{Step: t.step, URL: rawURL}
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
