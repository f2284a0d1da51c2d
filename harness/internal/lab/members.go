package lab

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/lab/image"
	"github.com/proxygate/proxygate/harness/internal/project/ansible"
	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

// member is a node or the controller.
type member struct {
	wire.Member
	node scenario.Node
	spec image.Spec
	// host is the last part of its addresses.
	host    int
	image   image.Image
	started bool
}

func (m *member) controller() bool { return m.Name == wire.Controller }

// needsController reports whether a step cannot run without the controller.
func needsController(step scenario.Step) bool {
	return step.Playbook != "" || step.Node == wire.Controller
}

// actsOnController reports whether a step of the scenario runs a script on the controller or copies files to it.
func actsOnController(sc *scenario.Scenario) bool {
	return slices.ContainsFunc(sc.Steps, func(step scenario.Step) bool { return step.Node == wire.Controller })
}

// membersOf lists the lab's members, with their addresses and images. The controller comes last, and starts only if a step needs it.
func membersOf(sc *scenario.Scenario) []*member {
	var members []*member
	add := func(node scenario.Node, host int, spec image.Spec) {
		m := &member{node: node, spec: spec, host: host}
		m.Name, m.User, m.BuiltIn = node.Name, node.User, slices.Contains(image.Names(), spec.Name)
		m.Prefixes = wire.Main.Prefixes(sc.Network, host)
		if node.SecondAddress {
			m.Prefixes = append(m.Prefixes, wire.Second.Prefixes(sc.Network, host)...)
		}
		if image.UsesApt(spec.Name) && !m.controller() {
			m.Without = toolsToInstall(sc, node)
		}
		if login := node.LoginProxy; login != nil {
			proxy := proxyURL(sc, wire.Proxies[0], true)
			m.LoginEnv = []string{"http_proxy=" + proxy, "https_proxy=" + proxy, "HTTP_PROXY=" + proxy, "HTTPS_PROXY=" + proxy}
			if login.NoProxy != "" {
				m.LoginEnv = append(m.LoginEnv, "no_proxy="+login.NoProxy, "NO_PROXY="+login.NoProxy)
			}
		}
		members = append(members, m)
	}
	for i, node := range sc.Nodes {
		add(node, wire.FirstNode+i, image.Spec{Name: cmp.Or(node.Image, image.DefaultNode), Packages: node.Packages, Controller: sc.Ansible.Image})
	}
	controller := image.Spec{Name: cmp.Or(sc.Ansible.Image, image.DefaultController)}
	if sc.Ansible.Requirements != "" {
		controller.Requirements = ansible.Resolve(sc.Dir, sc.Ansible.Requirements)
	}
	add(scenario.Node{Name: wire.Controller}, wire.ControllerHost, controller)
	return members
}

// everydayTools are on a built-in node only for the installers that take them for granted.
var everydayTools = []string{"dirmngr", "git", "gnupg", "gpg", "lsb-release", "unzip", "xz-utils"}

// toolsToInstall lists the everyday tools that the scenario serves as packages. The deployment is meant
// to download those, and would not if the node had them already.
func toolsToInstall(sc *scenario.Scenario, node scenario.Node) []string {
	return slices.DeleteFunc(slices.Clone(everydayTools), func(tool string) bool {
		served := slices.ContainsFunc(sc.Internet.Packages, func(p scenario.Package) bool { return p.Name == tool })
		return !served || slices.Contains(node.Packages, tool)
	})
}

// pick lists the members for which keep returns true.
func (l *Lab) pick(keep func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Clone(l.members), func(m *member) bool { return !keep(m) })
}

// running lists the members that have started.
func (l *Lab) running() []*member { return l.pick(func(m *member) bool { return m.started }) }

func proxyURL(sc *scenario.Scenario, proxy wire.Proxy, credentials bool) string {
	u := url.URL{Scheme: "http", Host: net.JoinHostPort(proxy.Name, strconv.Itoa(wire.ProxyPort))}
	if sc.Proxy.TLS {
		u.Scheme = "https"
	}
	auth := sc.Proxy.Auth
	if auth == nil || !credentials {
		return u.String()
	}
	// url.UserPassword leaves $, & and ; as they are, which a shell or a unit file would misread.
	return u.Scheme + "://" + escape(auth.User) + ":" + escape(auth.Password) + "@" + u.Host
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func proxiesOf(sc *scenario.Scenario) []evidence.Proxy {
	var proxies []evidence.Proxy
	for _, proxy := range wire.Proxies {
		proxies = append(proxies, evidence.Proxy{
			Name: proxy.Choice, URL: proxyURL(sc, proxy, false), Addresses: wire.Main.Addresses(sc.Network, proxy.Host),
		})
	}
	return proxies
}

// labVariables are the variables that describe the lab to every step.
func labVariables(sc *scenario.Scenario) map[string]string {
	return map[string]string{
		"LAB_PROXY_URL":        proxyURL(sc, wire.Proxies[0], true),
		"LAB_SECOND_PROXY_URL": proxyURL(sc, wire.Proxies[1], true),
		"LAB_PROXY_CA":         wire.ProxyCA,
	}
}

// variables are the variables that describe one node to a step.
func (m *member) variables(sc *scenario.Scenario) map[string]string {
	network := sc.Network
	main := wire.Main.Addresses(network, m.host)
	variables := map[string]string{"LAB_NODE": m.Name, "LAB_ADDRESS": main[0].String(), "LAB_USER": cmp.Or(m.node.User, "root")}
	if wire.HasIPv6(network) {
		variables["LAB_ADDRESS6"] = main[len(main)-1].String()
	}
	if m.node.SecondAddress {
		variables["LAB_SECOND_ADDRESS"] = wire.Second.Addresses(network, m.host)[0].String()
	}
	return variables
}

// environment is the variables of a script on a node.
func (m *member) environment(sc *scenario.Scenario) []string {
	var env []string
	for _, variables := range []map[string]string{labVariables(sc), m.variables(sc)} {
		for name, value := range variables {
			env = append(env, name+"="+value)
		}
	}
	slices.Sort(env)
	return env
}
