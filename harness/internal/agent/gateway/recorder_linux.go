package gateway

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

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
	// drainTimeout is how long a silent observer counts as busy, not dead.
	drainTimeout = time.Minute
)

// recorder collects what the proxies, the DNS server, the sniffer and the observers saw, and passes it to the tracker.
type recorder struct {
	log     *eventLog
	members *members
	sniffer *sniffer

	inboxMu sync.Mutex
	// causes holds what must be added before the observers' attempts, and arrived what must be added after them.
	causes, arrived []func()

	mu      sync.Mutex
	tracker *attribution.Tracker
}

func newRecorder(log *eventLog, members *members, network scenario.Network) (*recorder, error) {
	sniffer, err := newSniffer(members, wire.Main.Addresses(network, wire.GatewayHost))
	return &recorder{log: log, members: members, sniffer: sniffer}, err
}

func (r *recorder) start(description wire.World, w *world) {
	r.tracker = attribution.New(attribution.Config{
		Members: description.Members, Proxies: w.proxyAddresses, NameOf: w.dns.Name, Names: w.names, Emit: r.log.add,
	})
	go func() {
		for range time.Tick(collectEvery) {
			r.collect(false, func() {})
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
	r.post(&r.arrived, func() { r.tracker.Exchange(entryOf(proxy, exchange)) })
}

func entryOf(proxy scenario.ProxyChoice, exchange fakeproxy.Exchange) attribution.Exchange {
	flow := capture.Flow(exchange)
	flow.Proxy = string(proxy)
	return attribution.Exchange{ID: exchange.ID, Client: exchange.Client, Accepted: exchange.Accepted, Flow: flow}
}

func (r *recorder) miss(client netip.AddrPort, url string) {
	r.post(&r.arrived, func() { r.tracker.Miss(client, url) })
}

func (r *recorder) lookup(client netip.Addr, name, kind string) {
	lookup := evidence.Lookup{Time: time.Now(), Name: zone.Host(name), Type: kind}
	r.post(&r.causes, func() { r.tracker.Lookup(client, lookup) })
}

func (r *recorder) gap(format string, args ...any) {
	r.log.add(wire.Event{Gap: fmt.Sprintf(format, args...)})
}

func (r *recorder) addedAddress(node string, prefix netip.Prefix) {
	r.post(&r.causes, func() { r.tracker.AddedAddress(node, prefix) })
}

// begin also repeats which observers are lost: a command that resumes a kept lab has not read the earlier gaps.
func (r *recorder) begin(phase wire.Phase, proxies []*fakeproxy.Proxy) {
	open := openExchanges(proxies)
	r.collect(false, func() {
		r.tracker.Progress(open)
		r.tracker.Begin(phase)
		for _, m := range r.members.all {
			if m.observerLost != "" {
				r.gap("%s", m.observerLost)
			}
		}
	})
}

// flush logs what is still open at the proxies, and the lookups that still have no answer.
func (r *recorder) flush(proxies []*fakeproxy.Proxy) {
	open := openExchanges(proxies)
	r.collect(true, func() {
		r.tracker.Progress(open)
		r.tracker.Flush()
	})
}

// openExchanges takes the proxies in the order of wire.Proxies.
func openExchanges(proxies []*fakeproxy.Proxy) (open []attribution.Exchange) {
	for i, proxy := range proxies {
		for _, exchange := range proxy.InProgress() {
			open = append(open, entryOf(wire.Proxies[i].Choice, exchange))
		}
	}
	return open
}

func (r *recorder) proof(name string) (proof attribution.Proof) {
	r.collect(false, func() { proof = r.tracker.Proof(name) })
	return proof
}

// collect brings the tracker up to date, and calls then while it still holds the lock.
//
// The tracker must learn of a task before the attempts that it made, and of an attempt
// before its packets and proxy requests. So the sources are read in the opposite order:
// whatever caused an event that has been read is then sure to be read too.
func (r *recorder) collect(endOfStep bool, then func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	arrived := r.take(&r.arrived)
	packets, err := r.sniffer.read()
	if err != nil {
		r.gap("the gateway missed traffic: %v", err)
	}
	observations := make([]wire.Observations, len(r.members.all))
	var nodes sync.WaitGroup
	for i, m := range r.members.all {
		if m.Name != wire.Controller {
			nodes.Go(func() { observations[i] = r.drain(m, endOfStep) })
		}
	}
	nodes.Wait()
	if controller := r.members.byName[wire.Controller]; controller != nil {
		observations[controller.port] = r.drain(controller, endOfStep)
		for _, event := range observations[controller.port].Tasks {
			r.tracker.Task(event)
		}
	}
	for _, enter := range r.take(&r.causes) {
		enter()
	}
	for i, m := range r.members.all {
		r.tracker.Observed(m.Name, observations[i])
	}
	for _, packet := range packets {
		r.tracker.Packet(packet)
	}
	for _, enter := range arrived {
		enter()
	}
	then()
}

func (r *recorder) drain(m *member, endOfStep bool) wire.Observations {
	if !m.present() || m.observerLost != "" {
		return wire.Observations{}
	}
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	observations, err := wire.Drain.Call(ctx, m.link, m.Name, endOfStep)
	switch {
	case err != nil && ctx.Err() != nil:
		m.observerLost = fmt.Sprintf("the observer on %s has not answered for %v", m.Name, drainTimeout)
	case err != nil:
		m.observerLost = fmt.Sprintf("the observer on %s is gone: it was killed, or the node stopped (%v)", m.Name, err)
	case observations.Lost != "":
		r.gap("the observer on %s missed something: %s", m.Name, observations.Lost)
	}
	if err != nil {
		r.gap("%s", m.observerLost)
	}
	return observations
}
