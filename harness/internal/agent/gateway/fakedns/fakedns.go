// Package fakedns is the lab's name server. Every outside name resolves, each
// to an address of its own, so that a direct connection can be traced back to
// the name that was looked up. It asks no other server.
package fakedns

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/miekg/dns"
)

// Outside names get addresses from ranges that no real network routes:
// benchmarking (RFC 2544) and documentation (RFC 3849).
var (
	range4 = netip.MustParsePrefix("198.18.0.0/15")
	range6 = netip.MustParsePrefix("2001:db8::/32")
)

// capacity is the size of range4 without its first and last address.
const capacity = 1<<17 - 2

// Config describes a Server. Its functions may be nil. They get names in lower
// case with no final dot, and may be called concurrently.
type Config struct {
	// IPv4 and IPv6 are the families that outside names get. Default: IPv4 alone.
	IPv4, IPv6 bool
	// Known gives the addresses of the lab's own hosts. True with no address means that the name does not exist.
	Known func(name string) ([]netip.Addr, bool)
	// Assigned is called once for an outside name. No answer for that name leaves before it returns.
	Assigned func(name string, addrs []netip.Addr)
	// Lookup is called for every question, before it is answered.
	Lookup func(client netip.Addr, name, qtype string)
}

// Server is a dns.Handler.
type Server struct {
	config Config

	mu     sync.Mutex
	byName map[string]*assignment
	byAddr map[netip.Addr]string
}

type assignment struct {
	addrs    []netip.Addr
	announce sync.Once
}

// New returns a Server that has assigned nothing yet.
func New(config Config) *Server {
	if !config.IPv6 {
		config.IPv4 = true
	}
	return &Server{config: config, byName: map[string]*assignment{}, byAddr: map[netip.Addr]string{}}
}

// Name returns the outside name that addr was assigned to.
func (s *Server) Name(addr netip.Addr) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name, ok := s.byAddr[addr.Unmap().WithZone("")]
	return name, ok
}

// Resolve returns the addresses that a query for name would get, IPv4 first,
// and assigns them if need be. It returns none if the name does not exist or
// the range is used up.
func (s *Server) Resolve(name string) []netip.Addr {
	addrs, _ := s.resolve(canonical(name))
	return slices.Clone(addrs)
}

func (s *Server) resolve(name string) (addrs []netip.Addr, rcode int) {
	if s.config.Known != nil {
		if addrs, ok := s.config.Known(name); ok {
			if len(addrs) == 0 {
				return nil, dns.RcodeNameError
			}
			return addrs, dns.RcodeSuccess
		}
	}
	switch {
	case name == "":
		return nil, dns.RcodeSuccess
	case under(name, "localhost"): // RFC 6761: never an outside host.
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, dns.RcodeSuccess
	case under(name, "in-addr.arpa"), under(name, "ip6.arpa"):
		return nil, dns.RcodeNameError
	}
	a := s.assign(name)
	if a == nil {
		return nil, dns.RcodeServerFailure
	}
	// Outside the lock, so that Assigned may call Name. The A and AAAA questions arrive together, and both wait here.
	a.announce.Do(func() {
		if s.config.Assigned != nil {
			s.config.Assigned(name, slices.Clone(a.addrs))
		}
	})
	return a.addrs, dns.RcodeSuccess
}

// assign returns nil once the range is used up: to reuse an address would blame the wrong name.
func (s *Server) assign(name string) *assignment {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a, ok := s.byName[name]; ok {
		return a
	}
	if len(s.byName) == capacity {
		return nil
	}
	n := uint32(len(s.byName) + 1)
	a := &assignment{}
	if s.config.IPv4 {
		a.addrs = append(a.addrs, nth(range4, n))
	}
	if s.config.IPv6 {
		a.addrs = append(a.addrs, nth(range6, n))
	}
	s.byName[name] = a
	for _, addr := range a.addrs {
		s.byAddr[addr] = name
	}
	return a
}

func nth(prefix netip.Prefix, n uint32) netip.Addr {
	raw := prefix.Addr().AsSlice()
	low := raw[len(raw)-4:]
	binary.BigEndian.PutUint32(low, binary.BigEndian.Uint32(low)+n)
	addr, _ := netip.AddrFromSlice(raw)
	return addr
}

func canonical(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

func under(name, zone string) bool { return name == zone || strings.HasSuffix(name, "."+zone) }
