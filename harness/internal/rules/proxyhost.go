package rules

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/proxygate/proxygate/harness/evidence"
	"github.com/proxygate/proxygate/harness/internal/policy/holders"
	"github.com/proxygate/proxygate/harness/internal/policy/zone"
	"github.com/proxygate/proxygate/harness/internal/text/phrase"
)

// This part of proxy-url-invalid is about a well-formed URL whose host is no proxy of the lab.
// That is a fault unless the host is another name for one, or a forwarder that runs on a node.

// destinationFault says why no proxy answers at the host that a setting names.
func (j *judge) destinationFault(h *holders.Holder, set *evidence.Setting) *urlFault {
	p := splitURL(set.Value)
	if set.RunTime || !holders.NamesProxy(set) || j.proxies.find(p.host) != nil {
		return nil
	}
	host, ports := resolveOn(h.State, zone.Host(p.host)), p.ports()
	if set.Meaning == evidence.ProxyHost {
		port := h.Last(func(set *evidence.Setting) bool { return set.Meaning == evidence.ProxyPort })
		if port == nil {
			ports = []string{"80", "3128", "8080"}
		} else {
			ports = []string{port.Value}
		}
	}
	if j.proxies.find(host) != nil && set.Meaning == evidence.ProxyHost {
		return nil
	} else if j.proxies.find(host) != nil {
		return j.addressFault(host, p)
	}
	fault := &urlFault{start: p.at, end: p.at + len(p.authority)}

	if isLoopback(host) {
		if h.State.Listening == nil || j.listens(h.State, h.State.Node, ports, func(s *holders.State) []int { return s.Listening }) {
			return nil
		}
		fault.cause, fault.why = "loopback", "it points at the node itself, where nothing listens on "+p.authority
		fault.hint = "Use an address that the node can reach. A proxy on the operator's own loopback does not carry over to other machines."
		if j.detours.wasForwarded(h) {
			fault.minor, fault.why = true, "nothing listened on "+p.authority+" when the step ended, though a forwarder seems to have run there during the step"
		}
		return fault
	}
	// Outside a lab, the right proxy is not known. In a forbidden component, any proxy is already a leak.
	if len(j.proxies) == 0 || h.Forbidden() {
		return nil
	}

	fault.cause, fault.why = causeUnknownHost, fmt.Sprintf("%s is not a proxy of the lab, whose proxy is %s", p.host, j.proxyInForce(h.State))
	fault.hint = "Take the URL from LAB_PROXY_URL in a script, or from lab_proxy_url in Ansible, and check that nothing replaces it on the way."
	switch nodes := j.nodesAt(host, h.State.Node); {
	case slices.ContainsFunc(nodes, func(node string) bool { return j.listens(h.State, node, ports, allPorts) }):
		return nil
	case len(nodes) > 0:
		fault.why = fmt.Sprintf("it names %s, which is not a proxy of the lab, and nothing listens there on port %s", phrase.List(nodes), ports[0])
		// Neither the controller's ports nor those of an old run are known, and a Kubernetes NodePort has no listener.
		port, _ := strconv.Atoi(ports[0])
		there := j.states[stepNode{h.State.Step, nodes[0]}]
		fault.minor = there == nil || there.Inventory == nil || port >= 30000 && port <= 32767
	case j.mayBeClusterService(h, host):
		fault.minor, fault.why = true, p.host+" is not a proxy of the lab, and it is not known whether a service of the cluster has that address"
	case j.detours.arrived[proxyAddress{h.State.Node, p.authority}]:
		fault.minor, fault.why = true, fault.why+"; a process that had this URL did reach the proxy, by a redirection on the node or by another setting"
	case j.wasThereAtBoot(h, set):
		fault.minor, fault.why = true, fault.why+"; the node's image came with this setting"
	}
	return fault
}

// resolveOn returns the address that a node's /etc/hosts gives a name, or else the name.
func resolveOn(s *holders.State, name string) string {
	if s.Inventory != nil {
		for _, entry := range s.Inventory.Hosts {
			if entry.Name == name {
				return entry.Address
			}
		}
	}
	return name
}

func (j *judge) proxyInForce(s *holders.State) string {
	at := slices.IndexFunc(j.Run.Proxies, func(proxy evidence.Proxy) bool { return proxy.Name == j.step(s.Step).Proxy })
	return j.Run.Proxies[max(at, 0)].URL
}

// containerHosts are the names by which a container reaches the node that it runs on.
var containerHosts = []string{"host.docker.internal", "host.containers.internal"}

// nodesAt lists the nodes that a host name or an address stands for, when it is used on the node from.
func (j *judge) nodesAt(host, from string) []string {
	found := map[string]bool{}
	if slices.Contains(containerHosts, host) {
		found[from] = true
	}
	address, _ := netip.ParseAddr(host)
	for _, node := range j.Run.Nodes {
		if strings.EqualFold(node.Name, host) || slices.Contains(node.Addresses, address) {
			found[node.Name] = true
		}
	}
	for _, added := range j.Run.AddedAddresses {
		if added.Prefix.Addr() == address {
			found[added.Node] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func allPorts(s *holders.State) []int {
	if s.Inventory == nil {
		return s.Listening
	}
	return slices.Concat(s.Listening, s.Inventory.Ports)
}

// listens reports whether a node has one of the ports open in a state's step or in a later one.
// A deployment may write the settings first, and start the forwarder afterwards.
func (j *judge) listens(since *holders.State, node string, ports []string, open func(*holders.State) []int) bool {
	wanted := func(port int) bool { return slices.Contains(ports, strconv.Itoa(port)) }
	if node == since.Node && slices.ContainsFunc(open(since), wanted) {
		return true
	}
	return slices.ContainsFunc(j.steps, func(later *step) bool {
		s := j.states[stepNode{later.Name, node}]
		return s != nil && j.compareSteps(later.Name, since.Step) >= 0 && slices.ContainsFunc(open(s), wanted)
	})
}

// mayBeClusterService reports whether a host could be a Kubernetes service or a container, which have no listener on a node.
func (j *judge) mayBeClusterService(h *holders.Holder, host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return (h.Pod != "" || h.Kind == evidence.Manifest) && j.zone.Internal(host) ||
			slices.ContainsFunc(j.Run.AddedAddresses, func(added evidence.AddedAddress) bool {
				return added.Prefix.Contains(address) && !j.onNodesSubnet(added)
			})
	}
	labels := strings.Split(host, ".")
	// In a pod, "service" and "service.namespace" are names too.
	return slices.Contains(labels, "svc") || (h.Pod != "" || h.Kind == evidence.Manifest) && len(labels) <= 2
}

// onNodesSubnet tells a further address on the nodes' own network from that of a bridge, behind which containers live.
func (j *judge) onNodesSubnet(added evidence.AddedAddress) bool {
	return slices.ContainsFunc(j.Run.Nodes, func(node evidence.Node) bool { return slices.ContainsFunc(node.Addresses, added.Prefix.Contains) })
}

// wasThereAtBoot reports whether a node had a value before the first step, so that the deployment is not to blame for it.
func (j *judge) wasThereAtBoot(h *holders.Holder, set *evidence.Setting) bool {
	boot := j.states[stepNode{node: h.State.Node}]
	return boot != nil && slices.ContainsFunc(boot.All, func(early *holders.Holder) bool {
		return early.Last(func(was *evidence.Setting) bool { return was.Value == set.Value }) != nil
	})
}
