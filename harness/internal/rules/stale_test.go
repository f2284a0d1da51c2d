package rules

import (
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
)

var dockerd = evidence.Actor{Exe: "/usr/bin/dockerd", Unit: "docker.service", PID: 41}

// runDocker has dockerd running in one of its invocations. newer says whether daemon.json was written after it started.
func (s *story) runDocker(where, invocation string, newer bool, pairs ...string) {
	s.run(where, daemon{actor: dockerd, invocation: invocation})
	if len(pairs) > 0 {
		h := inFile(evidence.Config, "/etc/docker/daemon.json", pairs...)
		h.Actor, h.Client, h.ChangedSinceStart = evidence.Actor{Exe: "dockerd", Unit: dockerd.Unit}, "go", newer
		s.hold(where, h)
	}
}

func TestADaemonThatIsOlderThanItsConfiguration(t *testing.T) {
	settings, more := []string{"https=" + proxyURL, "no=" + complete}, []string{"https=" + proxyURL, "no=" + complete + ",n3"}
	stale := []string{"setting-ineffective upgrade/n1 daemon.json"}
	upgrade := func(invocation string, before, after []string) func(*story) {
		return func(s *story) {
			s.runDocker("deploy", "a", false, before...)
			s.runDocker("upgrade", invocation, invocation == "a", after...)
		}
	}
	launched := func(invocation string) func(*story) {
		return func(s *story) {
			d := runtimeWith(sound...)
			d.process, d.opaque = []string{sound[0], sound[1], sound[2] + ",added.test"}, true
			s.run("deploy", d)
			d.files, d.invocation = []string{sound[0], sound[1], sound[2] + ",n3"}, invocation
			s.run("upgrade", d)
		}
	}
	tell(t, []tale{
		{name: "restarted", change: upgrade("b", nil, settings)},
		{name: "given a proxy", change: upgrade("a", nil, settings), want: stale, says: "+ https=" + proxyURL},
		{name: "given another exception", change: upgrade("a", settings, more), want: stale},
		{name: "left with a proxy that was removed", change: upgrade("a", settings, nil), want: stale, says: "were removed"},
		{name: "another key of the file changed", change: upgrade("a", settings, settings)},
		{name: "started and configured in one step", change: func(s *story) { s.runDocker("upgrade", "a", true, settings...) },
			want: []string{"setting-ineffective? upgrade/n1 daemon.json"}, says: "It is not known whether"},
		{name: "the same, and it then went past the proxy", change: func(s *story) {
			s.runDocker("upgrade/n1", "a", true, settings...)
			s.flow(direct, dockerd, outside).Step = "upgrade"
		}, want: append([]string{"bypass upgrade/n1 dockerd " + outside}, stale...)},
		{name: "the same, but it then used the proxy", change: func(s *story) {
			s.runDocker("upgrade/n1", "a", true, settings...)
			s.flow(proxied, dockerd, outside).Step = "upgrade"
		}, want: []string{"setting-ineffective? upgrade/n1 daemon.json"}},
		{name: "its bypass names the file", change: func(s *story) {
			upgrade("a", nil, settings)(s)
			s.flow(direct, dockerd, outside).Step = "upgrade"
		}, want: append([]string{"bypass upgrade/n1 dockerd " + outside}, stale...), says: "daemon.json:2, but docker.service was started before"},
		{name: "a launcher's service that was restarted", change: launched("b")},
		{name: "and one that was not", change: launched("a"), want: []string{"setting-ineffective upgrade/n1 proxy.conf"}},
	})
}
