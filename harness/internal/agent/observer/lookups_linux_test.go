package observer

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/agent/netcfg"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

const clientPID = 7

// resolving plays one process's use of DNS.
type resolving struct {
	*lookups
	t      *testing.T
	config resolverConfig
	port   uint16
}

func (r *resolving) connect(server string) {
	r.port++
	to := netip.AddrPortFrom(netip.MustParseAddr(server), dnsPort)
	r.expect(wire.Attempt{Time: epoch, To: to, Port: r.port, Actor: evidence.Actor{PID: clientPID}}, r.config)
}

// ask sends a query. With an answer such as "A 192.0.2.1" it also gets that record back, and with "" an empty answer.
func (r *resolving) ask(name string, kind uint16, answers ...string) {
	r.connect("10.96.0.10")
	client, server := netip.AddrPortFrom(netip.IPv4Unspecified(), r.port), netip.AddrPortFrom(netip.IPv4Unspecified(), dnsPort)
	send := func(from, to netip.AddrPort, message *dns.Msg) {
		payload, err := message.Pack()
		if err != nil {
			r.t.Fatal(err)
		}
		r.add(netcfg.Packet{From: from, To: to, UDP: true, Payload: payload})
	}
	question := new(dns.Msg).SetQuestion(name+".", kind)
	send(client, server, question)
	for _, answer := range answers {
		reply := new(dns.Msg).SetReply(question)
		if record, _ := dns.NewRR(name + ". " + answer); answer != "" {
			reply.Answer = []dns.RR{record}
		}
		send(server, client, reply)
	}
}

func newResolving(t *testing.T, options string) *resolving {
	return &resolving{lookups: newLookups(), t: t, config: parseResolverConfig("nameserver 10.96.0.10\n" + options), port: 4000}
}

func TestFailedLookups(t *testing.T) {
	const cluster = "search default.svc.cluster.local cluster.local\noptions ndots:5\n"
	for name, c := range map[string]struct {
		options string
		play    func(*resolving)
		want    []string
	}{
		"no answer":              {"", func(r *resolving) { r.ask("DL.example.com", dns.TypeA); r.ask("dl.example.com", dns.TypeAAAA) }, []string{"dl.example.com"}},
		"an answer with nothing": {"", func(r *resolving) { r.ask("dl.example.com", dns.TypeA, "") }, []string{"dl.example.com"}},
		"a blocked name":         {"", func(r *resolving) { r.ask("dl.example.com", dns.TypeA, "A 0.0.0.0") }, []string{"dl.example.com"}},
		"one family is enough": {"", func(r *resolving) {
			r.ask("dl.example.com", dns.TypeA, "A 192.0.2.1")
			r.ask("dl.example.com", dns.TypeAAAA, "")
		}, nil},
		"the second server answers": {"", func(r *resolving) {
			r.ask("dl.example.com", dns.TypeA)
			r.ask("dl.example.com", dns.TypeA, "A 192.0.2.1")
		}, nil},
		"other kinds of record": {"", func(r *resolving) { r.ask("_http._tcp.example.com", dns.TypeSRV) }, nil},
		"under a search domain": {cluster, func(r *resolving) { r.ask("dl.example.com.default.svc.cluster.local", dns.TypeA) }, []string{"dl.example.com"}},
		"a name that needs one": {cluster, func(r *resolving) { r.ask("api.system.cluster.local", dns.TypeA) }, []string{"api.system.cluster.local"}},
		"also when it is tried bare last": {cluster, func(r *resolving) {
			r.ask("api.system.cluster.local", dns.TypeA)
			r.ask("api.system", dns.TypeA)
		}, []string{"api.system.cluster.local"}},
		"a name asked for whole": {"search corp.test\n", func(r *resolving) { r.ask("db.dev.corp.test", dns.TypeA) }, []string{"db.dev.corp.test"}},
		"found after the search domains": {cluster, func(r *resolving) {
			r.ask("dl.example.com.cluster.local", dns.TypeA, "")
			r.ask("dl.example.com", dns.TypeA, "A 192.0.2.1")
		}, nil},
		"found under a search domain after all": {"search corp.test\n", func(r *resolving) {
			r.ask("db.dev", dns.TypeA, "")
			r.ask("db.dev.corp.test", dns.TypeA, "A 192.0.2.1")
		}, nil},
		"a query that never left":              {"", func(r *resolving) { r.connect("10.96.0.10") }, []string{""}},
		"unless the process then dials":        {"", func(r *resolving) { r.connect("10.96.0.10"); r.dialled(clientPID) }, nil},
		"or it only wanted its source address": {"", func(r *resolving) { r.connect("192.0.2.53") }, nil},
	} {
		r := newResolving(t, c.options)
		c.play(r)
		var got []string
		for _, failed := range r.takeFailed(epoch, []int{clientPID}, false) {
			got = append(got, failed.Name)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if len(r.byPID)+len(r.byPort) > 0 {
			t.Errorf("%s: a process that has ended is still remembered", name)
		}
	}
}

func TestARunningProcessHasUntilTheEndOfTheStep(t *testing.T) {
	r := newResolving(t, "")
	r.ask("dl.example.com", dns.TypeA)
	for _, c := range []struct {
		when      string
		at        int
		endOfStep bool
		want      int
	}{{"during the step", 60, false, 0}, {"just after it asked", 0, true, 0}, {"at the end", 60, true, 1}, {"once more", 61, true, 0}} {
		if got := r.takeFailed(second(c.at), nil, c.endOfStep); len(got) != c.want || c.want > 0 && !strings.HasPrefix(got[0].Name, "dl.") {
			t.Errorf("%s: got %+v", c.when, got)
		}
	}
}

func TestUsesDNS(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, "hosts: files dns\n": true, "hosts:\tfiles resolve [!UNAVAIL=return]\r\n": true,
		"hosts: files # dns\nnetworks: dns\n": false,
	} {
		if usesDNS(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
