package rules

import (
	"net/netip"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

func exempting(value string) daemon {
	return runtimeWith("HTTPS_PROXY="+proxyURL, "NO_PROXY="+value, "no_proxy="+value)
}

func TestNoProxy(t *testing.T) {
	incomplete := []string{"no-proxy-incomplete deploy/n1 proxy.conf"}
	as := func(client string, pairs ...string) daemon {
		d := runtimeWith(pairs...)
		d.client = client
		return d
	}
	tell(t, []tale{
		{name: "a sound service", change: func(s *story) { s.run("", runtimeWith(sound...)) }},
		{name: "a list of characters is one finding, wherever it shows", change: func(s *story) {
			d := exempting("['n', '1', ',', 'n', '2']")
			s.run("", d)
			s.with(s.flow(proxied, containerd, outside), "go", d.process...)
		}, want: []string{"no-proxy-malformed deploy/n1 proxy.conf"}, says: "list of characters"},
		{name: "files stay apart", change: func(s *story) {
			s.run("", exempting("a;b"))
			s.hold("upgrade/n2", inFile(evidence.EnvFile, "/etc/environment", "no_proxy=a;b"))
		}, want: []string{"no-proxy-malformed deploy/n1 proxy.conf", "no-proxy-malformed upgrade/n2 environment"}, marks: ";"},
		{name: "a process is traced to the login environment", change: func(s *story) {
			s.hold("", inFile(evidence.EnvFile, "/etc/environment", "no_proxy=a;b"), process(evidence.Login, evidence.Actor{}, "", "no_proxy=a;b"),
				process(evidence.Seen, getURL, "urllib", "no_proxy=a;b"))
		}, want: []string{"no-proxy-malformed deploy/n1 environment"}},
		{name: "what a step repairs is not held against it", change: func(s *story) { s.hold("boot", inFile(evidence.EnvFile, "/etc/environment", "no_proxy=a;b")) }},
		{name: "an overridden value is not read", change: func(s *story) {
			h := inFile(evidence.UnitFiles, dropIn, "NO_PROXY=a;b", "NO_PROXY=a")
			h.Settings[0].Overridden = true
			s.hold("", h)
		}},
		{name: "an empty entry", change: func(s *story) { s.run("", exempting(complete+",,x")) }, want: []string{"no-proxy-style? deploy/n1 proxy.conf"}},

		{name: "a missing node", change: func(s *story) { s.run("", exempting("n1,10.77.0.11,corp.test")) }, want: incomplete, says: "misses n2 and 10.77.0.12"},
		{name: "a missing second address", change: func(s *story) {
			s.Run.Nodes[1].Addresses = append(s.Run.Nodes[1].Addresses, netip.MustParseAddr("fd77::12"))
			s.run("", exempting(complete))
		}, want: incomplete, says: "misses fd77::12"},
		{name: "no no_proxy at all", change: func(s *story) { s.run("", runtimeWith("HTTPS_PROXY="+proxyURL)) }, want: incomplete, says: "no no_proxy"},
		{name: "no proxy, so nothing to miss", change: func(s *story) { s.run("", runtimeWith("HTTPS_PROXY=", "NO_PROXY=x")) }},
		{name: "a range and a leading dot, for Go", change: func(s *story) { s.run("", exempting("n1,n2,10.77.0.0/24,.corp.test")) }},
		{name: "a range, for wget", change: func(s *story) {
			s.run("", as("wget", "https_proxy="+proxyURL, "no_proxy=n1,n2,10.77.0.0/24,corp.test"))
		},
			want: incomplete, says: "as wget reads it"},
		{name: "a range, for an unknown program", change: func(s *story) { s.run("", as("", "https_proxy="+proxyURL, "no_proxy=n1,n2,10.77.0.0/24,corp.test")) }},
		{name: "an unknown program that no client would route right", change: func(s *story) { s.run("", as("", "https_proxy="+proxyURL, "no_proxy=n1", "NO_PROXY=n2")) },
			want: incomplete, says: "misses 10.77.0.11, 10.77.0.12 and corp.test"},
		{name: "a range that only some clients match is noted", change: func(s *story) {
			s.run("", as("", "https_proxy="+proxyURL, "no_proxy=n1,n2,10.77.0.0/24,corp.test"))
		}, says: "but not for wget and urllib"},
		{name: "a lower-case list that falls behind", change: func(s *story) { s.run("", runtimeWith(sound[1], sound[2], "no_proxy=n1,n2,10.77.0.0/24")) },
			want: []string{"no-proxy-incomplete? deploy/n1 proxy.conf"}, says: "its no_proxy misses corp.test"},
		{name: "a leading dot, where the name itself is a host", change: func(s *story) {
			s.Scenario.Internet.Images = []scenario.Image{{Name: "corp.test/app:1"}}
			s.run("", exempting("n1,n2,10.77.0.0/24,.corp.test"))
		}, want: incomplete, says: "misses corp.test"},
		{name: "upper case, for wget", change: func(s *story) { s.run("", as("wget", "https_proxy="+proxyURL, "NO_PROXY="+complete)) }, want: incomplete, says: "does not read NO_PROXY"},
		{name: "half of an internal range", change: func(s *story) {
			s.Scenario.Internal = append(s.Scenario.Internal, "10.233.0.0/17")
			s.run("", exempting(complete+",10.233.0.0/18"))
		}, want: incomplete, says: "10.233.0.0/17"},
		{name: "a node counts once it has joined", change: func(s *story) {
			s.Run.Nodes[1].Joined = "upgrade"
			s.snapshots = append(s.snapshots[:3], s.snapshots[4:]...)
			s.run("/n1", exempting("n1,10.77.0.11,corp.test"))
		}, want: []string{"no-proxy-incomplete upgrade/n1 proxy.conf"}},
		{name: "but not while it is prepared alone", change: func(s *story) {
			s.Run.Nodes[1].Joined, s.Scenario.Steps[0].Node = "deploy", "n2"
			s.run("/n1", exempting("n1,10.77.0.11,corp.test"))
		}, want: []string{"no-proxy-incomplete upgrade/n1 proxy.conf"}},
		{name: "unless that is the end", change: func(s *story) {
			s.Run.Nodes[1].Joined, s.Scenario.Steps[1].Node = "upgrade", "n2"
			s.run("/n1", exempting("n1,10.77.0.11,corp.test"))
		}, want: []string{"no-proxy-incomplete upgrade/n1 proxy.conf"}},
		{name: "a wrapper may supply the no_proxy", change: func(s *story) {
			d := runtimeWith(sound[:2]...)
			d.process = sound
			s.run("", d)
		}},
		{name: "a manifest is a service", change: func(s *story) { s.hold("", inFile(evidence.Manifest, manifest, sound[0])) },
			want: []string{"no-proxy-incomplete deploy/n1 kube-apiserver.yaml"}},
		{name: "a login is none", change: func(s *story) {
			s.hold("", inFile(evidence.EnvFile, "/etc/environment", sound[0]), process(evidence.Login, evidence.Actor{}, "", sound[0]))
		}, want: []string{"no-proxy-incomplete? deploy/n1 environment"}},
		{name: "apt.conf has no no_proxy", change: func(s *story) { s.hold("", inFile(evidence.Config, "/etc/apt/apt.conf", "http="+proxyURL)) }},
		{name: "a one-off download needs none", change: func(s *story) { s.with(s.flow(proxied, curl, outside), "curl", "https_proxy="+proxyURL) }},
		{name: "but one that it has should be whole", change: func(s *story) { s.with(s.flow(proxied, curl, outside), "curl", "https_proxy="+proxyURL, "no_proxy=n1") },
			want: []string{"no-proxy-incomplete? deploy/n1 curl"}},
		{name: "and may hold ranges that it cannot match", change: func(s *story) {
			s.Scenario.Internal = append(s.Scenario.Internal, "10.233.0.0/18")
			s.with(s.flow(proxied, getURL, outside), "urllib", "https_proxy="+proxyURL, "no_proxy="+complete+",10.233.0.0/18")
		}},

		{name: "the same set in another order", change: func(s *story) { s.run("/n1", exempting(complete+",a,b")); s.run("/n2", exempting("B,a,"+complete)) }},
		{name: "nodes that disagree", change: func(s *story) { s.run("/n1", exempting(complete+",a")); s.run("/n2", exempting(complete+",b")) },
			want: []string{"no-proxy-inconsistent? deploy/n2 proxy.conf"}, says: "It lacks a.\nIt adds b."},
		{name: "of two lists, the shorter is blamed", change: func(s *story) { s.run("/n1", exempting(complete)); s.run("/n2", exempting(complete+",b")) },
			want: []string{"no-proxy-inconsistent? deploy/n1 proxy.conf"}, says: "It lacks b."},
		{name: "runtimes that disagree", change: func(s *story) {
			docker := exempting(complete + ",a")
			docker.actor, docker.file = evidence.Actor{Unit: "docker.service", Exe: "/usr/bin/dockerd", PID: 41}, "/etc/docker.conf"
			s.run("", exempting(complete))
			s.run("/n2", docker)
		}, want: []string{"no-proxy-inconsistent? deploy/n2 docker.conf"}},
		{name: "an incomplete list is not also inconsistent", change: func(s *story) { s.run("/n1", exempting("n1")); s.run("/n2", exempting(complete)) }, want: incomplete},
	})
}

func TestLeaks(t *testing.T) {
	forbid := func(s *story) {
		s.component("control-plane", scenario.Match{File: "/etc/kubernetes/manifests/*"}, scenario.Forbidden)
	}
	workload := func(file, name string, pairs ...string) evidence.Holder {
		h := inFile(evidence.Manifest, file, pairs...)
		h.Pod = name
		return h
	}
	besideAddon := func(s *story, pod string) {
		const addon = "/etc/kubernetes/addons/addon.yaml"
		s.component("addon", scenario.Match{File: addon}, scenario.Allowed)
		s.component("system", scenario.Match{Pod: "kube-system/*"}, scenario.Forbidden)
		s.hold("", workload(addon, "default/addon", sound...), process(evidence.Running, evidence.Actor{Exe: "/bin/program", Pod: pod}, "go", sound...))
	}
	tell(t, []tale{
		{name: "empty variables", change: func(s *story) { forbid(s); s.hold("", inFile(evidence.Manifest, manifest, "HTTP_PROXY=", "no_proxy=")) }},
		{name: "a leak at upgrade is one finding, with its pod", change: func(s *story) {
			forbid(s)
			pairs := []string{"no_proxy=n1,,", "http_proxy=" + proxyURL, "HTTP_PROXY=" + proxyURL}
			pod := evidence.Actor{Exe: "/bin/kube-apiserver", Pod: "kube-system/kube-apiserver-n1"}
			s.hold("upgrade", workload(manifest, "kube-system/kube-apiserver", pairs...), process(evidence.Running, pod, "go", pairs...))
		}, want: []string{"proxy-leak upgrade/n1 kube-apiserver.yaml"}, marks: proxyURL},
		{name: "a workload's manifest vouches for its own pods", change: func(s *story) { besideAddon(s, "kube-system/addon-5d8f-x7k2p") }},
		{name: "and for no other that has the same values", change: func(s *story) { besideAddon(s, "kube-system/kube-proxy-x7k2p") },
			want: []string{"proxy-leak deploy/n1 program"}},
		{name: "a no_proxy alone is a setting", change: func(s *story) { forbid(s); s.hold("", inFile(evidence.Manifest, manifest, "NO_PROXY=n1")) },
			want: []string{"proxy-leak deploy/n1 kube-apiserver.yaml"}},
		{name: "a unit's three views", change: func(s *story) {
			s.component("runtime", scenario.Match{Exe: "containerd"}, scenario.Forbidden)
			s.run("", runtimeWith(sound...))
		}, want: []string{"proxy-leak deploy/n1 proxy.conf"}},
		{name: "a process shares its unit's files", change: func(s *story) {
			s.component("runtime", scenario.Match{File: dropIn}, scenario.Allowed)
			s.component("rest", scenario.Match{Node: "*"}, scenario.Forbidden)
			s.run("", runtimeWith(sound...))
		}},
		{name: "a unit file that only names the file with the settings", change: func(s *story) {
			const unitFile = "/usr/lib/systemd/system/containerd.service"
			s.component("runtime", scenario.Match{File: unitFile}, scenario.Forbidden)
			s.run("", runtimeWith(sound...))
			for _, snapshot := range s.at("") {
				snapshot.Inventory = &evidence.Inventory{Files: []string{unitFile}}
			}
		}, want: []string{"proxy-leak deploy/n1 proxy.conf"}},
		{name: "a short-lived process", change: func(s *story) {
			s.component("downloads", scenario.Match{Role: "download"}, scenario.Forbidden)
			s.with(s.flow(direct, getURL, "n2:80"), "urllib", sound...)
		}, want: []string{"proxy-leak deploy/n1 python3.11"}},
		{name: "a readable password", change: func(s *story) {
			s.at("deploy")[0].Exposed = []evidence.Place{{File: dropIn, Line: 2, Text: "http://ci:REDACTED@p"}, {File: dropIn, Line: 3}}
		}, want: []string{"credential-exposed? deploy/n1 proxy.conf"}, marks: "REDACTED"},
		{name: "a stray file that cannot be read", change: func(s *story) { s.at("deploy")[0].Unread = []evidence.Unread{{File: manifest, Cause: "bad YAML"}} },
			want: []string{"settings-unreadable? deploy/n1 kube-apiserver.yaml"}},
		{name: "one that could hide a leak", change: func(s *story) { forbid(s); s.at("deploy")[0].Unread = []evidence.Unread{{File: manifest}} },
			want: []string{"settings-unreadable? deploy/n1 kube-apiserver.yaml"}, verdict: evidence.Inconclusive},
		{name: "systemd does not answer", change: func(s *story) {
			s.at("deploy")[0].Unread = []evidence.Unread{{Source: evidence.UnreadServices, File: "systemd"}}
		},
			want: []string{"settings-unreadable? deploy/n1 systemd"}, verdict: evidence.Inconclusive},
	})
}

func TestProxyURLs(t *testing.T) {
	for _, row := range []struct{ name, value, client, unescaped, cause, marks string }{
		{value: proxyURL}, {value: proxyURL + "/"}, {value: "proxy.lab.test:3128"}, {value: "http://ci:REDACTED@10.77.0.2:3128"},
		{value: "socks5h://n2:22"}, {value: "http://[::1]:22"}, {value: "https://n2:22"},
		{value: "http://127.0.0.1:22"}, {value: "http://ci:a$b@proxy.lab.test:3128"},
		{value: "http://[fd00::1]:3128", cause: causeUnknownHost, marks: "[fd00::1]:3128"},
		{value: "http://ci:REDACTED", cause: "bad-port", marks: "REDACTED"},
		{value: `"` + proxyURL + `"`, cause: "quoted"},
		{value: proxyURL + "module_hotfixes=1", cause: "glued", marks: "module_hotfixes=1"},
		{value: proxyURL + " enabled=1", cause: "glued", marks: " enabled=1"},
		{value: proxyURL + "\r", cause: "glued", marks: "\r"},
		{value: "__omit_place_holder__12ab", cause: "placeholder"},
		{value: "http://{{ host }}:3128", cause: "placeholder", marks: "{{ host }}"},
		{value: "None", cause: "placeholder"},
		{value: "http://other.test:99999", cause: "bad-port", marks: "99999"},
		{value: "http://http://other.test:1", cause: "two-schemes", marks: "http://"},
		{value: "htp://other.test:1", cause: "bad-scheme", marks: "htp"},
		{value: "http://:3128", cause: "no-host"},
		{value: "http://fd00::2a", cause: "bare-ipv6"},
		{value: "http://localhost:3128", cause: "loopback", marks: "localhost:3128"},
		{value: "http://[::1]:3128", cause: "loopback"},
		{value: "https://proxy.lab.test:3128", cause: causeTLSToPlain, marks: "https"},
		{value: "http://proxy.lab.test", cause: causeWrongPort},
		{value: "other.test:3128", client: "apt", cause: "unparsable"},
		{value: "http://ci:REDACTED@proxy.lab.test:3128", client: "go", unescaped: "@"},
		{value: "http://ci:REDACTED@other.test:1", client: "curl", unescaped: "@", cause: "unescaped-password", marks: "REDACTED"},
		{name: "host", value: "proxy.lab.test"},
		{name: "host", value: "http://proxy.lab.test", cause: "scheme-in-host", marks: "http://"},
		{name: "host", value: "proxy.lab.test:3128", cause: "not-a-host", marks: ":3128"},
		{name: "port", value: "3128"},
		{name: "port", value: "3128/", cause: "glued", marks: "/"},
	} {
		if row.name == "" {
			row.name = "http_proxy"
		}
		h := inFile(evidence.EnvFile, "/etc/x", row.name+"="+row.value)
		h.Client, h.Settings[0].Unescaped = row.client, row.unescaped
		s := newStory()
		s.Only = []string{"proxy-url-invalid"}
		s.hold("", h)
		var got evidence.Finding
		if findings := s.judge().Findings; len(findings) > 0 {
			got = findings[0]
		}
		if marked := got.Text[got.Mark[0]:got.Mark[1]]; got.Cause != row.cause || row.marks != "" && marked != row.marks {
			t.Errorf("%q: cause %q marks %q, want %q and %q (%s)", row.value, got.Cause, marked, row.cause, row.marks, got.Message)
		}
	}
}

func FuzzProxyURL(f *testing.F) {
	for _, seed := range []string{proxyURL, "http://a:b@[::1]:1/x", "://", "@", "a@", "'", "http://]:[", "{{ x }}", "x://\t"} {
		f.Add(seed, "#")
	}
	f.Fuzz(func(t *testing.T, value, unescaped string) {
		h := inFile(evidence.EnvFile, "/etc/x", "http_proxy="+value, "host="+value, "port="+value, "no_proxy="+value)
		h.Settings[0].Unescaped = unescaped
		for _, f := range Audit(nil, evidence.Snapshot{Holders: []evidence.Holder{h}, Listening: []int{}}).Findings {
			if f.Mark[0] < 0 || f.Mark[0] > f.Mark[1] || f.Mark[1] > len(f.Text) {
				t.Errorf("mark %v in %q", f.Mark, f.Text)
			}
		}
	})
}

func TestEffect(t *testing.T) {
	ineffective := []string{"setting-ineffective upgrade/n1 proxy.conf"}
	after := func(change func(*daemon)) func(*story) {
		return func(s *story) {
			d := runtimeWith(sound...)
			s.run("deploy", d)
			change(&d)
			s.run("upgrade", d)
		}
	}
	changed := []string{"HTTP_PROXY=http://proxy2.lab.test:3128", sound[1], sound[2]}
	tell(t, []tale{
		{name: "changed, reloaded and restarted", change: after(func(d *daemon) { *d = runtimeWith(changed...); d.invocation = "b" })},
		{name: "not reloaded", change: after(func(d *daemon) { d.files = changed }), want: ineffective, says: "has not reloaded"},
		{name: "not restarted", change: after(func(d *daemon) { d.files, d.loaded = changed, changed }), want: ineffective, says: "not restarted"},
		{name: "never started with it", change: func(s *story) { d := runtimeWith(sound...); d.process = nil; s.run("upgrade", d) }, want: ineffective},
		{name: "opaque", change: after(func(d *daemon) { d.process, d.opaque = nil, true })},
		{name: "a removed drop-in", change: after(func(d *daemon) { d.files, d.loaded = nil, nil }), want: ineffective, says: "still runs with"},
		{name: "a wrapper's own variables", change: func(s *story) { d := runtimeWith(); d.process = sound; s.run("", d) }},
		{name: "a drop-in that came and went within one step", change: func(s *story) {
			d := runtimeWith()
			d.process, d.unwrapped = sound, true
			s.run("", d)
		}, want: []string{"setting-ineffective deploy/n1 containerd"}, says: "not restarted"},
		{name: "a wrapper that takes over from a drop-in", change: after(func(d *daemon) { d.files, d.loaded, d.invocation = nil, nil, "b" })},
		{name: "a stopped service", change: func(s *story) {
			h := inFile(evidence.UnitFiles, dropIn, sound...)
			h.Unit = containerd.Unit
			s.hold("", h)
		}},
		{name: "a rejected assignment", change: func(s *story) {
			d := runtimeWith(sound[2])
			d.files = sound
			s.run("upgrade", d)
			for _, snapshot := range s.at("upgrade") {
				settings := snapshot.Holders[2].Settings
				settings[0].Rejected, settings[1].Rejected = "%4 is no specifier", "%4 is no specifier"
			}
		}, want: ineffective, says: "%4 is no specifier"},
		{name: "a default environment need not reach the journal", change: func(s *story) {
			d := runtimeWith(sound...)
			d.file, d.process, d.actor.Unit = "/etc/systemd/system.conf.d/proxy.conf", nil, "systemd-journald.service"
			s.run("", d)
		}},
		{name: "and a service whose name only starts like a system one", change: func(s *story) {
			d := runtimeWith(sound...)
			d.file, d.process, d.actor.Unit = "/etc/systemd/system.conf.d/proxy.conf", nil, "sshuttle.service"
			s.run("upgrade", d)
		}, want: ineffective},
		{name: "but it must reach the runtime", change: func(s *story) {
			d := runtimeWith(sound...)
			d.file, d.process = "/etc/systemd/system.conf.d/proxy.conf", nil
			s.run("upgrade", d)
		}, want: ineffective},
	})
}

func TestExpectations(t *testing.T) {
	expect := func(s *story, step int, settings scenario.SettingsExpectation) {
		s.Run.Steps[step].Expect.Settings = settings
	}
	aptConf := func(pairs ...string) evidence.Holder { return inFile(evidence.Config, "/etc/apt/apt.conf", pairs...) }
	line := "http=" + proxyURL
	restarted := func(s *story, d daemon) {
		s.run("deploy", exempting(complete))
		d.invocation, d.actor.PID = "b", 99
		s.run("upgrade", d)
	}
	tell(t, []tale{
		{name: "a restart and a download change no setting", change: func(s *story) {
			expect(s, 1, scenario.Unchanged)
			restarted(s, exempting(complete))
			s.hold("upgrade", process(evidence.Seen, curl, "curl", sound...))
		}},
		{name: "a changed service is one drift", change: func(s *story) { expect(s, 1, scenario.Unchanged); restarted(s, exempting(complete+",n3")) },
			want: []string{"setting-drift upgrade/n1 proxy.conf"}, says: "+ no_proxy=" + complete + ",n3\nNO_PROXY gained n3."},
		{name: "a new order", change: func(s *story) {
			expect(s, 1, scenario.Unchanged)
			restarted(s, exempting("corp.test,localhost,n1,n2,10.77.0.11,10.77.0.12"))
		}, want: []string{"setting-drift upgrade/n1 proxy.conf"}, says: "another order"},
		{name: "a line that is appended again", change: func(s *story) {
			expect(s, 1, scenario.Unchanged)
			s.hold("deploy", aptConf(line))
			twice := aptConf(line, line)
			twice.Settings[0].Overridden = true
			s.hold("upgrade", twice)
		}, want: []string{"setting-drift upgrade/n1 apt.conf"}, says: "+ " + line + " (no effect)"},
		{name: "a line that a login also shows is listed once", change: func(s *story) {
			expect(s, 1, scenario.Unchanged)
			login := inFile(evidence.Login, "/etc/environment", "no_proxy=a")
			login.Name = "root"
			s.hold("upgrade", login, inFile(evidence.EnvFile, "/etc/environment", "no_proxy=a"))
		}, want: []string{"setting-drift upgrade/n1 environment"}, says: "unchanged\n+ no_proxy=a\nMake"},
		{name: "a lost file", change: func(s *story) { expect(s, 1, scenario.Unchanged); s.hold("deploy/n2", aptConf(line)) },
			want: []string{"setting-drift upgrade/n2 apt.conf"}, says: "- " + line},
		{name: "the first step is compared with boot", change: func(s *story) { expect(s, 0, scenario.Unchanged); s.hold("", aptConf(line)) },
			want: []string{"setting-drift deploy/n1 apt.conf"}},
		{name: "which must have been read", change: func(s *story) { expect(s, 0, scenario.Unchanged); s.snapshots = s.snapshots[1:] }, verdict: evidence.Inconclusive},
		{name: "a node that joins is set up, and only the others are held to the promise", change: func(s *story) {
			expect(s, 1, scenario.Unchanged)
			s.Run.Nodes[1].Joined = "upgrade"
			s.snapshots = append(s.snapshots[:3], s.snapshots[4:]...)
			s.hold("upgrade/n1", inFile(evidence.Config, "/etc/old.conf", line))
			s.hold("upgrade/n2", inFile(evidence.Config, "/etc/new.conf", line))
		}, want: []string{"setting-drift upgrade/n1 old.conf"}},
		{name: "all removed", change: func(s *story) { expect(s, 1, scenario.Absent); s.run("deploy", runtimeWith(sound...)) }},
		{name: "left behind", change: func(s *story) { expect(s, 1, scenario.Absent); s.run("", runtimeWith(sound...)) },
			want: []string{"setting-drift upgrade/n1 proxy.conf"}, says: "HTTPS_PROXY=" + proxyURL},
		{name: "left in a process", change: func(s *story) {
			expect(s, 1, scenario.Absent)
			s.hold("", process(evidence.Running, curl, "curl", sound...))
		},
			want: []string{"setting-drift upgrade/n1 curl"}},
		{name: "the administrator's own may stay", change: func(s *story) {
			expect(s, 1, scenario.Absent)
			s.hold("boot", aptConf(line))
			s.hold("", aptConf(line))
		}},
		{name: "a service that keeps running, and one that starts", change: func(s *story) {
			s.Run.Steps[1].Expect.Restarts = scenario.NoRestarts
			s.run("/n1", exempting(complete))
			s.run("upgrade/n2", exempting(complete))
		}},
		{name: "a restart", change: func(s *story) {
			s.Run.Steps[1].Expect.Restarts = scenario.NoRestarts
			restarted(s, exempting(complete+",n3"))
		},
			want: []string{"service-restarted upgrade/n1 containerd"}, says: "gained n3"},
	})
}

func TestAuditJudgesOneSnapshot(t *testing.T) {
	snapshot := evidence.Snapshot{Node: "here", Holders: []evidence.Holder{inFile(evidence.Manifest, manifest, "HTTP_PROXY=http://127.0.0.1:1", "NO_PROXY=a")}}
	if report := Audit(nil, snapshot); report.Verdict != evidence.Pass || len(report.Findings) > 0 {
		t.Errorf("with no policy: %+v", report)
	}
	report := Audit(&scenario.Scenario{Nodes: []scenario.Node{{Name: "n1"}}, Internal: []string{"corp.test"}}, snapshot)
	if report.Verdict != evidence.Fail || report.Findings[0].Cause != "corp.test,n1" {
		t.Errorf("with a policy: %+v", report)
	}
}
