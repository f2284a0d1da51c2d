package gateway

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/proxygate/proxygate/fakeproxy"
	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/agent/gateway/attribution"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/rundir/capture"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

const (
	// collectEvery paces live output only: a step's end collects at once.
	collectEvery = 250 * time.Millisecond
	// drainPatience is how long a silent observer counts as busy, not dead.
	drainPatience = time.Minute
)

// recorder gathers the lab's witnesses and feeds the ledger in the order that it needs.
type recorder struct {
	log     *eventLog
	members *members
	witness *witness

	inboxMu sync.Mutex
	lookups []func()
	arrived []func()

	mu     sync.Mutex
	ledger *attribution.Ledger
}

func newRecorder(log *eventLog, members *members, bridge netlink.Link, network scenario.Network) (*recorder, error) {
	witness, err := newWitness(bridge.Attrs().Index, wire.Main.Addresses(network, wire.GatewayHost))
	return &recorder{log: log, members: members, witness: witness}, err
}

func (r *recorder) start(description wire.World, w *world) {
	r.ledger = attribution.New(attribution.Config{
		Members: description.Members, Proxies: w.proxyAddresses, NameOf: w.dns.Name, Names: w.names, Emit: r.log.add,
	})
	go func() {
		for range time.Tick(collectEvery) {
			r.collect(func() {})
		}
	}()
}

func (r *recorder) post(inbox *[]func(), entry func()) {
	r.inboxMu.Lock()
	defer r.inboxMu.Unlock()
	*inbox = append(*inbox, entry)
}

func (r *recorder) take(inbox *[]func()) (entries []func()) {
	r.inboxMu.Lock()
	defer r.inboxMu.Unlock()
	entries, *inbox = *inbox, nil
	return entries
}

func (r *recorder) exchange(proxy scenario.ProxyChoice, exchange fakeproxy.Exchange) {
	r.post(&r.arrived, func() { r.ledger.Exchange(entryOf(proxy, exchange)) })
}

func entryOf(proxy scenario.ProxyChoice, exchange fakeproxy.Exchange) attribution.Exchange {
	flow := capture.Flow(exchange)
	flow.Proxy = string(proxy)
	return attribution.Exchange{ID: exchange.ID, Client: exchange.Client, Accepted: exchange.Accepted, Flow: flow}
}

func (r *recorder) miss(client netip.AddrPort, url string) {
	r.post(&r.arrived, func() { r.ledger.Miss(client, url) })
}

func (r *recorder) lookup(client netip.Addr, name, kind string) {
	lookup := evidence.Lookup{Time: time.Now(), Name: zone.Host(name), Type: kind}
	r.post(&r.lookups, func() { r.ledger.Lookup(client, lookup) })
}

func (r *recorder) gap(format string, args ...any) {
	r.log.add(wire.Event{Gap: fmt.Sprintf(format, args...)})
}

// begin also repeats which observers are lost: a command that resumes a kept lab has not read the earlier gaps.
func (r *recorder) begin(step string) {
	r.collect(func() {
		r.ledger.Begin(step)
		for _, m := range r.members.all {
			if m.blind != "" {
				r.gap("%s", m.blind)
			}
		}
	})
}

// flush writes down what is still open at the proxies, which are in the order of wire.Proxies.
func (r *recorder) flush(proxies []*fakeproxy.Proxy) {
	var open []attribution.Exchange
	for i, proxy := range proxies {
		for _, exchange := range proxy.InProgress() {
			open = append(open, entryOf(wire.Proxies[i].Choice, exchange))
		}
	}
	r.collect(func() {
		for _, exchange := range open {
			r.ledger.Progress(exchange)
		}
		r.ledger.Flush()
	})
}

func (r *recorder) proof(name string) (proof attribution.Proof) {
	r.collect(func() { proof = r.ledger.Proof(name) })
	return proof
}

// collect brings the ledger up to date, and calls then before anything else can touch it.
// Effects are taken before their causes, and entered after them: so no cause is missing.
func (r *recorder) collect(then func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	arrived := r.take(&r.arrived)
	packets, err := r.witness.read()
	if err != nil {
		r.gap("the gateway missed traffic: %v", err)
	}
	sightings := make([]wire.Sightings, len(r.members.all))
	var nodes sync.WaitGroup
	for i, m := range r.members.all {
		if m.Name != wire.Controller {
			nodes.Go(func() { sightings[i] = r.drain(m) })
		}
	}
	nodes.Wait()
	if controller := r.members.byName[wire.Controller]; controller != nil {
		sightings[controller.port] = r.drain(controller)
		for _, news := range sightings[controller.port].Tasks {
			r.ledger.Task(news)
		}
	}
	for _, enter := range r.take(&r.lookups) {
		enter()
	}
	for i, m := range r.members.all {
		for _, attempt := range sightings[i].Attempts {
			r.ledger.Attempt(m.Name, attempt)
		}
	}
	for _, packet := range packets {
		r.ledger.Packet(packet)
	}
	for _, enter := range arrived {
		enter()
	}
	then()
}

func (r *recorder) drain(m *member) wire.Sightings {
	if !m.present() || m.blind != "" {
		return wire.Sightings{}
	}
	ctx, cancel := context.WithTimeout(context.Background(), drainPatience)
	defer cancel()
	sightings, err := wire.Drain.Call(ctx, m.link, m.Name, wire.None{})
	switch {
	case err != nil && ctx.Err() != nil:
		m.blind = fmt.Sprintf("the observer on %s has not answered for %v", m.Name, drainPatience)
	case err != nil:
		m.blind = fmt.Sprintf("the observer on %s is gone: it was killed, or the node stopped (%v)", m.Name, err)
	case sightings.Lost != "":
		r.gap("the observer on %s missed something: %s", m.Name, sightings.Lost)
	}
	if err != nil {
		r.gap("%s", m.blind)
	}
	return sightings
}
