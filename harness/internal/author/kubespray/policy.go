package kubespray

import (
	"slices"

	"github.com/proxygate/proxygate/harness/internal/policy/rulebook"
	"github.com/proxygate/proxygate/harness/scenario"
)

// The hosts that the gate adds to what Kubespray fetches.
const (
	intranet         = "intranet.test"
	intranetRegistry = "registry." + intranet
	intranetPackages = "apt." + intranet
	outsideRegistry  = "registry.example.test"
)

// addPolicy writes down what Kubespray intends: which components use the proxy, and which hosts are reached without it.
func (g *gate) addPolicy() error {
	if name, own := g.userNoProxyVariable(); own {
		g.note("Left out: the pull from an intranet registry, because you set %s.", name)
	} else {
		g.sc.Ansible.Vars["additional_no_proxy"] = intranet
		g.sc.Internal = append(g.sc.Internal, intranet)
		g.sc.Internet.Images = append(g.sc.Internet.Images, scenario.Image{Name: intranetRegistry + "/*"})
	}
	g.sc.Internet.Images = append(g.sc.Internet.Images, scenario.Image{Name: outsideRegistry + "/*"})
	g.sc.Internal = append(g.sc.Internal, internalHosts(g.variables())...)
	exceptions := g.exceptions()
	for _, entry := range exceptions {
		if !slices.Contains(g.sc.Internal, entry) {
			g.sc.Internal = append(g.sc.Internal, entry)
		}
	}
	if _, own := g.userVars.defines("https_proxy_cert_file"); g.Proxy.Intercept || g.Proxy.TLS || own {
		g.vars["https_proxy_cert_file"] = "{{ lab_proxy_ca }}"
		if !g.Proxy.Intercept && !g.Proxy.TLS {
			// The user's own CA file is not on the lab's nodes.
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
	packages, downloads := installs, installs
	if len(exceptions) > 0 {
		downloads = scenario.Allowed // all of them may come from the user's own mirror
	}
	if g.variables().on("skip_http_proxy_on_os_packages") || g.AptMirror != "" {
		packages = scenario.Allowed
	}
	add := func(name string, use scenario.Use, matches ...scenario.Match) {
		for _, match := range matches {
			g.sc.Components = append(g.sc.Components, scenario.Component{Name: name, Match: match, Proxy: use})
		}
	}
	// One policy serves every depth and every choice of steps and tags, so some of its components are absent from any one run.
	// The notes say what was left out.
	g.sc.Rules = map[string]scenario.Severity{rulebook.ComponentUnmatched: scenario.Off}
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
	add("downloads", downloads, match{Role: "download"})
	for _, task := range tasks {
		add("downloads", downloads, match{Task: task})
	}
	return nil
}
