package rules

import (
	"net/netip"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestAURLThatNamesNoProxyOfTheLab(t *testing.T) {
	invalid, doubtful := []string{"proxy-url-invalid deploy/n1 proxy.conf"}, []string{"proxy-url-invalid? deploy/n1 proxy.conf"}
	service := func(url string, changes ...func(*story)) func(*story) {
		return func(s *story) {
			s.takeInventory()
			s.run("/n1", runtimeWith("HTTPS_PROXY="+url, sound[2]))
			for _, change := range changes {
				change(s)
			}
		}
	}
	inventory := func(where string, change func(*evidence.Inventory)) func(*story) {
		return func(s *story) {
			for _, snapshot := range s.at(where) {
				change(snapshot.Inventory)
			}
		}
	}
	listening := func(where string) func(*story) {
		return inventory(where, func(i *evidence.Inventory) { i.Ports = []int{3142} })
	}
	alias := func(address string) func(*story) {
		return inventory("", func(i *evidence.Inventory) { i.Hosts = []evidence.HostEntry{{Name: "gw", Address: address}} })
	}
	bridge := func(s *story) {
		s.Run.AddedAddresses = []evidence.AddedAddress{{Node: "n1", Prefix: netip.MustParsePrefix("172.17.0.1/16")}}
	}
	pod := func(url string) func(*story) {
		return func(s *story) { s.hold("", inFile(evidence.Manifest, manifest, "HTTPS_PROXY="+url, sound[2])) }
	}
	viaLoopback := func(s *story) *evidence.Flow {
		flow := s.flow(direct, curl, "127.0.0.1:3128")
		s.with(flow, "curl", "https_proxy=http://127.0.0.1:3128")
		return flow
	}
	tell(t, []tale{
		{name: "a misspelt name", change: service("http://prxy.lab.test:3128"), want: invalid, says: "whose proxy is " + proxyURL, marks: "prxy.lab.test:3128"},
		{name: "an internal name that a process was seen with", change: func(s *story) {
			s.with(s.flow(direct, curl, "gw.corp.test:3128"), "curl", "https_proxy=http://gw.corp.test:3128")
		}, want: []string{"proxy-url-invalid deploy/n1 curl"}},
		{name: "a bare host", change: func(s *story) {
			s.hold("", inFile(evidence.Config, "/etc/rhsm/rhsm.conf", "host=old.test", "port=3128"))
		},
			want: []string{"proxy-url-invalid deploy/n1 rhsm.conf"}},
		{name: "the proxy's bare host with its port", change: func(s *story) {
			s.hold("", inFile(evidence.Config, "/etc/rhsm/rhsm.conf", "host=proxy.lab.test", "port=3128"))
		}},
		{name: "that host with another port", change: func(s *story) {
			s.hold("", inFile(evidence.Config, "/etc/rhsm/rhsm.conf", "host=proxy.lab.test", "port=8080"))
		}, want: []string{"proxy-url-invalid deploy/n1 rhsm.conf"}, says: "listens on port 3128"},
		{name: "a name that /etc/hosts gives the proxy", change: service("http://gw:3128", alias("10.77.0.2"))},
		{name: "that name with the wrong port", change: service("http://gw:8080", alias("10.77.0.2")), want: invalid, says: "listens on port 3128"},
		{name: "a name that it gives to something else", change: service("http://gw:3128", alias("10.77.0.99")), want: invalid},
		{name: "a name through which a request arrived", change: service("http://gw:3128", func(s *story) {
			s.with(s.flow(proxied, containerd, outside), "go", "HTTPS_PROXY=http://gw:3128", sound[2])
		}), want: doubtful},

		{name: "a forwarder on another node", change: service("http://n2:3142", listening("/n2"))},
		{name: "one that a later step starts", change: service("http://10.77.0.12:3142", listening("upgrade/n2"))},
		{name: "one that a later step stops", change: service("http://n2:3142", listening("deploy/n2")), want: []string{"proxy-url-invalid upgrade/n1 proxy.conf"}},
		{name: "one on the wrong node", change: service("http://n2:3142", listening("/n1")), want: invalid, says: "nothing listens there on port 3142"},
		{name: "one on a bridge's address", change: service("http://172.17.0.1:3142", bridge, listening("/n1"))},
		{name: "one that may be in a container", change: service("http://172.17.0.2:3142", bridge), want: doubtful},
		{name: "one on loopback that ran only during the step", change: func(s *story) {
			dialled := viaLoopback(s).Time
			s.flow(proxied, evidence.Actor{Exe: "/usr/bin/socat"}, outside).Time = dialled
		}, want: []string{"proxy-url-invalid? deploy/n1 curl"}},
		{name: "none on loopback", change: func(s *story) { viaLoopback(s); s.flow(proxied, containerd, outside) }, want: []string{"proxy-url-invalid deploy/n1 curl"}},

		{name: "a service of the cluster", change: pod("http://squid.egress.svc:3128"), want: []string{"proxy-url-invalid? deploy/n1 kube-apiserver.yaml"}},
		{name: "a misspelt name in a manifest", change: pod("http://prxy.lab.test:3128"), want: []string{"proxy-url-invalid deploy/n1 kube-apiserver.yaml"}},
		{name: "a setting that the image came with", change: service("http://old.test:3128", func(s *story) {
			s.hold("boot", inFile(evidence.EnvFile, dropIn, "HTTPS_PROXY=http://old.test:3128"))
		}), want: doubtful},
	})
}

func TestProxyURLsThatPeopleCopyAround(t *testing.T) {
	harmless, harmful := []string{"proxy-url-invalid? deploy/n1 environment"}, []string{"proxy-url-invalid deploy/n1 environment"}
	login := func(pairs ...string) func(*story) {
		return func(s *story) {
			s.hold("", inFile(evidence.EnvFile, "/etc/environment", append(pairs, "no_proxy="+complete)...))
		}
	}
	http, https, socks := "http_proxy="+proxyURL, "https_proxy="+proxyURL, "all_proxy=socks://proxy.lab.test:3128/"
	tell(t, []tale{
		{name: "ftp:// for the ftp proxy", change: login(http, "ftp_proxy=ftp://proxy.lab.test:3128/"), want: harmless},
		{name: "ftp:// for the http proxy", change: login("http_proxy=ftp://proxy.lab.test:3128/"), want: harmful},
		{name: "an ftp proxy that was never rendered", change: login(http, "ftp_proxy={{ proxy }}"), want: harmful},
		{name: "socks:// behind both other variables", change: login(http, https, socks), want: harmless},
		{name: "socks:// that https falls back to", change: login(http, socks), want: harmful},
		{name: "socks:// that curl prefers to HTTP_PROXY", change: login("HTTP_PROXY="+proxyURL, https, socks), want: harmful},
		{name: "apt's ftp proxy", change: func(s *story) {
			h := inFile(evidence.Config, "/etc/apt/apt.conf", "http="+proxyURL, "ftp=ftp://proxy.lab.test:3128/")
			h.Client = "apt"
			s.hold("", h)
		}, want: []string{"proxy-url-invalid? deploy/n1 apt.conf"}},
	})
}

func TestAServiceThatFetchesNothing(t *testing.T) {
	withURL := func(url string) daemon { return runtimeWith("HTTPS_PROXY="+url, sound[2]) }
	authenticating := func(url string) func(*story) {
		return func(s *story) { s.Scenario.Proxy.Auth = &scenario.Auth{User: "ci"}; s.run("", withURL(url)) }
	}
	changing := func(to scenario.ProxyChoice, url string) func(*story) {
		return func(s *story) { s.Run.Steps[1].Proxy = to; s.run("upgrade", withURL(url)) }
	}
	leftOver := []string{"stale-proxy? upgrade/n1 proxy.conf"}
	tell(t, []tale{
		{name: "has the credentials", change: authenticating("http://ci:REDACTED@proxy.lab.test:3128")},
		{name: "lacks them", change: authenticating(proxyURL), want: []string{"proxy-url-invalid? deploy/n1 proxy.conf"}, says: "a user and a password"},
		{name: "has the new proxy", change: changing(scenario.SecondProxy, "http://proxy2.lab.test:3128")},
		{name: "keeps the old one", change: changing(scenario.SecondProxy, proxyURL), want: leftOver, says: "still names the first proxy"},
		{name: "keeps one that was removed", change: changing(scenario.NoProxy, "http://10.77.0.2:3128"), want: leftOver},
	})
}
