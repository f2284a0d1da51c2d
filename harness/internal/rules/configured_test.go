package rules

import (
	"strings"
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

// configured makes one service a configured component before the change.
func configured(unit, client string, change func(*story)) func(*story) {
	return func(s *story) {
		s.Scenario.Components = append(s.Scenario.Components, scenario.Component{Name: "runtime", Match: scenario.Match{Unit: unit}, Proxy: scenario.Configured, Client: client})
		change(s)
	}
}

func TestWhatCountsAsAWorkingProxy(t *testing.T) {
	running := func(client string, pairs ...string) func(*story) {
		return configured("containerd", client, func(s *story) {
			d := runtimeWith(pairs...)
			d.client = ""
			s.run("", d)
		})
	}
	bare, inDropIn := []string{"proxy-unconfigured deploy/n1 containerd"}, []string{"proxy-unconfigured deploy/n1 proxy.conf"}
	withAuth := func(url string) func(*story) {
		return func(s *story) {
			s.Scenario.Proxy.Auth = &scenario.Auth{}
			running("go", "HTTPS_PROXY="+url, sound[2])(s)
		}
	}
	launched := func(inScript, inChild []string) func(*story) {
		return configured("containerd", "go", func(s *story) {
			script, child := evidence.Actor{Exe: "/usr/bin/dash", Script: "/opt/start", Unit: containerd.Unit, PID: 9}, containerd
			s.run("", daemon{actor: script, invocation: "a", process: inScript})
			s.hold("", process(evidence.Running, child, "", inChild...))
			for _, snapshot := range s.at("") {
				snapshot.Inventory = &evidence.Inventory{Processes: []evidence.Actor{script, child}}
			}
		})
	}
	k3s := func(pairs ...string) func(*story) {
		return configured("k3s", "go", func(s *story) {
			d := daemon{actor: evidence.Actor{Exe: "/usr/bin/k3s", Unit: "k3s.service", PID: 5}, invocation: "a", process: pairs}
			s.run("", d)
			for _, snapshot := range s.at("") {
				for i := range snapshot.Holders[0].Settings {
					set := &snapshot.Holders[0].Settings[i]
					set.Prefix, set.Meaning = "CONTAINERD_", evidence.Meaning(strings.TrimPrefix(string(set.Meaning), "containerd_"))
				}
			}
		})
	}
	daemonJSON := []string{"https=" + proxyURL, "no=" + complete}
	tell(t, []tale{
		{name: "variables, with no traffic", change: running("go", sound...)},
		{name: "none", change: running("go"), want: bare, says: "it has no proxy setting"},
		{name: "only a no_proxy", change: running("go", sound[2]), want: bare},
		{name: "on one node of two", change: configured("containerd", "go", func(s *story) { s.run("/n1", runtimeWith(sound...)); s.run("/n2", runtimeWith()) }),
			want: []string{"proxy-unconfigured deploy/n2 containerd"}},
		{name: "only for logins", change: func(s *story) { running("go")(s); s.hold("", inFile(evidence.EnvFile, "/etc/environment", sound...)) },
			want: bare, says: "systemd does not read that file"},
		{name: "only HTTP_PROXY, for Go", change: running("go", sound[0], sound[2]), want: inDropIn, says: "no proxy is set for https"},
		{name: "only HTTP_PROXY, for an unknown client", change: running("", sound[0], sound[2]), want: []string{"proxy-unconfigured? deploy/n1 proxy.conf"}},
		{name: "upper case, for wget", change: running("wget", sound...), want: inDropIn, says: "as wget reads it"},
		{name: "every host exempt", change: running("go", sound[1], "NO_PROXY=*"), want: inDropIn, marks: "*"},
		{name: "with credentials", change: withAuth("http://ci:REDACTED@proxy.lab.test:3128")},
		{name: "without them", change: withAuth(proxyURL), want: append(inDropIn, "proxy-url-invalid? deploy/n1 proxy.conf")},
		{name: "the old proxy", change: func(s *story) { running("go", sound...)(s); s.Run.Steps[1].Proxy = scenario.SecondProxy },
			want: []string{"proxy-unconfigured upgrade/n1 proxy.conf", "stale-proxy? upgrade/n1 proxy.conf"}},
		{name: "a file that it was not restarted with is one fault", change: configured("containerd", "go", func(s *story) {
			d := runtimeWith(sound...)
			d.process = nil
			s.run("", d)
		}), want: []string{"setting-ineffective deploy/n1 proxy.conf"}},
		{name: "a process that hides its environment", change: configured("containerd", "go", func(s *story) {
			d := runtimeWith(sound...)
			d.process, d.opaque = nil, true
			s.run("", d)
		})},
		{name: "a start script that exports the proxy", change: launched(nil, sound)},
		{name: "a start script that drops it", change: launched(sound, nil), want: []string{"proxy-unconfigured deploy/n1 dash"}},
		{name: "a child that outlived the restart", change: func(s *story) {
			running("go")(s)
			s.hold("", process(evidence.Running, evidence.Actor{Exe: "/usr/bin/shim", Unit: containerd.Unit, PID: 3}, "go", sound...))
		}, want: bare},
		{name: "a place that is not read, shown by traffic", change: func(s *story) {
			configured("containerd", "go", func(s *story) { s.run("/n1", runtimeWith()) })(s)
			s.flow(proxied, containerd, outside)
		}},
		{name: "variables for a built-in runtime", change: k3s("CONTAINERD_"+sound[1], "CONTAINERD_"+sound[2])},
		{name: "and those without https", change: k3s("CONTAINERD_"+sound[0], "CONTAINERD_"+sound[2]), want: []string{"proxy-unconfigured deploy/n1 k3s"}},
		{name: "its own configuration", change: configured("docker", "go", func(s *story) { s.runDocker("", "a", false, daemonJSON...) })},
		{name: "a configuration that is newer than the daemon", change: configured("docker", "go", func(s *story) { s.runDocker("", "a", true, daemonJSON...) }),
			want: []string{"setting-ineffective? deploy/n1 daemon.json"}, verdict: unsure, says: "it is not known whether docker.service"},
	})
}

func TestWhenAConfiguredServiceMustHaveTheProxy(t *testing.T) {
	// A step's variables are nil where the service runs without any.
	steps := func(deploy, upgrade []string, changes ...func(*story)) func(*story) {
		return configured("containerd", "go", func(s *story) {
			restarted := runtimeWith(upgrade...)
			restarted.invocation = "b"
			s.run("deploy", runtimeWith(deploy...))
			s.run("upgrade", restarted)
			for _, change := range changes {
				change(s)
			}
		})
	}
	pause := func(s *story) { s.Run.Steps, s.Run.Paused, s.snapshots = s.Run.Steps[:1], true, s.snapshots[:4] }
	remove := func(s *story) { s.Run.Steps[1].Proxy = scenario.NoProxy }
	early := []string{"proxy-unconfigured? deploy/n1 containerd"}
	tell(t, []tale{
		{name: "started in one step and configured in the next", change: steps(nil, sound), want: early},
		{name: "started by the image and configured later", change: steps(nil, sound, func(s *story) { s.run("boot", runtimeWith()) })},
		{name: "lost in an upgrade", change: steps(sound, nil), want: []string{"proxy-unconfigured upgrade/n1 containerd"}},
		{name: "removed with the proxy", change: steps(sound, nil, remove)},
		{name: "never set while there was a proxy", change: steps(nil, nil, remove), want: []string{"proxy-unconfigured deploy/n1 containerd"}},
		{name: "a paused run may still set it", change: steps(nil, nil, pause), want: early},
		{name: "no such service", change: configured("containerd", "", func(*story) {}), verdict: unsure, says: `"runtime" matched no running service`},
		{name: "a misspelt one", change: configured("kublet", "", (*story).takeInventory), verdict: unsure, says: `Did you mean "kubelet"?`},
		{name: "one that an earlier entry takes", change: func(s *story) {
			s.component("all", scenario.Match{Node: "*"}, scenario.Allowed)
			steps(sound, sound)(s)
		}, verdict: unsure, says: "move it up"},
		{name: "no such service yet", change: configured("containerd", "", pause), says: "so far, the configured component"},
	})
}

func TestAnAuditJudgesConfiguredServices(t *testing.T) {
	for _, row := range []struct {
		pairs   []string
		running bool
		want    evidence.Verdict
		notes   int
	}{{sound, true, evidence.Pass, 0}, {nil, true, evidence.Fail, 0}, {nil, false, evidence.Pass, 1}} {
		s := newStory()
		configured("containerd", "go", func(s *story) {
			if row.running {
				s.run("boot", runtimeWith(row.pairs...))
			}
		})(s)
		if report := Audit(s.Scenario, *s.snapshots[0]); report.Verdict != row.want || len(report.Notes) != row.notes {
			t.Errorf("%+v: got %+v", row, report)
		}
	}
}

func TestAComponentsClientDecidesHowItsNoProxyIsRead(t *testing.T) {
	reading := func(client string) func(*story) {
		return func(s *story) {
			s.Scenario.Components = []scenario.Component{{Name: "runtime", Match: scenario.Match{Unit: "containerd"}, Proxy: scenario.Allowed, Client: client}}
			d := runtimeWith(sound[1], "NO_PROXY=n1,n2,10.77.0.0/24,corp.test")
			d.client = "urllib"
			s.run("", d)
		}
	}
	tell(t, []tale{
		{name: "a Python stand-in, as it is", change: reading(""), want: []string{"no-proxy-incomplete deploy/n1 proxy.conf"}},
		{name: "judged as the Go program that it stands for", change: reading("go")},
	})
}

func TestAnOpenLabMayStillTestWhatItHasNot(t *testing.T) {
	untested := func(open bool, use scenario.Use) func(*story) {
		return func(s *story) {
			s.component("later", scenario.Match{Unit: "later"}, use)
			s.takeInventory()
			s.Open = open
		}
	}
	tell(t, []tale{
		{name: "forbidden", change: untested(true, scenario.Forbidden), says: "so far, the forbidden component"},
		{name: "allowed", change: untested(true, scenario.Allowed), says: "so far, none of the scenario's components"},
		{name: "configured", change: untested(true, scenario.Configured), says: "so far, the configured component"},
		{name: "a whole run", change: untested(false, scenario.Allowed), verdict: unsure},
	})
}
