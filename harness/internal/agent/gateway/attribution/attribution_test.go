package attribution

import (
	"net/netip"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

var (
	epoch   = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	n1      = netip.MustParseAddr("10.77.0.11")
	proxy   = netip.MustParseAddrPort("10.77.0.2:3128")
	outside = netip.MustParseAddrPort("198.18.0.1:443")
)

func at(ms int) time.Time { return epoch.Add(time.Duration(ms) * time.Millisecond) }

type recording struct {
	*Tracker
	events []wire.Event
}

func newRecording() *recording {
	b := &recording{}
	b.Tracker = New(Config{
		Members: []wire.Member{{Name: "n1", Prefixes: []netip.Prefix{netip.PrefixFrom(n1, 24)}}},
		Proxies: []netip.AddrPort{proxy},
		NameOf:  func(addr netip.Addr) (string, bool) { return "dl.test", addr == outside.Addr() },
		Emit:    func(event wire.Event) { b.events = append(b.events, event) },
	})
	b.Begin(wire.Phase{Step: "one"})
	return b
}

func (b *recording) dial(exe string, ms int, to netip.AddrPort, change func(*wire.Attempt)) {
	attempt := wire.Attempt{Time: at(ms), To: to, Actor: evidence.Actor{Exe: exe, PID: 100 + ms}}
	if change != nil {
		change(&attempt)
	}
	b.Observed("n1", wire.Observations{Attempts: []wire.Attempt{attempt}})
}

func (b *recording) request(id uint64, port uint16, ms int, flow evidence.Flow) {
	flow.Route, flow.Target, flow.Time = evidence.Proxied, "dl.test:443", at(ms)
	b.Exchange(Exchange{ID: id, Client: netip.AddrPortFrom(n1, port), Accepted: at(ms), Flow: flow})
}

func (b *recording) packet(protocol string, port uint16, ms int) {
	b.Packet(Packet{Time: at(ms), From: netip.AddrPortFrom(n1, port), To: outside, Protocol: protocol})
}

func from(port uint16) func(*wire.Attempt) { return func(a *wire.Attempt) { a.Port = port } }

func TestFlowsAreNamed(t *testing.T) {
	intent := func(a *wire.Attempt) { a.Protocol, a.Intent = wire.UDP, true }
	for name, c := range map[string]struct {
		play func(*recording)
		want []string
	}{
		"by source port, in any order": {func(b *recording) {
			b.dial("curl", 1, proxy, from(1))
			b.dial("wget", 2, proxy, from(2))
			b.request(1, 2, 3, evidence.Flow{})
			b.request(2, 1, 4, evidence.Flow{})
		}, []string{"one proxy wget", "one proxy curl"}},
		"for every request of a connection": {func(b *recording) {
			b.dial("apt", 1, proxy, from(1))
			b.request(1, 1, 2, evidence.Flow{})
			b.request(2, 1, 2, evidence.Flow{})
		}, []string{"one proxy apt", "one proxy apt"}},
		"not after a port's earlier owner": {func(b *recording) {
			b.dial("curl", 1, proxy, from(1))
			b.request(1, 1, 2, evidence.Flow{})
			b.request(2, 1, 9, evidence.Flow{})
		}, []string{"one proxy curl", "one proxy "}},
		"when a port is used again before the proxy's records come": {func(b *recording) {
			b.dial("idle", 1, proxy, from(1))
			b.dial("curl", 2, proxy, from(1))
			b.dial("wget", 5, proxy, from(1))
			b.dial("apt", 5000, proxy, from(1))
			b.request(1, 1, 6, evidence.Flow{})
			b.request(2, 1, 3, evidence.Flow{})
			b.request(3, 1, 5001, evidence.Flow{})
		}, []string{"one proxy wget", "one proxy curl", "one proxy apt"}},
		"through a pod's translated port": {func(b *recording) {
			b.dial("idle", 1, proxy, from(1))
			b.dial("pod", 2, proxy, func(a *wire.Attempt) { a.Port, a.Nested = 2, true })
			b.request(1, 77, 3, evidence.Flow{})
			b.request(2, 78, 4, evidence.Flow{})
		}, []string{"one proxy pod", "one proxy "}},
		"under the step in which a tunnel opened, once": {func(b *recording) {
			b.dial("containerd", 1, proxy, from(1))
			b.request(1, 1, 2, evidence.Flow{Open: true})
			b.Flush()
			b.Begin(wire.Phase{Step: "two"})
			b.Flush()
			b.request(1, 1, 2, evidence.Flow{})
		}, []string{"one proxy containerd"}},
		"again if an open tunnel ends badly": {func(b *recording) {
			b.dial("containerd", 1, proxy, from(1))
			b.request(1, 1, 2, evidence.Flow{Open: true})
			b.Flush()
			b.request(1, 1, 2, evidence.Flow{Problem: evidence.CARejected})
		}, []string{"one proxy containerd", "one proxy containerd"}},
		"once for an attempt and its packets": {func(b *recording) {
			b.dial("curl", 1, outside, nil)
			b.packet("", 1, 2)
			b.packet("", 1, 1002)
		}, []string{"one direct curl"}},
		"or left unnamed, but never dropped": {func(b *recording) {
			b.packet("", 1, 2)
			b.packet("", 1, 1002)
			b.packet("", 2, 1003)
		}, []string{"one direct ", "one direct "}},
		"or left unnamed after a named one to the same place": {func(b *recording) {
			b.dial("curl", 1, outside, nil)
			b.packet("", 1, 2)
			b.Begin(wire.Phase{Step: "two"})
			b.packet("", 2, 3)
			b.packet("", 1, 1002)
			b.packet("", 2, 1003)
		}, []string{"one direct curl", "two direct "}},
		"once each for attempts that come before their packets": {func(b *recording) {
			b.dial("curl", 1, outside, nil)
			b.dial("wget", 2, outside, nil)
			b.packet("", 1, 3)
			b.packet("", 2, 4)
		}, []string{"one direct curl", "one direct wget"}},
		"not after an old attempt, whether it sent a packet or none": {func(b *recording) {
			b.dial("curl", 1, outside, nil)
			b.dial("firewalled", 2, outside, nil)
			b.packet("", 1, 3)
			b.dial("wget", 600_000, outside, nil)
			b.packet("", 2, 600_001)
			b.packet("", 1, 600_002)
		}, []string{"one direct curl", "one direct firewalled", "one direct wget", "one direct "}},
		"not for a datagram socket that only connects": {func(b *recording) { b.dial("glibc", 1, outside, intent) }, nil},
		"but once it sends": {func(b *recording) {
			b.dial("ntp", 1, outside, intent)
			b.packet(wire.UDP, 1, 2)
			b.packet(wire.UDP, 1, 3)
		}, []string{"one direct ntp"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newRecording()
			c.play(b)
			var got []string
			for _, event := range b.events {
				if flow := event.Flow; flow != nil {
					got = append(got, flow.Step+" "+string(flow.Route)+" "+flow.Exe)
					if flow.Node != "n1" || flow.Target != "dl.test:443" {
						t.Errorf("the flow is from %q to %q", flow.Node, flow.Target)
					}
				}
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestCanariesProveAndAreNoFlows(t *testing.T) {
	b := newRecording()
	for _, step := range []struct {
		play func()
		want Proof
	}{
		{func() { b.dial("helper", 1, outside, func(a *wire.Attempt) { a.Canary = true }) }, Proof{Direct: true}},
		{func() { b.packet("", 1, 2) }, Proof{Direct: true, OnWire: true}},
		{func() { b.dial("helper", 3, proxy, func(a *wire.Attempt) { a.Canary, a.Port = true, 5 }) }, Proof{Direct: true, OnWire: true}},
		{func() { b.request(1, 5, 4, evidence.Flow{}) }, Proof{true, true, true}},
	} {
		if step.play(); b.Proof("n1") != step.want {
			t.Fatalf("the proof is %+v, want %+v", b.Proof("n1"), step.want)
		}
	}
	if len(b.events) > 0 {
		t.Errorf("the canaries left events: %+v", b.events)
	}
	// A step that dials the canary's address must not hide behind it.
	b.Begin(wire.Phase{Step: "two"})
	if b.packet("", 2, 5); len(b.events) != 1 {
		t.Errorf("a later packet left %d events, want 1", len(b.events))
	}
}

func TestOneHolderForManyRunsOfACommand(t *testing.T) {
	b := newRecording()
	for i, value := range []string{"a", "a", "b"} {
		b.dial("curl", i, outside, func(a *wire.Attempt) { a.Settings = []evidence.Setting{{Name: "no_proxy", Value: value}} })
	}
	values := map[string]string{}
	var got []string
	for _, event := range b.events {
		if event.Seen != nil {
			values[event.Seen.Holder.ID] = event.Seen.Holder.Settings[0].Value
		} else {
			got = append(got, values[event.Flow.Holder])
		}
	}
	if len(values) != 2 || !cmp.Equal(got, []string{"a", "a", "b"}) {
		t.Errorf("holders %v, and the flows refer to %v", values, got)
	}
}

func TestTaskAtATime(t *testing.T) {
	b := newRecording()
	for _, event := range []struct {
		ms         int
		state      wire.TaskState
		host, task string
	}{
		{10, wire.TaskStarted, "a", "first"}, {11, wire.TaskStarted, "b", "first"}, {20, wire.TaskDone, "a", ""},
		{21, wire.TaskStarted, "a", "second"}, {30, wire.TaskFailed, "b", ""}, {40, wire.TaskDone, "a", ""},
	} {
		b.Task(wire.TaskEvent{Nanos: at(event.ms).UnixNano(), State: event.state, Host: event.host, Task: event.task})
	}
	for _, c := range []struct {
		node string
		ms   int
		want string
	}{{"a", 5, ""}, {"a", 15, "first"}, {"b", 25, "first"}, {"a", 25, "second"}, {"b", 35, "second"}, {"c", 15, "first"}} {
		if got := b.tasks.at(c.node, at(c.ms), true).task; got != c.want {
			t.Errorf("%s at %d ms: %q, want %q", c.node, c.ms, got, c.want)
		}
	}
}

func TestAnOpenFlowIsWrittenOnceAsItStands(t *testing.T) {
	b := newRecording()
	b.request(1, 4000, 1, evidence.Flow{Open: true})
	b.request(2, 4001, 2, evidence.Flow{Status: 502})
	for _, id := range []uint64{1, 2} {
		b.Progress([]Exchange{{ID: id, Flow: evidence.Flow{Open: true, Status: 200, Problem: evidence.Injected}}})
	}
	b.Flush()
	b.request(1, 4000, 1, evidence.Flow{Status: 200, Problem: evidence.Injected})
	if len(b.events) != 2 || b.events[0].Flow.Status != 502 || b.events[1].Flow.Status != 200 || !b.events[1].Flow.Open {
		t.Errorf("got %+v", b.events)
	}
}
