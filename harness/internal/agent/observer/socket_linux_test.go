package observer

import "testing"

func FuzzParseSockaddr(f *testing.F) {
	f.Add([]byte("\x02\x00\x01\xbb\xc0\x00\x02\x01"))
	f.Add([]byte("\x0a\x00\x01\xbb\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff\xc0\x00\x02\x01"))
	f.Add([]byte("\x0a\x00\x01\xbb\x00\x00\x00\x00"))
	f.Add([]byte("\x01\x00/run/socket"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if to, ok := parseSockaddr(raw); ok != to.IsValid() || to.Addr().Is4In6() {
			t.Errorf("parsed as %v, %v", to, ok)
		}
	})
}
