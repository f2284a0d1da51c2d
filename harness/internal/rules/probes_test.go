package rules

import (
	"net/netip"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestProbesOfTheLabsHosts(t *testing.T) {
	ping, nc := evidence.Actor{Exe: "/usr/bin/ping", PID: 5}, evidence.Actor{Exe: "/usr/bin/nc.openbsd", PID: 6}
	tell(t, []tale{
		{name: "pings, datagrams and port checks", change: func(s *story) {
			for _, host := range []string{"proxy.lab.test", "10.77.0.1", "10.77.0.200"} {
				s.flow(evidence.Direct, ping, host+":0").Protocol = "icmp"
				s.flow(evidence.Direct, curl, host+":123").Protocol = "udp"
				s.flow(evidence.Direct, nc, host+":8080")
			}
			s.flow(evidence.Direct, curl, "10.77.0.1:80")
		}},
		{name: "a ping of an outside host", change: func(s *story) { s.flow(evidence.Direct, ping, "10.77.1.1:0").Protocol = "icmp" },
			want: []string{"bypass deploy/n1 ping 10.77.1.1:0"}},
		{name: "the gateway taken for the proxy", change: func(s *story) { s.flow(evidence.Direct, curl, "10.77.0.1:3128") },
			want: []string{"bypass deploy/n1 curl 10.77.0.1:3128"}},
		{name: "a health check of the proxy's port is no use of the proxy", change: func(s *story) {
			s.component("runtime", scenario.Match{Node: "n2"}, scenario.Allowed)
			s.flow(evidence.Proxied, containerd, outside).Node = "n2"
			s.flow(evidence.Proxied, curl, "").Problem = evidence.OriginForm
		}, want: []string{"proxy-bad-request? deploy/n1 curl"}},
	})
}

func TestAddressesThatNodesAdd(t *testing.T) {
	add := func(s *story, prefix string) {
		s.Run.AddedAddresses = append(s.Run.AddedAddresses, evidence.AddedAddress{Node: "n2", Prefix: netip.MustParsePrefix(prefix)})
	}
	tell(t, []tale{
		{name: "dialled directly", change: func(s *story) {
			add(s, "192.168.60.10/32")
			add(s, "172.17.0.1/16")
			s.flow(evidence.Direct, curl, "192.168.60.10:80")
			s.flow(evidence.Direct, curl, "172.17.0.2:80")
			s.flow(evidence.Direct, curl, "10.5.0.9:80").HostsEntry = "files.corp.test"
		}},
		{name: "sent to the proxy", change: func(s *story) {
			add(s, "192.168.60.10/32")
			s.flow(evidence.Proxied, curl, "192.168.60.10:80")
			s.flow(evidence.Proxied, curl, "lb.example.test:80").HostsEntry = "192.168.60.10"
		}, want: []string{"internal-via-proxy deploy/n1 curl 192.168.60.10:80", "internal-via-proxy deploy/n1 curl lb.example.test:80"}},
		{name: "a wide subnet does not take in the internet", change: func(s *story) {
			add(s, "192.168.60.10/1")
			s.flow(evidence.Direct, curl, outside).Address = "198.18.0.1:443"
		}, want: []string{"bypass deploy/n1 curl " + outside}},
	})
}

func TestAUserInDoubt(t *testing.T) {
	policy := func(s *story, node string) {
		s.component("runtime", scenario.Match{Unit: "containerd", Node: node}, scenario.Forbidden)
		s.component("rest", scenario.Match{Node: "*"}, scenario.Allowed)
		s.run("", daemon{actor: containerd, invocation: "a"})
	}
	tell(t, []tale{
		{name: "an unseen process may be a forbidden one", change: func(s *story) {
			policy(s, "")
			s.flow(evidence.Proxied, evidence.Actor{}, outside)
		}, verdict: evidence.Inconclusive, says: `forbidden component "runtime"`},
		{name: "but not one of another node", change: func(s *story) {
			policy(s, "n2")
			s.flow(evidence.Proxied, evidence.Actor{}, outside)
		}},
		{name: "a forbidden rival", change: func(s *story) {
			policy(s, "")
			s.flow(evidence.Proxied, curl, outside).Rival = &containerd
		}, verdict: evidence.Inconclusive, says: "curl and containerd.service"},
		{name: "an allowed rival", change: func(s *story) {
			policy(s, "")
			s.flow(evidence.Proxied, curl, outside).Rival = &getURL
		}},
	})
}
