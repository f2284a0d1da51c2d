package rules

import (
	"testing"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/scenario"
)

func TestAStepThatChangesOnlyThePasswordDrifts(t *testing.T) {
	upgrade := func(wrong bool) func(*story) {
		return func(s *story) {
			const line = "http=http://ci:REDACTED@proxy.lab.test:3128"
			s.Run.Steps[1].Expect.Settings = scenario.Unchanged
			s.hold("deploy", inFile(evidence.Config, "/etc/apt/apt.conf", line))
			after := inFile(evidence.Config, "/etc/apt/apt.conf", line)
			after.Settings[0].WrongPassword = wrong
			s.hold("upgrade", after)
		}
	}
	tell(t, []tale{
		{name: "the same password", change: upgrade(false)},
		{name: "another password", change: upgrade(true), want: []string{"setting-drift upgrade/n1 apt.conf"}, says: "not the proxy's password"},
	})
}
