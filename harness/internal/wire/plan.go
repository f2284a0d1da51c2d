package wire

import (
	"fmt"
	"net/netip"
	"os"
	"slices"

	"github.com/proxygate/proxygate/harness/scenario"
)

// Where the lab's own files are, in every container.
const (
	// Dir is the volume that the gateway shares, read-only, with the nodes.
	Dir        = "/.proxygate"
	Executable = Dir + "/proxygate"
	// Loader and its libraries are there only if the executable is not static.
	Libraries = Dir + "/lib"
	Loader    = Libraries + "/ld.so"
	// JoinSocket is where a node asks the gateway for its network.
	JoinSocket = Dir + "/join.sock"
	// Scratch is a node's own volume.
	Scratch = "/.proxygate-scratch"
	// ProxyCA is the intercepting proxy's CA, for the deployment to install.
	ProxyCA = "/usr/local/share/proxygate/proxy-ca.crt"
	// TaskLog is where the Ansible callback writes, on the controller.
	TaskLog = "/run/proxygate-tasks.jsonl"
)

// Marker, as the first argument, turns any program that links the harness into the lab's helper.
const Marker = "__proxygate"

// Role is the argument after Marker.
type Role string

// The roles.
const (
	GatewayRole Role = "gateway"
	// DialRole connects its standard streams to the gateway, for a second host process.
	DialRole Role = "dial"
	// InitRole is a node's first process; AgentRole is the observer that it starts.
	InitRole  Role = "init"
	AgentRole Role = "agent"
	// EnterRole becomes the command that follows, under observation.
	EnterRole  Role = "enter"
	CanaryRole Role = "canary"
	// RelayRole serves an image build, and ProbeRole the doctor command. Neither runs in a lab.
	RelayRole Role = "relay"
	ProbeRole Role = "probe"
)

// Probe is the argument after ProbeRole: what to try.
type Probe string

// The probes.
const (
	ProbeMounts   Probe = "mounts"
	ProbeNetwork  Probe = "network"
	ProbeObserver Probe = "observer"
)

// Helper is the start of the command line that runs the helper in a container.
func Helper(dynamic bool) []string {
	if dynamic {
		return []string{Loader, "--library-path", Libraries, Executable, Marker}
	}
	return []string{Executable, Marker}
}

// Self is the command line with which the helper, inside a container, runs itself in a role.
func Self(role Role, args ...string) []string {
	_, err := os.Stat(Loader)
	return slices.Concat(Helper(err == nil), []string{string(role)}, args)
}

// Controller is the Ansible controller's name.
const Controller = "controller"

// The last part of each host's address. Nodes count up from FirstNode.
const (
	GatewayHost    = 1
	ControllerHost = 5
	FirstNode      = 11
)

// ProxyPort is where both proxies listen.
const ProxyPort = 3128

// Proxy is the name and address of one of the lab's proxies.
type Proxy struct {
	Choice scenario.ProxyChoice
	Name   string
	Host   int
}

// Proxies lists the first proxy and the second.
var Proxies = [2]Proxy{
	{scenario.FirstProxy, "proxy.lab.test", 2},
	{scenario.SecondProxy, "proxy2.lab.test", 3},
}

// Subnet is one of the lab's two segments.
type Subnet int

// Every host is in Main; a node's second address is in Second.
const (
	Main   Subnet = 77
	Second Subnet = 78
)

// Prefixes gives a host's addresses with their subnet's length, IPv4 first.
// No lab shares a namespace with another, so all use the same.
func (s Subnet) Prefixes(network scenario.Network, host int) []netip.Prefix {
	var prefixes []netip.Prefix
	if network != scenario.IPv6 {
		prefixes = append(prefixes, netip.MustParsePrefix(fmt.Sprintf("10.%d.0.%d/24", s, host)))
	}
	if HasIPv6(network) {
		prefixes = append(prefixes, netip.MustParsePrefix(fmt.Sprintf("fd%d::%d/64", s, host)))
	}
	return prefixes
}

var subnets = slices.Concat(Main.Prefixes(scenario.DualStack, GatewayHost), Second.Prefixes(scenario.DualStack, GatewayHost))

// InSubnets reports whether an address is on one of the lab's own segments.
func InSubnets(address netip.Addr) bool {
	return slices.ContainsFunc(subnets, func(subnet netip.Prefix) bool { return subnet.Contains(address) })
}

// Addresses is Prefixes without the lengths.
func (s Subnet) Addresses(network scenario.Network, host int) []netip.Addr {
	return Addresses(s.Prefixes(network, host))
}

// Addresses drops the lengths of prefixes.
func Addresses(prefixes []netip.Prefix) []netip.Addr {
	addresses := make([]netip.Addr, len(prefixes))
	for i, prefix := range prefixes {
		addresses[i] = prefix.Addr()
	}
	return addresses
}

// HasIPv6 reports whether a lab's hosts have IPv6 addresses.
func HasIPv6(network scenario.Network) bool {
	return network == scenario.IPv6 || network == scenario.DualStack
}

// ManagedVariable is set in every container of a lab whose controller will log in to the nodes. Its value says what logs in.
const (
	ManagedVariable = "PROXYGATE_MANAGED"
	ByAnsible       = "ansible"
	ByScripts       = "scripts"
)

// Interface is every container's link to the lab.
const Interface = "eth0"
