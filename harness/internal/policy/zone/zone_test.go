package zone

import (
	"net/netip"
	"testing"
)

func TestInternal(t *testing.T) {
	z := New([]string{"cluster.local", ".corp.test", "10.233.0.0/18", "192.0.2.7", "fd00:1::/64"})
	z.AddNode("w1", netip.MustParseAddr("10.77.0.11"))
	for target, want := range map[string]bool{
		"localhost:80":             true,
		"127.0.0.53:53":            true,
		"[::1]:6443":               true,
		"0.0.0.0:80":               true,
		"169.254.169.254:80":       true,
		"W1.:22":                   true,
		"x.w1:22":                  false,
		"10.77.0.11":               true,
		"10.77.0.12":               false,
		"[::ffff:10.233.0.1]:443":  true,
		"10.233.64.1:443":          false,
		"192.0.2.7:1":              true,
		"[fd00:1::9]:443":          true,
		"cluster.local":            true,
		"a.svc.cluster.local:443":  true,
		"mycluster.local:443":      false,
		"cluster.local.example:80": false,
		"corp.test:443":            true,
		"":                         false,
	} {
		if got := z.Internal(target); got != want {
			t.Errorf("Internal(%q) = %v, want %v", target, got, want)
		}
	}
}
