package gateway

import (
	"net/netip"
	"slices"
	"time"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/internal/agent/gateway/attribution"
	"github.com/proxygate/proxygate/harness/internal/agent/netcfg"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// snapLength covers the longest IPv4 header and the ports.
const snapLength = 80

// sniffer captures the SYNs and datagrams that nodes send to the gateway, so
// that a connection is recorded even if its process escapes the node's observer.
type sniffer struct {
	capture interface {
		Read(func(netcfg.Packet)) error
	}
	members   *members
	resolvers []netip.Addr
}

func newSniffer(members *members, resolvers []netip.Addr) (*sniffer, error) {
	capture, err := netcfg.NewCapture(members.bridge.Attrs().Index, openingPackets)
	return &sniffer{capture: capture, members: members, resolvers: resolvers}, err
}

// openingPackets keeps datagrams and bare SYNs that were sent to the gateway. Skips count instructions.
var openingPackets = netcfg.Transport(
	/* 0 */ bpf.JumpIf{Val: unix.IPPROTO_UDP, SkipTrue: 4},
	/* 1 */ bpf.JumpIf{Val: unix.IPPROTO_TCP, SkipFalse: 6},
	/* 2 */ bpf.LoadIndirect{Off: 13, Size: 1},
	/* 3 */ bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: 0x12}, // SYN and ACK
	/* 4 */ bpf.JumpIf{Val: 0x02, SkipFalse: 3},
	/* 5 */ bpf.LoadExtension{Num: bpf.ExtType},
	/* 6 */ bpf.JumpIf{Val: unix.PACKET_HOST, SkipFalse: 1},
	/* 7 */ bpf.RetConstant{Val: snapLength},
)

// read returns the packets so far, and an error if any were lost.
func (s *sniffer) read() (packets []attribution.Packet, err error) {
	err = s.capture.Read(func(captured netcfg.Packet) {
		if captured.To.Port() == 53 && slices.Contains(s.resolvers, captured.To.Addr()) {
			return
		}
		packet := attribution.Packet{Time: time.Now(), From: captured.From, To: captured.To}
		if sender := s.members.byMAC[captured.Sender.String()]; sender != nil {
			packet.Node = sender.Name
		}
		if captured.UDP {
			packet.Protocol = wire.UDP
		}
		packets = append(packets, packet)
	})
	return packets, err
}
