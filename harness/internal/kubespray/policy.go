package kubespray

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/proxygate/proxygate/harness/scenario"
)

// The hosts that the gate adds to what Kubespray fetches.
const (
	intranet         = "intranet.test"
	intranetRegistry = "registry." + intranet
	outsideRegistry  = "registry.example.test"
)

// addPolicy states upstream's design: who has the proxy, and what must not reach it.
func (g *gate) addPolicy() error {
	if name, own := g.ownExceptions(); own {
		g.note("Left out: the pull from an intranet registry, because you set %s.", name)
	} else {
		g.sc.Ansible.Vars["additional_no_proxy"] = intranet
		g.sc.Internal = append(g.sc.Internal, intranet)
		g.sc.Internet.Images = append(g.sc.Internet.Images, scenario.Image{Name: intranetRegistry + "/*"})
	}
	g.sc.Internet.Images = append(g.sc.Internet.Images, scenario.Image{Name: outsideRegistry + "/*"})
	g.sc.Internal = append(g.sc.Internal, internalHosts(g.variables())...)
	if _, own := g.site.defines("https_proxy_cert_file"); g.Proxy.Intercept || g.Proxy.TLS || own {
		g.vars["https_proxy_cert_file"] = "{{ lab_proxy_ca }}"
		if !g.Proxy.Intercept && !g.Proxy.TLS {
			// The site's own CA file is not on the lab's nodes.
			g.vars["https_proxy_cert_file"] = "/etc/ssl/certs/ca-certificates.crt"
		}
	}

	tasks, err := g.tree.downloadTasks()
	if err != nil {
		return err
	}
	// A run that does not finish an install cannot show that anything uses the proxy.
	installs := scenario.Allowed
	if g.Steps[0] == Deploy && (g.Until == "" || len(g.Steps) > 1) {
		installs = scenario.Required
	}
	packages := installs
	if g.variables().on("skip_http_proxy_on_os_packages") || g.AptMirror != "" {
		packages = scenario.Allowed
	}
	add := func(name string, use scenario.Use, matches ...scenario.Match) {
		for _, match := range matches {
			g.sc.Components = append(g.sc.Components, scenario.Component{Name: name, Match: match, Proxy: use})
		}
	}
	type match = scenario.Match
	const certManager = "/etc/kubernetes/addons/cert_manager/*"
	g.sc.Watch = append(g.sc.Watch, certManager)

	add("cert-manager", scenario.Allowed, match{File: certManager}, match{Pod: "cert-manager/*"})
	add("kubeadm", scenario.Forbidden, match{Exe: "kubeadm"})
	add("kubelet", scenario.Forbidden, match{Unit: "kubelet.service"}, match{File: "/etc/kubernetes/kubelet.env"})
	add("etcd", scenario.Forbidden, match{Unit: "etcd*.service"}, match{File: "/etc/etcd*.env"})
	add("control-plane", scenario.Forbidden, match{File: "/etc/kubernetes/manifests/*"}, match{Pod: "kube-system/*"})
	add("container-runtime", installs, match{Unit: "containerd.service"}, match{Unit: "crio.service"}, match{Unit: "docker.service"})
	add("package-manager", packages, match{Exe: "/usr/lib/apt/methods/*"}, match{Exe: "apt*"}, match{File: "/etc/apt/*"})
	add("helm", scenario.Allowed, match{Exe: "helm"})
	add("cilium-cli", scenario.Allowed, match{Exe: "cilium"})
	add("downloads", installs, match{Role: "download"})
	for _, task := range tasks {
		add("downloads", installs, match{Task: task})
	}
	return nil
}

// ownExceptions names the variable by which the user took over what goes into no_proxy.
func (g *gate) ownExceptions() (string, bool) {
	return g.site.defines("no_proxy", "additional_no_proxy", "additional_no_proxy_list")
}

// internalHosts lists the load balancer, the service and pod ranges and the service domains.
func internalHosts(vars variables) []string {
	var hosts []string
	add := func(name string) {
		if value, ok := vars.plain(name); ok && value != "localhost" && !slices.Contains(hosts, value) {
			hosts = append(hosts, value)
		}
	}
	if balancer, ok := vars["loadbalancer_apiserver"].(map[string]any); ok {
		add("apiserver_loadbalancer_domain_name")
		if address, _ := balancer["address"].(string); address != "" {
			if _, err := netip.ParseAddr(address); err == nil {
				hosts = append(hosts, address)
			}
		}
	}
	if !strings.EqualFold(vars.text("ipv4_stack"), "false") {
		add("kube_service_addresses")
		add("kube_pods_subnet")
	}
	if vars.on("ipv6_stack") || vars.on("enable_dual_stack_networks") {
		add("kube_service_addresses_ipv6")
		add("kube_pods_subnet_ipv6")
	}
	hosts = append(hosts, "svc")
	if domain, ok := vars.plain("dns_domain"); ok {
		hosts = append(hosts, "svc."+domain)
	}
	return hosts
}
