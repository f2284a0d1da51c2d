package noproxy

import (
	"slices"
	"strings"
	"testing"
)

// debian12 names the clients that pass a test, leaving out the newer twins.
func debian12(passes func(Client) bool) string {
	var names []string
	for _, c := range []Client{Go, Curl, Wget, Urllib, Requests, Apt} {
		if passes(c) {
			names = append(names, string(c))
		}
	}
	return strings.Join(names, " ")
}

func TestCovers(t *testing.T) {
	const all = "go curl wget urllib requests apt"
	for _, tt := range []struct{ value, target, want string }{
		{"node1", "NODE1", all},
		{"node1", "node2", ""},
		{"node1", "", ""},
		{"", "127.0.0.1", "go"},
		{"", "127.0.0.0/8", "go"},
		{"node1:6443", "node1", ""},
		{"node1:6443", "node1:6443", "go urllib requests"},
		{"::1,fd00::1", "fd00::1", "go curl wget requests apt"},
		{".cluster.local", "cluster.local", "curl urllib requests"},
		{".cluster.local", ".cluster.local", all},
		{"local", ".cluster.local", all},
		{"x.cluster.local", ".cluster.local", ""},
		{"10.0.0.0/8", "10.233.0.0/18", "go curl requests"},
		{"10.233.0.1/18", "10.233.0.9/18", "go curl requests"},
		{"10.233.0.0/19", "10.233.0.0/18", ""},
		{"10.233.32.0/19,10.233.0.0/19", "10.233.0.0/18", "go curl requests"},
		{"10.233.0.0/20,10.233.32.0/19", "10.233.0.0/18", ""},
		{"10.233.0.0,10.233.63.255", "10.233.0.0/18", ""},
		{"10.0.0.0,10.0.0.1,10.0.0.2,10.0.0.3", "10.0.0.0/30", all},
		{"10.0.0.1", "10.0.0.1/32", all},
		{"0.0.0.0/0", "10.0.0.0/8", "go"},
		{"fd00::/8", "fd00:1::/64", "go"},
		{"fd00::/8", "10.0.0.0/8", ""},
		{"*", "10.0.0.0/8", "go curl urllib requests"},
		{"one,*", "fd00::/8", "go"},
	} {
		if got := debian12(func(c Client) bool { return Covers(c, tt.value, tt.target) }); got != tt.want {
			t.Errorf("%q covers %q for [%s], want [%s]", tt.value, tt.target, got, tt.want)
		}
	}
}

func TestCanExpress(t *testing.T) {
	for target, want := range map[string]string{
		"10.0.0.0/8": "go curl requests", "fd00::/8": "go", "10.0.0.1/32": "go curl wget urllib requests apt", "node1": "go curl wget urllib requests apt",
	} {
		if got := debian12(func(c Client) bool { return CanExpress(c, target) }); got != want {
			t.Errorf("%s can be written for [%s], want [%s]", target, got, want)
		}
	}
}

func TestUnknownClientsAreJudgedByAgreement(t *testing.T) {
	for _, tt := range []struct {
		value                    string
		covered, agreed, unknown bool
	}{
		{"10.0.0.1", true, true, true},
		{"10.0.0.0/8", false, false, true},
		{"10.0.0.2", false, true, false},
	} {
		missing := len(Missing(tt.value, "10.0.0.1"))
		covered, agreed := missing == 0, missing == 0 || missing == len(Clients())
		if unknown := Covers("", tt.value, "10.0.0.1"); covered != tt.covered || agreed != tt.agreed || unknown != tt.unknown {
			t.Errorf("got %t, %t, %t; want %+v", covered, agreed, unknown, tt)
		}
	}
	if got := Missing("one two,10.0.0.0/8", "10.1.0.0/16"); !slices.Equal(got, []Client{Curl8, Wget, Urllib, Apt, Git8, Librepo8}) {
		t.Errorf("Missing = %v", got)
	}
}
