package attribution

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

// flows describes each flow so far.
func (b *recording) flows(describe func(*evidence.Flow) string) (lines []string) {
	for _, event := range b.events {
		if event.Flow != nil {
			lines = append(lines, describe(event.Flow))
		}
	}
	return lines
}

func TestLaterUseOfATunnel(t *testing.T) {
	for name, c := range map[string]struct {
		inForce scenario.ProxyChoice
		bytes   int64
		open    bool
		want    []string
	}{
		"used after a change":     {scenario.SecondProxy, 500, true, []string{"two from one: 500"}},
		"used and closed":         {scenario.NoProxy, 500, false, []string{"two from one: 500"}},
		"idle":                    {scenario.SecondProxy, 0, true, nil},
		"only closed":             {scenario.SecondProxy, 48, false, nil},
		"used with no change yet": {scenario.FirstProxy, 500, true, nil},
	} {
		b := newRecording()
		b.request(1, 1, 1, evidence.Flow{Proxy: "first", Open: true, Received: 9000})
		b.Flush()
		b.Begin(wire.Phase{Step: "two", Proxy: c.inForce})
		b.request(1, 1, 1, evidence.Flow{Proxy: "first", Open: c.open, Received: 9000 + c.bytes})
		b.Flush()
		b.Flush()
		got := b.flows(func(f *evidence.Flow) string { return fmt.Sprintf("%s from %s: %d", f.Step, f.OpenedIn, f.Received) })
		if !slices.Equal(got[1:], c.want) {
			t.Errorf("%s: got %q, want %q", name, got[1:], c.want)
		}
	}
}

func TestATasksVariableOutweighsTiming(t *testing.T) {
	b := newRecording()
	b.Task(wire.TaskEvent{Nanos: at(1).UnixNano(), State: wire.TaskStarted, ID: 1, Host: "n1", Task: "own"})
	b.Task(wire.TaskEvent{Nanos: at(2).UnixNano(), State: wire.TaskStarted, ID: 2, Host: "n2", Task: "delegated"})
	marked := func(a *wire.Attempt) { a.Task = "2 one" }
	b.dial("curl", 3, outside, marked)
	b.dial("curl", 4, outside, nil)
	b.dial("curl", 5, outside, func(a *wire.Attempt) { a.Actor.Unit = "agent.service" })
	b.Begin(wire.Phase{Step: "two"})
	b.Task(wire.TaskEvent{Nanos: at(6).UnixNano(), State: wire.TaskStarted, ID: 2, Host: "n1", Task: "of step two"})
	b.dial("curl", 7, outside, marked)
	got := b.flows(func(f *evidence.Flow) string { return fmt.Sprint(f.Task, " ", f.TaskID, " ", f.TaskStep) })
	if want := []string{"delegated 2 ", "own 1 ", "own 0 ", "delegated 2 one"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAConnectThatNeverLeftExplainsNothingInALaterStep(t *testing.T) {
	b := newRecording()
	b.dial("firewalled", 1, outside, nil)
	b.Begin(wire.Phase{Step: "two"})
	b.packet("", 1, 5000)
	got := b.flows(func(f *evidence.Flow) string { return f.Step + " " + f.Exe })
	if want := []string{"one firewalled", "two "}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAPacketFromAnUnknownAddressBelongsToItsSender(t *testing.T) {
	b := newRecording()
	b.Packet(Packet{Time: at(1), Node: "n1", From: netip.MustParseAddrPort("10.244.0.7:4000"), To: outside})
	if got := b.flows(func(f *evidence.Flow) string { return f.Node }); !slices.Equal(got, []string{"n1"}) {
		t.Errorf("got %q", got)
	}
}

func TestAMatchByTimeNamesItsRival(t *testing.T) {
	b := newRecording()
	for i, exe := range []string{"first", "second"} {
		b.dial(exe, i, proxy, func(a *wire.Attempt) { a.Port, a.Nested = uint16(1+i), true })
	}
	b.request(1, 77, 3, evidence.Flow{})
	b.request(2, 78, 4, evidence.Flow{})
	got := b.flows(func(f *evidence.Flow) string {
		return fmt.Sprint(f.Exe, " ", f.Rival != nil && f.Rival.Exe == "second")
	})
	if want := []string{"first true", "second false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAHostsEntryCountsFromWhenItWasWritten(t *testing.T) {
	b := newRecording()
	address := netip.MustParseAddr("10.5.0.9")
	b.Observed("n1", wire.Observations{Hosts: &wire.HostsFile{Modified: at(10), Addresses: map[string]netip.Addr{"dl": address, "dl.test": address}}})
	b.request(1, 1, 5, evidence.Flow{})
	b.request(2, 2, 15, evidence.Flow{})
	b.dial("curl", 20, netip.AddrPortFrom(address, 80), nil)
	if got, want := b.flows(func(f *evidence.Flow) string { return f.HostsEntry }), []string{"", "10.5.0.9", "dl.test"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
