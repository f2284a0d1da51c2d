package gateway

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/proxygate/proxygate/harness/internal/agent/gateway/attribution"
	"github.com/proxygate/proxygate/harness/internal/wire"
)

// snapLength covers the longest IPv4 header and the ports.
const snapLength = 80

// sniffer captures the SYNs and datagrams that nodes send to the gateway, so
// that a connection is recorded even if its process escapes the node's observer.
type sniffer struct {
	fd        int
	resolvers []netip.Addr
}

func newSniffer(bridge int, resolvers []netip.Addr) (*sniffer, error) {
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open a packet socket: %s", err)
	}
	program, err := bpf.Assemble(openingPackets)
	if err != nil {
		return nil, err
	}
	const room = 64 << 20
	if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, room) != nil {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, room)
	}
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: (*unix.SockFilter)(unsafe.Pointer(&program[0]))}
	everyProtocol := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	return &sniffer{fd: fd, resolvers: resolvers}, errors.Join(
		unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &filter),
		unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: everyProtocol, Ifindex: bridge}),
	)
}

// openingPackets keeps datagrams and bare SYNs that were sent to us. Skips count instructions.
var openingPackets = []bpf.Instruction{
	/* 0 */ bpf.LoadExtension{Num: bpf.ExtType},
	/* 1 */ bpf.JumpIf{Val: unix.PACKET_HOST, SkipFalse: 16},
	/* 2 */ bpf.LoadExtension{Num: bpf.ExtProto},
	/* 3 */ bpf.JumpIf{Val: unix.ETH_P_IP, SkipFalse: 5},
	/* 4 */ bpf.LoadAbsolute{Off: 6, Size: 2},
	/* 5 */ bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: 0x1fff, SkipTrue: 12}, // a later fragment has no ports
	/* 6 */ bpf.LoadMemShift{Off: 0},
	/* 7 */ bpf.LoadAbsolute{Off: 9, Size: 1},
	/* 8 */ bpf.Jump{Skip: 3},
	/* 9 */ bpf.JumpIf{Val: unix.ETH_P_IPV6, SkipFalse: 8},
	/* 10 */ bpf.LoadConstant{Dst: bpf.RegX, Val: 40},
	/* 11 */ bpf.LoadAbsolute{Off: 6, Size: 1},
	/* 12 */ bpf.JumpIf{Val: unix.IPPROTO_UDP, SkipTrue: 4},
	/* 13 */ bpf.JumpIf{Val: unix.IPPROTO_TCP, SkipFalse: 4},
	/* 14 */ bpf.LoadIndirect{Off: 13, Size: 1},
	/* 15 */ bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: 0x12}, // SYN and ACK
	/* 16 */ bpf.JumpIf{Val: 0x02, SkipFalse: 1},
	/* 17 */ bpf.RetConstant{Val: snapLength},
	/* 18 */ bpf.RetConstant{Val: 0},
}

// read returns the packets so far, and an error if any were lost.
func (s *sniffer) read() ([]attribution.Packet, error) {
	var packets []attribution.Packet
	buffer := make([]byte, snapLength)
	// The bound lets a flood end as lost packets, not as a read that never returns.
	for range 200_000 {
		n, err := unix.Read(s.fd, buffer)
		if errors.Is(err, unix.EAGAIN) {
			break
		}
		if err != nil {
			return packets, err
		}
		packet, ok := parsePacket(buffer[:n])
		if ok && (packet.To.Port() != 53 || !slices.Contains(s.resolvers, packet.To.Addr())) {
			packets = append(packets, packet)
		}
	}
	stats, err := unix.GetsockoptTpacketStats(s.fd, unix.SOL_PACKET, unix.PACKET_STATISTICS)
	if err == nil && stats.Drops > 0 {
		err = fmt.Errorf("%d packets came too fast to be recorded", stats.Drops)
	}
	return packets, err
}

func parsePacket(raw []byte) (attribution.Packet, bool) {
	var from, to netip.Addr
	var protocol byte
	var header int
	switch {
	case len(raw) >= 20 && raw[0]>>4 == 4:
		from, to = netip.AddrFrom4([4]byte(raw[12:])), netip.AddrFrom4([4]byte(raw[16:]))
		protocol, header = raw[9], int(raw[0]&0xf)*4
	case len(raw) >= 40 && raw[0]>>4 == 6:
		from, to = netip.AddrFrom16([16]byte(raw[8:])), netip.AddrFrom16([16]byte(raw[24:]))
		protocol, header = raw[6], 40
	}
	if !from.IsValid() || len(raw) < header+4 {
		return attribution.Packet{}, false
	}
	packet := attribution.Packet{
		Time: time.Now(),
		From: netip.AddrPortFrom(from, binary.BigEndian.Uint16(raw[header:])),
		To:   netip.AddrPortFrom(to, binary.BigEndian.Uint16(raw[header+2:])),
	}
	if protocol == unix.IPPROTO_UDP {
		packet.Protocol = wire.UDP
	}
	return packet, true
}
