package netcfg

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Capture is a packet socket. It holds packets until they are read, so nothing has to wait on it.
type Capture struct {
	fd     int
	buffer []byte
}

// Packet is the start of a TCP segment or a UDP datagram.
type Packet struct {
	// Sender is the source of the Ethernet frame.
	Sender   net.HardwareAddr
	From, To netip.AddrPort
	UDP      bool
	// Payload is set for a datagram. It is valid only until the next packet is read.
	Payload []byte
}

// NewCapture captures the packets that filter keeps, on the interface with that index or, for 0, on all.
// The filter sees a packet from its IP header on.
func NewCapture(index int, filter []bpf.Instruction) (*Capture, error) {
	program, err := bpf.Assemble(filter)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open a packet socket: %w", err)
	}
	const room = 64 << 20
	if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, room) != nil {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, room)
	}
	attached := unix.SockFprog{Len: uint16(len(program)), Filter: (*unix.SockFilter)(unsafe.Pointer(&program[0]))}
	everyProtocol := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	return &Capture{fd: fd, buffer: make([]byte, 1<<16)}, errors.Join(
		unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &attached),
		unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: everyProtocol, Ifindex: index}),
	)
}

// Read passes on the packets captured so far. It returns an error if any were lost.
func (c *Capture) Read(handle func(Packet)) error {
	// The bound lets a flood end as lost packets, not as a read that never returns.
	for range 200_000 {
		n, from, err := unix.Recvfrom(c.fd, c.buffer, 0)
		if errors.Is(err, unix.EAGAIN) {
			break
		}
		if err != nil {
			return err
		}
		if packet, ok := parsePacket(c.buffer[:n]); ok {
			if link, ok := from.(*unix.SockaddrLinklayer); ok {
				packet.Sender = link.Addr[:6]
			}
			handle(packet)
		}
	}
	stats, err := unix.GetsockoptTpacketStats(c.fd, unix.SOL_PACKET, unix.PACKET_STATISTICS)
	if err == nil && stats.Drops > 0 {
		err = fmt.Errorf("%d packets came too fast to be recorded", stats.Drops)
	}
	return err
}

// Transport completes a filter. rest runs for each IP packet that has ports, with the protocol's number in A and
// the offset of the ports in X. It either returns, or goes on past its end, which drops the packet.
func Transport(rest ...bpf.Instruction) []bpf.Instruction {
	drop := uint8(len(rest))
	filter := []bpf.Instruction{
		/* 0 */ bpf.LoadExtension{Num: bpf.ExtProto},
		/* 1 */ bpf.JumpIf{Val: unix.ETH_P_IP, SkipFalse: 5},
		/* 2 */ bpf.LoadAbsolute{Off: 6, Size: 2},
		/* 3 */ bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: 0x1fff, SkipTrue: 6 + drop}, // a later fragment has no ports
		/* 4 */ bpf.LoadMemShift{Off: 0},
		/* 5 */ bpf.LoadAbsolute{Off: 9, Size: 1},
		/* 6 */ bpf.Jump{Skip: 3},
		/* 7 */ bpf.JumpIf{Val: unix.ETH_P_IPV6, SkipFalse: 2 + drop},
		/* 8 */ bpf.LoadConstant{Dst: bpf.RegX, Val: 40},
		/* 9 */ bpf.LoadAbsolute{Off: 6, Size: 1},
	}
	return append(append(filter, rest...), bpf.RetConstant{Val: 0})
}

func parsePacket(raw []byte) (Packet, bool) {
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
	const udpHeader = 8
	if !from.IsValid() || len(raw) < header+udpHeader {
		return Packet{}, false
	}
	packet := Packet{
		From: netip.AddrPortFrom(from, binary.BigEndian.Uint16(raw[header:])),
		To:   netip.AddrPortFrom(to, binary.BigEndian.Uint16(raw[header+2:])),
		UDP:  protocol == unix.IPPROTO_UDP,
	}
	if packet.UDP {
		packet.Payload = raw[header+udpHeader:]
	}
	return packet, true
}
