package fakedns

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/miekg/dns"
)

// ask sends one question to s over loopback.
func ask(t *testing.T, s *Server, name string, qtype uint16) (rcode string, answers []string) {
	t.Helper()
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := &dns.Server{PacketConn: conn, Handler: s}
	go server.ActivateAndServe() //nolint:errcheck // A failure shows as a question with no answer.
	defer conn.Close()
	reply, err := dns.Exchange(new(dns.Msg).SetQuestion(name, qtype), conn.LocalAddr().String())
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range reply.Answer {
		answers = append(answers, dns.Field(record, 1))
	}
	return dns.RcodeToString[reply.Rcode], answers
}

func TestAnswers(t *testing.T) {
	known := func(name string) ([]netip.Addr, bool) {
		addrs, ok := map[string][]netip.Addr{"cp1": {netip.MustParseAddr("10.77.0.11")}, "later": nil}[name]
		return addrs, ok
	}
	for _, c := range []struct {
		v4, v6 bool
		name   string
		qtype  uint16
		want   string
	}{
		{false, false, "a.test.", dns.TypeA, "NOERROR [198.18.0.1]"},
		{true, false, "a.test.", dns.TypeAAAA, "NOERROR []"},
		{true, true, "a.test.", dns.TypeAAAA, "NOERROR [2001:db8::1]"},
		{false, true, "a.test.", dns.TypeA, "NOERROR []"},
		{true, true, "a.test.", dns.TypeSRV, "NOERROR []"},
		{true, true, "CP1.", dns.TypeA, "NOERROR [10.77.0.11]"},
		{true, true, "cp1.", dns.TypeAAAA, "NOERROR []"},
		{true, true, "later.", dns.TypeA, "NXDOMAIN []"},
		{true, true, "app.localhost.", dns.TypeA, "NOERROR [127.0.0.1]"},
		{true, true, "1.0.18.198.in-addr.arpa.", dns.TypePTR, "NXDOMAIN []"},
	} {
		rcode, answers := ask(t, New(Config{IPv4: c.v4, IPv6: c.v6, Known: known}), c.name, c.qtype)
		if got := fmt.Sprint(rcode, " ", answers); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestLookupsAreReported(t *testing.T) {
	seen := make(chan string, 1)
	s := New(Config{Lookup: func(client netip.Addr, name, qtype string) { seen <- fmt.Sprint(client, " ", name, " ", qtype) }})
	ask(t, s, "Dl.Example.Test.", dns.TypeAAAA)
	if got := <-seen; got != "127.0.0.1 dl.example.test AAAA" {
		t.Errorf("got %s", got)
	}
}

func TestAssignedRunsOnceAndBeforeAnyAnswer(t *testing.T) {
	var calls atomic.Int32
	var s *Server
	s = New(Config{IPv4: true, IPv6: true, Assigned: func(name string, addrs []netip.Addr) {
		for _, addr := range addrs {
			if back, _ := s.Name(addr); back != name {
				t.Errorf("%s maps back to %q", addr, back)
			}
		}
		calls.Add(1)
	}})
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() {
			if addrs := s.Resolve("A.test."); len(addrs) != 2 || calls.Load() != 1 {
				t.Errorf("got %v after %d calls", addrs, calls.Load())
			}
		})
	}
	wg.Wait()
}

func TestNoAddressIsEverShared(t *testing.T) {
	s := New(Config{})
	for i := range capacity {
		name := "h" + strconv.Itoa(i)
		addr := s.Resolve(name)[0]
		if back, _ := s.Name(addr); back != name || !range4.Contains(addr) {
			t.Fatalf("%s got %s, which maps back to %s", name, addr, back)
		}
	}
	if rcode, _ := ask(t, s, "one.too.many.", dns.TypeA); rcode != "SERVFAIL" {
		t.Errorf("with the range used up: %s", rcode)
	}
	if got := s.Resolve("h0"); !slices.Equal(got, []netip.Addr{netip.MustParseAddr("198.18.0.1")}) {
		t.Errorf("the first name moved to %v", got)
	}
	if name, ok := s.Name(netip.MustParseAddr("::ffff:198.18.0.1")); name != "h0" || !ok {
		t.Errorf("a mapped address gave %q", name)
	}
	if name, ok := s.Name(netip.MustParseAddr("192.0.2.1")); ok {
		t.Errorf("a stranger's address gave %q", name)
	}
}
