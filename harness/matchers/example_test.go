package matchers_test

import (
	"fmt"
	"log"

	"github.com/onsi/gomega"

	"github.com/proxygate/proxygate/harness"
	. "github.com/proxygate/proxygate/harness/matchers"
)

// In a spec, the run comes from suite.Run and Expect from Gomega's dot import.
func Example() {
	run, err := harness.Check("../cli/testdata/v1/good", nil)
	if err != nil {
		log.Fatal(err)
	}
	g := gomega.NewGomega(func(message string, _ ...int) { fmt.Println(message) })

	agent := In(run).Unit("agent.service")
	g.Expect(agent).To(UseProxyFor("dl.example.test"))
	g.Expect(agent).To(HaveNoProxyCovering("n1", "corp.test"))
	g.Expect(In(run).Unit("ssh.service")).NotTo(UseProxy())
	g.Expect(In(run).Step("upgrade")).To(LeaveSettingsAlone())
	g.Expect(run).NotTo(Bypass())
	g.Expect(run).To(Pass())

	g.Expect(In(run).Unit("dbus.service")).To(UseProxy())
	// Output:
	// Expected unit "dbus.service" to use the proxy.
	// It opened no connection.
	// It has no proxy settings.
}

func ExampleSelection_IfAny() {
	run, err := harness.Check("../cli/testdata/v1/good", nil)
	if err != nil {
		log.Fatal(err)
	}
	g := gomega.NewGomega(func(message string, _ ...int) { fmt.Println(message) })

	// A manifest with no proxy setting leaves no trace in the evidence.
	g.Expect(In(run).Component("control-plane").IfAny()).NotTo(HaveProxySettings())
	// Neither does a misspelt unit.
	g.Expect(In(run).Unit("agnet")).NotTo(UseProxy())
	// Output:
	// cannot tell whether unit "agnet" did use the proxy:
	// unit "agnet" left no trace: no connection, no proxy setting, no running service
	// Those that did: agent.service, dbus.service, ssh.service, systemd-journald.service, systemd-logind.service
	// If it is spelt right and may leave none, add IfAny() to the selection
}
