package rules

import (
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
)

func TestARouteThatComesFromAFile(t *testing.T) {
	const inside = "repo.corp.test:80"
	java, fetcher := evidence.Actor{Exe: "/usr/lib/jvm/bin/java"}, evidence.Actor{Exe: "/usr/lib/apt/methods/http"}
	maven := func(s *story, list string) {
		h := inFile(evidence.Config, "/root/.m2/settings.xml", "host=proxy.lab.test", "port=3128", "no="+list)
		h.Exe, h.Readers, h.Client = "mvn", []string{"java"}, "java"
		s.hold("", h)
	}
	config := func(s *story, file, exe string, pairs ...string) {
		h := inFile(evidence.Config, file, pairs...)
		h.Exe, h.Client, h.ForContainers = exe, exe, exe == "podman"
		s.hold("", h)
	}
	mention := func(s *story) {
		s.at("deploy")[0].Mentions = append(vars("/etc/a.conf", "http="+proxyURL), vars("/etc/tool/tool.ini", "http="+proxyURL)...)
	}
	tell(t, []tale{
		{name: "Maven's list in its own syntax", change: func(s *story) { maven(s, "*.corp.test|n*|10.77.*"); s.flow(direct, java, inside) }},
		{name: "a leading dot in Maven's list", change: func(s *story) { maven(s, ".corp.test|n1|n2|10.77.*"); s.flow(proxied, java, inside) },
			want: []string{"internal-via-proxy deploy/n1 settings.xml " + inside, "no-proxy-incomplete? deploy/n1 settings.xml"}, says: "*.example.com"},
		{name: "a tool whose helper fetches", change: func(s *story) {
			config(s, "/etc/apt/apt.conf", "apt", "http="+proxyURL)
			s.flow(proxied, fetcher, inside)
		},
			want: []string{"internal-via-proxy deploy/n1 apt.conf " + inside}, says: "no exception for repo.corp.test"},
		{name: "another tool's file is not blamed", change: func(s *story) { config(s, "/etc/apt/apt.conf", "apt", "http="+proxyURL); s.flow(proxied, curl, inside) },
			want: []string{"internal-via-proxy deploy/n1 curl " + inside}, says: "its command line"},
		{name: "a file that wins over the variables", change: func(s *story) {
			config(s, "/etc/apt/apt.conf", "apt", "http="+proxyURL)
			s.with(s.flow(proxied, fetcher, inside), "apt", "http_proxy="+proxyURL, "no_proxy="+complete)
		}, want: []string{"internal-via-proxy deploy/n1 http " + inside}, says: "/etc/apt/apt.conf:2"},
		{name: "an entry in a file that is too wide", change: func(s *story) {
			config(s, "/root/.curlrc", "curl", "all="+proxyURL, "no="+complete+",example.test")
			s.flow(direct, curl, outside)
		}, want: []string{"bypass deploy/n1 .curlrc " + outside}, marks: "example.test"},
		{name: "a variable that the engine gave a container", change: func(s *story) {
			config(s, "/etc/containers/containers.conf", "podman", "http_proxy="+proxyURL)
			flow := s.flow(proxied, curl, inside)
			flow.Container = true
			s.with(flow, "curl", "http_proxy="+proxyURL)
		}, want: []string{"internal-via-proxy deploy/n1 containers.conf " + inside}, says: "podman gave it to the container"},
		{name: "a file of an unknown tool", change: func(s *story) { mention(s); s.flow(proxied, evidence.Actor{Exe: "/opt/tool"}, inside) },
			want: []string{"internal-via-proxy deploy/n1 tool " + inside}, says: "/etc/tool/tool.ini:2 and /etc/a.conf:2"},
	})
}

