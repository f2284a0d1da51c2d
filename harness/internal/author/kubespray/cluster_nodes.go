package kubespray

import (
	_ "embed"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

var (
	//go:embed cluster/network.sh
	networkScript string
	//go:embed cluster/ready.sh
	readyScript string
	//go:embed cluster/probe.sh
	probeScript string
)

// probePod makes requests, to show that a pod's traffic is recorded under the pod's name.
const probePod = "proxygate/probe"

// prepareNodes writes the script that sets a node up for a cluster, and protects the host from that cluster.
func (g *gate) prepareNodes(first *checkout) error {
	guard, err := g.podGuard(first, g.tree)
	if err != nil {
		return err
	}
	for i := range g.sc.Nodes {
		g.sc.Nodes[i].PodGuard = guard
	}
	network, err := g.podNetworkScript()
	if err != nil {
		return err
	}
	apt, err := g.aptScript()
	if err != nil {
		return err
	}
	g.prepare.Run = "mkdir -p " + guardedDir + "\n" + network + apt
	return nil
}

// podNetworkScript gives each node a /24 of the pods' range, unless the user chose a network plugin.
func (g *gate) podNetworkScript() (string, error) {
	vars := g.variables()
	if vars.text("kube_network_plugin") != "cni" {
		return "", nil
	}
	pods, err := netip.ParsePrefix(vars.text("kube_pods_subnet"))
	if err != nil || !pods.Addr().Is4() || pods.Bits() > 24 || 1<<(24-pods.Bits()) < len(g.sc.Nodes) {
		return "", fmt.Errorf("kube_pods_subnet is %s, but must be an IPv4 range with a /24 for each of %d nodes", vars.text("kube_pods_subnet"), len(g.sc.Nodes))
	}
	var ranges []string
	for i := range g.sc.Nodes {
		start := pods.Masked().Addr().As4()
		start[2] += byte(i)
		ranges = append(ranges, fmt.Sprintf("[%s]=%s/24", labAddress(wire.FirstNode+i), netip.AddrFrom4(start)))
	}
	return fmt.Sprintf("declare -A pod_ranges=(%s)\n%s", strings.Join(ranges, " "), networkScript), nil
}

// aptScript serves the system packages and points apt at them. The pin keeps them from replacing real ones.
func (g *gate) aptScript() (string, error) {
	repository, host, err := g.aptRepository()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf(`printf 'Package: *\nPin: origin "%%s"\nPin-Priority: 50\n' '%s' >/etc/apt/preferences.d/stand-ins
echo 'deb %s stable main' >/etc/apt/sources.list
`, host, repository), g.servePackages(repository)
}

// addClusterChecks waits for the cluster after a playbook and, after the deploy, has a pod make requests.
func (g *gate) addClusterChecks(after Step, version Version) {
	nodes := g.Nodes
	if scale := slices.Index(g.Steps, Scale); scale >= 0 && scale <= slices.Index(g.Steps, after) {
		nodes++
	}
	add := func(name, script string) {
		g.sc.Steps = append(g.sc.Steps, scenario.Step{
			Name: fmt.Sprintf("%s-%s", after, name), Node: g.sc.Nodes[0].Name,
			Run: fmt.Sprintf("export KUBECONFIG=/etc/kubernetes/admin.conf PATH='%s':$PATH\n%s", g.variables().text("bin_dir"), script),
		})
	}
	add("ready", fmt.Sprintf("nodes=%d version=v%s\n%s", nodes, version, readyScript))
	if after != Deploy {
		return
	}
	// The proxy is given as an argument, so that the pod has no proxy variable to report. The final dot keeps the cluster's search domains out of the lookup.
	requests := fmt.Sprintf(`curl -sS --proxy-insecure --proxy \"$LAB_PROXY_URL\" http://%s/v2/`, outsideRegistry)
	if g.hasIntranet() {
		requests += fmt.Sprintf("; curl -sS --retry 5 --retry-all-errors http://%s./v2/", intranetRegistry)
	}
	add("pod", fmt.Sprintf("requests=\"%s\"\n%s", requests, probeScript))
	// The component is required, so the run fails if the pod's traffic is not recorded under its name.
	g.sc.Components = slices.Insert(g.sc.Components, 0, scenario.Component{Name: "probe-pod", Match: scenario.Match{Pod: probePod}, Proxy: scenario.Required})
}
