package scenarios_test

// The places and tasks that several faults blame.
const (
	containerdUnit   = "containerd.service"
	containerdDropIn = "/etc/systemd/system/containerd.service.d/http-proxy.conf"
	downloadTask     = "Download the node agent"
)

// manifestLeaks is a leak in each of the control plane's manifests.
func manifestLeaks(step string) []blame {
	var leaks []blame
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		leaks = append(leaks, blame{
			rule: "proxy-leak", cause: "http_proxy,https_proxy", steps: step, nodes: "cp1", exe: name, file: "/etc/kubernetes/manifests/" + name + ".yaml",
		})
	}
	return leaks
}

var corpusFaults = []corpusFault{
	{name: "no-proxy-replaces-environment", kind: "A", founding: true, want: []blame{
		{rule: "bypass", steps: "deploy,upgrade", nodes: "cp1,w1", exe: "python3", task: downloadTask, target: "dl.example.test:443"},
	}},
	{name: "upgrade-exports-proxy", kind: "B", founding: true, want: manifestLeaks("upgrade")},
	{name: "no-proxy-list-of-characters", kind: "C", founding: true, want: []blame{
		{rule: "no-proxy-malformed", cause: "character-list", steps: "deploy,upgrade", nodes: "cp1,w1", exe: "python3", task: downloadTask},
		{rule: "no-proxy-malformed", cause: "character-list", steps: "deploy,upgrade", nodes: "cp1,w1", unit: containerdUnit, file: containerdDropIn},
	}},
}
