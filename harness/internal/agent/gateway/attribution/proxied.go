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
	// maxAskers bounds the memory spent on naming who wanted a missing URL.
	maxAskers = 10_000
	// maxPerPort bounds that spent on attempts which no proxy accepted.
	maxPerPort = 64
	// acceptPatience is how long before a connection was accepted its attempt may lie, where no port ties the two.
	acceptPatience = time.Second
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

// Exchange enters a proxy's record.
func (l *Ledger) Exchange(exchange Exchange) {
	key := exchangeKey{exchange.Flow.Proxy, exchange.ID}
	begun := l.open[key]
	if begun == nil {
		begun = l.begin(exchange)
		l.open[key] = begun
	}
	flow := exchange.Flow
	flow.Step, flow.Node, flow.Actor, flow.Holder = begun.Step, begun.Node, begun.Actor, begun.Holder
	begun.Flow = flow
	if flow.Open {
		return
	}
	delete(l.open, key)
	// An end is news after the flow was written down only if it has gone wrong since.
	if !begun.canary && (!begun.written || flow.Problem != begun.reported) {
		l.config.Emit(wire.Event{Flow: &flow})
	}
}

// Progress updates an exchange that has begun and not ended, so that Flush knows its status and sizes.
func (l *Ledger) Progress(exchange Exchange) {
	if l.open[exchangeKey{exchange.Flow.Proxy, exchange.ID}] != nil {
		l.Exchange(exchange)
	}
}

func (l *Ledger) begin(exchange Exchange) *openFlow {
	begun := &openFlow{Flow: exchange.Flow, client: exchange.Client}
	begun.Step = l.step
	if n := l.byAddr[exchange.Client.Addr().Unmap()]; n != nil {
		begun.Node = n.name
		attempt := n.claim(exchange)
		if begun.canary = attempt != nil && attempt.Canary; begun.canary {
			n.proof.Proxied = true
		}
		l.attribute(&begun.Flow, attempt)
	}
	l.noteAsker(begun)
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
	n.toProxy[port] = slices.DeleteFunc(n.toProxy[port], func(c *connection) bool { return found.Time.Sub(c.Time) > acceptPatience })
	return &found.Attempt
}

// translated is the oldest recent, unclaimed attempt whose port may have changed on its way out, as a pod's does.
func (n *node) translated(accepted time.Time) (oldest *connection) {
	for _, known := range n.toProxy {
		for _, c := range known {
			recent := !c.Time.After(accepted) && accepted.Sub(c.Time) < acceptPatience
			if (c.Nested || c.Port == 0) && c.accepted.IsZero() && recent && (oldest == nil || c.Time.Before(oldest.Time)) {
				oldest = c
			}
		}
	}
	return oldest
}

// Flush writes down the exchanges that are still open.
func (l *Ledger) Flush() {
	byTime := func(a, b *openFlow) int { return a.Time.Compare(b.Time) }
	for _, begun := range slices.SortedFunc(maps.Values(l.open), byTime) {
		if !begun.written && !begun.canary {
			begun.written, begun.reported = true, begun.Problem
			flow := begun.Flow
			l.config.Emit(wire.Event{Flow: &flow})
		}
	}
}

// Miss enters a URL for which the fake internet had nothing.
func (l *Ledger) Miss(client netip.AddrPort, rawURL string) {
	miss := evidence.Miss{Step: l.step, URL: rawURL}
	if n := l.byAddr[client.Addr().Unmap()]; n != nil {
		miss.Node = n.name
	}
	var host string
	if parsed, err := url.Parse(rawURL); err == nil {
		host = zone.Host(parsed.Host)
	}
	// The proxy shares its connections to an origin among clients, so a plain request is known by its URL.
	if asker := cmp.Or(l.askers[rawURL], l.askers[client.String()], l.askers[miss.Node+" "+host]); asker != nil {
		miss.Node, miss.Actor = asker.Node, asker.Actor
	}
	l.config.Emit(wire.Event{Miss: &miss})
}

func (l *Ledger) noteAsker(flow *openFlow) {
	if len(l.askers) > maxAskers {
		clear(l.askers)
	}
	l.askers[flow.Node+" "+zone.Host(flow.Target)] = flow
	if flow.Route == evidence.Proxied {
		l.askers[cmp.Or(flow.URL, flow.client.String())] = flow
	}
}
