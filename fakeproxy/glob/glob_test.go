package glob

import "testing"

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"", "", true},
		{"", "a", false},
		{"*", "", true},
		{"curl", "curl", true},
		{"curl", "libcurl", false},
		{"/etc/*", "/etc/kubernetes/admin.conf", true},
		{"*.service", "containerd.socket", false},
		{"Download [*] | *item", "Download [etcd] | first item", true},
		{"w?", "w1", true},
		{"w?", "w10", false},
		{"a*b*c", "abbbcbc", true},
	} {
		if got := Match(c.pattern, c.text); got != c.want {
			t.Errorf("Match(%q, %q) = %v, want %v", c.pattern, c.text, got, c.want)
		}
	}
}
