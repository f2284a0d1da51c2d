package netcfg

import "testing"

func FuzzParsePacket(f *testing.F) {
	f.Add([]byte("\x45\x00\x00\x1c\x00\x00\x00\x00\x40\x11\x00\x00\x0a\x4d\x00\x0b\xcb\x00\x71\x01\x00\x07\x00\x35"))
	f.Add([]byte("\x4f\x00\x00\x1c\x00\x00\x00\x00\x40\x06\x00\x00\x0a\x4d\x00\x0b\xcb\x00\x71\x01"))
	f.Add(append([]byte{0x60}, make([]byte, 43)...))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if packet, ok := parsePacket(raw); ok && (!packet.To.IsValid() || packet.From.Addr().Is4() != packet.To.Addr().Is4()) {
			t.Errorf("parsed as %+v", packet)
		}
	})
}
