package kubespray

import (
	"cmp"
	_ "embed"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/internal/wire"
	"github.com/proxygate/proxygate/harness/scenario"
)

var (
	//go:embed cluster/guard.py
	guardProgram string
	//go:embed cluster/network.sh
	networkScript string
	//go:embed cluster/ready.sh
	readyScript string
	//go:embed cluster/probe.sh
	probeScript string
)

// clusterPackages are real on the nodes, because Kubespray or Kubernetes calls them. The rest are served empty.
var clusterPackages = []string{"bash-completion", "conntrack", "e2fsprogs", "ethtool", "ipset", "kmod", "libseccomp2", "openssl", "socat", "unzip"}

// guardedDir is where Kubespray is told to install runc. Nothing looks for it there, so no pod starts without the guard.
const guardedDir = "/opt/proxygate/guarded"

// probePod is the pod that shows traffic to be attributed.
const probePod = "proxygate/probe"

// prepareNodes writes the script that makes a node fit to run a cluster, and safe to.
func (g *gate) prepareNodes(first *checkout) error {
	for i := range g.sc.Nodes {
		g.sc.Nodes[i].Packages = clusterPackages
	}
	guard, err := g.guardScript(first, g.tree)
	if err != nil {
		return err
	}
	network, err := g.podNetworkScript()
	if err != nil {
		return err
	}
	apt, err := g.aptScript()
	if err != nil {
		return err
	}
	g.prepare.Run = guard + network + apt
	g.note("The system packages that Kubespray installs are empty stand-ins; those that a cluster needs are in the nodes' image. " +
		"A guard in front of runc keeps privileged pods from the host's sysctls and devices.")
	return nil
}

// guardScript installs the guard. It refuses whatever would start pods some other way.
func (g *gate) guardScript(trees ...*checkout) (string, error) {
	refuse := func(cause, remedy string) (string, error) {
		return "", fmt.Errorf("the %s depth guards the host by standing between containerd and runc, and cannot %s: %s", Cluster, cause, remedy)
	}
	vars := g.variables()
	if runtime := vars.text("container_manager"); runtime != "containerd" {
		return refuse("with container_manager "+runtime, "add -e container_manager=containerd")
	}
	for _, name := range []string{"crun_enabled", "gvisor_enabled", "kata_containers_enabled", "youki_enabled"} {
		if vars.on(name) {
			return refuse("with "+name, "turn it off")
		}
	}
	if name, ok := g.site.defines("runc_bin_dir", "containerd_runc_runtime", "containerd_additional_runtimes", "containerd_runtimes"); ok {
		return refuse("with your "+name, "leave it unset")
	}
	for _, tree := range trees {
		tasks, _ := fs.ReadFile(tree.files, "roles/container-engine/runc/tasks/main.yml")
		if !strings.Contains(string(tasks), "{{ runc_bin_dir }}/runc") {
			return refuse(fmt.Sprintf("where Kubespray (%s) does not install runc in runc_bin_dir", tree.label), "use the default depth")
		}
	}
	binDir, ok := vars.plain("bin_dir")
	if !ok || strings.ContainsAny(binDir, "'\n") {
		return refuse("tell where bin_dir is", "give it a plain value")
	}
	g.vars["runc_bin_dir"] = guardedDir
	return fmt.Sprintf("mkdir -p %s\ninstall -D /dev/stdin '%s/runc' <<'PYTHON'\n%sPYTHON\n",
		guardedDir, binDir, strings.Replace(guardProgram, "@RUNC@", guardedDir+"/runc", 1)), nil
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
	repository := cmp.Or(g.AptMirror, "http://packages.example.test/debian")
	u, err := url.Parse(repository)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || strings.ContainsAny(repository, "' \t\n") {
		return "", fmt.Errorf("the apt mirror %q is no http or https URL", repository)
	}
	return fmt.Sprintf(`printf 'Package: *\nPin: origin "%%s"\nPin-Priority: 50\n' '%s' >/etc/apt/preferences.d/stand-ins
echo 'deb %s stable main' >/etc/apt/sources.list
`, u.Hostname(), repository), g.servePackages(repository)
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
	// As an argument the proxy is no setting. The final dot keeps the cluster's search domains out of the lookup.
	requests := fmt.Sprintf(`curl -sS --proxy-insecure --proxy \"$LAB_PROXY_URL\" http://%s/v2/`, outsideRegistry)
	if _, own := g.ownExceptions(); !own {
		requests += fmt.Sprintf("; curl -sS --retry 5 --retry-all-errors http://%s./v2/", intranetRegistry)
	}
	add("pod", fmt.Sprintf("requests=\"%s\"\n%s", requests, probeScript))
	// Being required, it fails the run if a pod's traffic goes unattributed.
	g.sc.Components = slices.Insert(g.sc.Components, 0, scenario.Component{Name: "probe-pod", Match: scenario.Match{Pod: probePod}, Proxy: scenario.Required})
}