func TestWhereTheProxyWasLost(t *testing.T) {
	type parent = evidence.Parent
	had := []string{"https_proxy"}
	var tales []tale
	for _, row := range []struct {
		name, says string
		change     func(*story, *evidence.Flow)
	}{
		{"sudo", "lost at sudo: it had https_proxy", func(_ *story, f *evidence.Flow) {
			f.Ancestry.Parents = []parent{{Exe: "/usr/bin/dash"}, {Exe: "/usr/bin/sudo", Variables: had}}
		}},
		{"su", "Leave out the -", func(_ *story, f *evidence.Flow) { f.Ancestry.Parents = []parent{{Exe: "/usr/bin/su", Variables: had}} }},
		{"env -i", "bash, which started it, had https_proxy, but the environment was then cleared", func(_ *story, f *evidence.Flow) {
			f.Ancestry.Parents = []parent{{Exe: "/usr/bin/dash", Cleared: true}, {Exe: "/usr/bin/bash", Variables: had}}
		}},
		{"the chain", "Chain of parents: sudo (has the proxy) > fetch.sh > curl", func(_ *story, f *evidence.Flow) {
			f.Ancestry.Parents = []parent{{Exe: "/usr/bin/dash", Script: "/opt/fetch.sh"}, {Exe: "/usr/bin/sudo", Variables: had}}
		}},
		{"env -i under a sudo that kept the proxy", "then cleared, as by env -i", func(_ *story, f *evidence.Flow) {
			f.Ancestry.Cleared, f.Ancestry.Parents = true, []parent{{Exe: "/usr/bin/sudo", Variables: had}}
		}},
		{"env -i under a sudo that had dropped it", "lost at sudo", func(_ *story, f *evidence.Flow) {
			f.Ancestry.Cleared, f.Ancestry.Parents = true, []parent{{Exe: "/usr/bin/dash", Reset: true}, {Exe: "/usr/bin/sudo", Variables: had}}
		}},
		{"env -i that keeps PATH", "gave it an environment of its own", func(_ *story, f *evidence.Flow) {
			f.Ancestry.Parents = []parent{{Exe: "/usr/bin/bash", Variables: had, Reset: true}}
		}},
		{"the same after an export", "install.sh replaced the environment", func(_ *story, f *evidence.Flow) {
			f.Ancestry.Parents = []parent{{Exe: "/usr/bin/bash", Script: "/opt/install.sh", Reset: true}}
		}},
		{"a wrapper that ends in exec", "through /opt/wrap, which did not pass the proxy on.\nChain of parents: bash (has the proxy) > wrap > curl", func(_ *story, f *evidence.Flow) {
			f.Ancestry.Through, f.Ancestry.Parents = "/opt/wrap", []parent{{Exe: "/usr/bin/bash", Variables: had}}
		}},
		{"env -i after an export", "empty environment", func(_ *story, f *evidence.Flow) { f.Ancestry.Cleared = true }},
		{"a wrapper", "Look in /opt/wrap.py", func(_ *story, f *evidence.Flow) {
			f.Ancestry.Parents = []parent{{Exe: "/usr/bin/python3.11", Script: "/opt/wrap.py", Variables: had}}
		}},
		{"a container", "docker, which started it, had https_proxy, but the container", func(_ *story, f *evidence.Flow) {
			f.Container, f.Ancestry.Parents = true, []parent{{Exe: "/usr/bin/docker", Variables: had}}
		}},
		{"a unit's container", "container that app.service started", func(_ *story, f *evidence.Flow) { f.Container, f.Unit = true, "app.service" }},
		{"a pod", "pod's manifest", func(_ *story, f *evidence.Flow) { f.Pod = "default/app" }},
		{"a service beside a login's proxy", "/etc/environment:2 sets the proxy for logins, but systemd does not read", func(s *story, f *evidence.Flow) {
			f.Unit = "app.service"
			s.hold("", inFile(evidence.EnvFile, "/etc/environment", sound...))
		}},
		{"a service's child", "proxy.conf:2 gives containerd.service the proxy", func(s *story, f *evidence.Flow) {
			f.Unit = containerd.Unit
			s.run("", runtimeWith(sound...))
		}},
		{"a proxy that was never set", "It had no proxy variables.\nGive it", func(_ *story, f *evidence.Flow) { f.Ancestry.Parents = []parent{{Exe: "/usr/bin/sudo", Reset: true}} }},
	} {
		tales = append(tales, tale{name: row.name, says: row.says, want: []string{"bypass deploy/n1 curl " + outside}, change: func(s *story) {
			flow := s.flow(direct, curl, outside)
			flow.Ancestry = &evidence.Ancestry{}
			row.change(s, flow)
		}})
	}
	tell(t, tales)
}
