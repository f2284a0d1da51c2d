package fakedns

import (
	"net/netip"

	"github.com/miekg/dns"
)

// ttl is zero so that a caching resolver on a node cannot hide a later step's lookups.
const ttl = 0

// ServeDNS answers one query. Types other than A and AAAA have no records.
func (s *Server) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	reply := new(dns.Msg).SetReply(query)
	reply.Authoritative, reply.RecursionAvailable, reply.Compress = true, true, true
	switch {
	case query.Opcode != dns.OpcodeQuery:
		reply.Rcode = dns.RcodeNotImplemented
	case len(query.Question) != 1:
		reply.Rcode = dns.RcodeFormatError
	default:
		question := query.Question[0]
		if s.config.Lookup != nil {
			client, _ := netip.ParseAddrPort(w.RemoteAddr().String())
			s.config.Lookup(client.Addr().Unmap(), canonical(question.Name), dns.Type(question.Qtype).String())
		}
		reply.Answer, reply.Rcode = s.answer(question)
	}
	if query.IsEdns0() != nil {
		reply.SetEdns0(dns.DefaultMsgSize, false)
	}
	_ = w.WriteMsg(reply) // A client that gets no answer asks again.
}

func (s *Server) answer(question dns.Question) (records []dns.RR, rcode int) {
	if question.Qclass != dns.ClassINET {
		return nil, dns.RcodeRefused
	}
	addrs, rcode := s.resolve(canonical(question.Name))
	header := dns.RR_Header{Name: question.Name, Rrtype: question.Qtype, Class: dns.ClassINET, Ttl: ttl}
	for _, addr := range addrs {
		switch {
		case question.Qtype == dns.TypeA && addr.Is4():
			records = append(records, &dns.A{Hdr: header, A: addr.AsSlice()})
		case question.Qtype == dns.TypeAAAA && addr.Is6():
			records = append(records, &dns.AAAA{Hdr: header, AAAA: addr.AsSlice()})
		}
	}
	return records, rcode
}
