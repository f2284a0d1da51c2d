package agent

import (
	"fmt"
	"os"

	"github.com/proxygate/proxygate/harness/internal/agent/gateway"
	"github.com/proxygate/proxygate/harness/internal/agent/node"
	"github.com/proxygate/proxygate/harness/internal/agent/relay"
	"github.com/proxygate/proxygate/harness/internal/agent/standin"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/internal/wire/launcher"
)

func init() {
	if len(os.Args) < 3 || os.Args[1] != wire.Marker {
		return
	}
	if err := runRole(wire.Role(os.Args[2]), os.Args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(127)
	}
	os.Exit(0)
}

func runRole(role wire.Role, args []string) error {
	// The roles change the machine that they run on, which must be a lab's container.
	if _, err := os.Stat(wire.Executable); err != nil {
		return fmt.Errorf("%s is for use inside a lab", wire.Marker)
	}
	if call, ok := launcher.CallOf(os.Args); ok {
		os.Exit(standin.Main(call, node.PullByRuntime))
	}
	switch {
	case role == wire.GatewayRole:
		return gateway.Main()
	case role == wire.DialRole:
		return gateway.Dial()
	case role == wire.InitRole && len(args) == 1:
		return node.Init(args[0])
	case role == wire.AgentRole && len(args) == 1:
		return node.Agent(args[0])
	case role == wire.EnterRole && len(args) > 0:
		return node.Enter(args, os.Environ())
	case role == wire.CanaryRole && len(args) == 2:
		return node.Canary(args[0], args[1])
	case role == wire.RelayRole:
		return relay.Main()
	case role == wire.ProbeRole && len(args) == 1:
		return node.Probe(wire.Probe(args[0]))
	}
	return fmt.Errorf("no such role: %s %q", role, args)
}
