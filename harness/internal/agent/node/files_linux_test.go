package node

import (
	"fmt"
	"testing"
)

func TestCgroupMounts(t *testing.T) {
	for membership, want := range map[string]string{
		"0::/\n": "[{cgroup2 /sys/fs/cgroup }]",
		"2:cpu,cpuacct:/\n1:name=systemd:/\n0::/\n": "[{tmpfs /sys/fs/cgroup mode=755} {cgroup /sys/fs/cgroup/cpu,cpuacct cpu,cpuacct} " +
			"{cgroup /sys/fs/cgroup/systemd name=systemd} {cgroup2 /sys/fs/cgroup/unified }]",
	} {
		if got := fmt.Sprint(cgroupMounts(membership)); got != want {
			t.Errorf("%q: got %s", membership, got)
		}
	}
}

func TestParseHosts(t *testing.T) {
	got := parseHosts("# 10.0.0.9 old\r\n10.0.0.1 LB.corp.test lb # api\r\n10.0.0.2 lb\n0.0.0.0 ads.example.com\nnonsense here\n")
	if want := "map[lb:10.0.0.1 lb.corp.test:10.0.0.1]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
