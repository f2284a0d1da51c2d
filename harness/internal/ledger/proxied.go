package ledger

import (
	"cmp"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/internal/zone"
)

// maxAskers bounds the memory spent on naming who wanted a missing URL.
const maxAskers = 10_000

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

// claim finds the attempt that became an exchange's connection.
func (n *node) claim(exchange Exchange) *wire.Attempt {
	free := func(c *connection) bool { return c.accepted.IsZero() && !c.Time.After(exchange.Accepted) }
	port := exchange.Client.Port()
	found := n.toProxy[port]
	if found != nil && found.accepted.Equal(exchange.Accepted) {
		return &found.Attempt
	}
	if found == nil || !free(found) {
		// A pod's port may have been translated on its way out: take the oldest of its recent, unclaimed attempts.
		found = nil
		for _, c := range n.toProxy {
			if (c.Nested || c.Port == 0) && free(c) && exchange.Accepted.Sub(c.Time) < time.Second && (found == nil || c.Time.Before(found.Time)) {
				found = c
			}
		}
		if found == nil {
			return nil
		}
		n.toProxy[port] = found
	}
	found.accepted = exchange.Accepted
	return &found.Attempt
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
