package scenarios_test

// What several faults blame.
const (
	containerdUnit   = "containerd.service"
	containerdDropIn = "/etc/systemd/system/containerd.service.d/http-proxy.conf"
	agentUnit        = "agent.service"
	agentEnvFile     = "/etc/agent/proxy.env"
	repoFile         = "/etc/yum.repos.d/cluster.repo"
	downloadTask     = "Download the node agent"
	packagesTask     = "Install the node's tools"
	healthTask       = "Check the API's health"
	outsideRegistry  = "registry.example.test:443"
	clusterRegistry  = "registry.cluster.local:443"
	apiAddress       = "10.77.0.11:6443"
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

// inDropIn blames containerd's drop-in on the first node.
func inDropIn(rule, cause, steps string) blame {
	return blame{rule: rule, cause: cause, steps: steps, nodes: "cp1", unit: containerdUnit, file: containerdDropIn}
}

// deployFailsIn blames a task for ending the deploy.
func deployFailsIn(task string) blame {
	return blame{rule: "step-failed", cause: "failed", steps: "deploy", nodes: "cp1", task: task}
}

// agentLosesIntranet is what follows when the installer drops corp.test from no_proxy.
func agentLosesIntranet(step string) []blame {
	return []blame{
		{rule: "internal-via-proxy", steps: step, nodes: "n1", unit: agentUnit, target: "inventory.corp.test:443", file: agentEnvFile},
		{rule: "no-proxy-incomplete", cause: "corp.test", steps: step, nodes: "n1", unit: agentUnit, file: agentEnvFile},
		{rule: "no-proxy-incomplete", cause: "corp.test", warning: true, steps: step, nodes: "n1", exe: "curl"},
	}
}

var (
	runtimeUnused = blame{rule: "proxy-unused"}
	runtimeBypass = blame{rule: "bypass", steps: "deploy", nodes: "cp1", unit: containerdUnit, target: outsideRegistry}
	probeAtProxy  = blame{rule: "internal-via-proxy", steps: "probe", nodes: "cp1", unit: containerdUnit, target: clusterRegistry, file: containerdDropIn}
	installFails  = blame{rule: "step-failed", cause: "failed", steps: "install", nodes: "n1"}
)

var corpusFaults = []corpusFault{
	// A. An outside request gets no proxy, or none that it can use.
	{name: "no-proxy-replaces-environment", kind: "A", founding: true, want: []blame{
		{rule: "bypass", steps: "deploy,upgrade", nodes: "cp1,w1", exe: "python3", task: downloadTask, target: "dl.example.test:443"},
	}},
	{name: "idle-service-has-no-proxy", kind: "A", want: []blame{
		{rule: "proxy-unconfigured", cause: "no-setting", steps: "install", nodes: "n1", unit: agentUnit},
	}},
	{name: "scale-downloads-without-proxy", kind: "A", want: []blame{
		{rule: "bypass", steps: "scale", nodes: "w1", exe: "python3", task: downloadTask, target: "dl.example.test:443"},
	}},
	{name: "ignored-key-fetch-without-proxy", kind: "A", want: []blame{
		{rule: "bypass", steps: "deploy", nodes: "cp1", exe: "python3", task: "Fetch the repository's old key, to learn which one to remove", target: "keys.example.test:443"},
	}},
	{name: "runtime-has-no-drop-in", kind: "A", want: []blame{runtimeBypass, runtimeUnused}},
	{name: "runtime-gets-only-http-proxy", kind: "A", want: []blame{runtimeBypass, runtimeUnused}},
	{name: "ctr-pulls-without-proxy", kind: "A", want: []blame{
		{rule: "bypass", steps: "deploy", nodes: "cp1", exe: "ctr", task: "Pull the sandbox image with ctr", target: outsideRegistry},
		runtimeUnused,
	}},
	{name: "percent-in-drop-in", kind: "A", want: []blame{inDropIn("setting-ineffective", "rejected", "deploy"), runtimeBypass, runtimeUnused}},
	{name: "runtime-lacks-proxy-ca", kind: "A", want: []blame{
		{rule: "proxy-ca-rejected", steps: "deploy", nodes: "cp1", unit: containerdUnit, target: outsideRegistry},
		deployFailsIn("Pull the sandbox image"),
	}},
	{name: "dnf-ignores-https-proxy", kind: "A", want: []blame{
		{rule: "bypass", steps: "deploy", nodes: "cp1", exe: "python3", task: packagesTask, target: "rpm.example.test:443"},
	}},
	{name: "sudo-drops-proxy", kind: "A", want: []blame{
		{rule: "bypass", steps: "install", nodes: "n1", exe: "curl", target: "dl.example.test:443"},
	}},
	{name: "only-upper-case-exported", kind: "A", want: []blame{
		{rule: "bypass", steps: "install", nodes: "n1", exe: "curl", target: "mirror.example.test:80"},
	}},
	{name: "checksum-ignores-mirror", kind: "A", want: []blame{
		{rule: "proxy-denied", cause: "denied", steps: "install", nodes: "n1", exe: "curl", target: "dl.example.test:443"},
	}},
	{name: "checksum-missing-from-mirror", kind: "A", want: []blame{
		{rule: "mirror-miss", cause: "https://mirror.example.test/1.0/plugin.sha256", steps: "install", nodes: "n1", exe: "curl"},
	}},
	{name: "play-names-unknown-group", kind: "A", want: []blame{{rule: "nothing-tested", cause: "unknown-hosts", steps: "deploy"}}},
	{name: "resolver-replaced-too-early", kind: "A", want: []blame{
		{rule: "proxy-unused"},
		{rule: "lookup-failed", cause: "proxy", warning: true, steps: "install", nodes: "n1", unit: agentUnit, target: "proxy.lab.test"},
	}},
	{name: "weekly-refresh-never-runs", kind: "A", want: []blame{
		{rule: "work-pending", cause: "timer", steps: "install", nodes: "n1", unit: "refresh.service"},
	}},

	// B. The proxy leaks where it must not be.
	{name: "upgrade-exports-proxy", kind: "B", founding: true, want: manifestLeaks("upgrade")},
	{name: "login-proxy-reaches-manifests", kind: "B", want: manifestLeaks("upgrade")},
	{name: "login-proxy-reaches-health-check", kind: "B", want: []blame{
		{rule: "internal-via-proxy", steps: "deploy", nodes: "cp1", exe: "python3", task: healthTask, target: apiAddress, file: "/etc/environment"},
		deployFailsIn(healthTask),
	}},
	{name: "health-check-given-proxy", kind: "B", want: []blame{
		{rule: "internal-via-proxy", steps: "deploy", nodes: "cp1", exe: "python3", task: healthTask, target: apiAddress},
		{rule: "unexpected-proxy-user", steps: "deploy", nodes: "cp1", exe: "python3", task: healthTask, target: apiAddress},
		deployFailsIn(healthTask),
	}},
	{name: "proxy-given-to-every-service", kind: "B", fast: true, want: []blame{
		{rule: "proxy-leak", cause: "http_proxy,https_proxy", steps: "install", nodes: "n1", unit: "store.service", file: "/etc/systemd/system.conf.d/proxy.conf"},
	}},
	{name: "forbidden-unit-renamed", kind: "B", want: []blame{{rule: "component-unmatched"}}},
	{name: "password-in-readable-file", kind: "B", want: []blame{
		{rule: "credential-exposed", steps: "install", nodes: "n1", file: agentEnvFile},
	}},

	// C. no_proxy is malformed.
	{name: "no-proxy-list-of-characters", kind: "C", founding: true, want: []blame{
		{rule: "no-proxy-malformed", cause: "character-list", steps: "deploy,upgrade", nodes: "cp1,w1", exe: "python3", task: downloadTask},
		{rule: "no-proxy-malformed", cause: "character-list", steps: "deploy,upgrade", nodes: "cp1,w1", unit: containerdUnit, file: containerdDropIn},
	}},
	{name: "no-proxy-joined-by-spaces", kind: "C", want: []blame{inDropIn("no-proxy-malformed", "separator", "deploy,probe"), probeAtProxy}},
	{name: "no-proxy-printed-as-list", kind: "C", want: []blame{inDropIn("no-proxy-malformed", "python-list", "deploy")}},
	{name: "no-proxy-has-empty-entry", kind: "C", want: []blame{inDropIn("no-proxy-style", "empty-entry", "deploy")}},

	// D. no_proxy is incomplete, or does not reach a program.
	{name: "environment-frozen-before-no-proxy", kind: "D", want: []blame{
		{rule: "internal-via-proxy", steps: "deploy", nodes: "cp1", exe: "curl", task: "Install a chart", target: apiAddress},
		deployFailsIn("Install a chart"),
	}},
	{name: "no-proxy-misses-ranges", kind: "D", want: []blame{inDropIn("no-proxy-incomplete", "10.233.0.0/18,10.233.64.0/18", "deploy")}},
	{name: "no-proxy-misses-service-domain", kind: "D", want: []blame{inDropIn("no-proxy-incomplete", "cluster.local", "deploy,probe"), probeAtProxy}},
	{name: "no-proxy-misses-second-address", kind: "D", want: []blame{inDropIn("no-proxy-incomplete", "10.78.0.11", "deploy")}},
	{name: "no-proxy-misses-ipv6-addresses", kind: "D", want: []blame{inDropIn("no-proxy-incomplete", "fd77::11", "deploy")}},
	{name: "nodes-disagree-on-no-proxy", kind: "D", want: []blame{
		{rule: "no-proxy-inconsistent", steps: "deploy", nodes: "w1", unit: containerdUnit, file: containerdDropIn},
	}},
	{name: "runtimes-disagree-on-no-proxy", kind: "D", want: []blame{
		{rule: "no-proxy-inconsistent", steps: "deploy", nodes: "cp1", unit: "builder.service", file: "/etc/systemd/system/builder.service"},
	}},
	{name: "scale-forgets-old-nodes", kind: "D", want: []blame{inDropIn("no-proxy-incomplete", "10.77.0.12,w1", "scale")}},
	{name: "lower-case-no-proxy-ignored", kind: "D", fast: true, want: agentLosesIntranet("install")},

	// E. A proxy setting is malformed or wrong.
	{name: "repo-proxy-swallows-newline", kind: "E", want: []blame{
		{rule: "proxy-url-invalid", cause: "glued", steps: "deploy", nodes: "cp1", exe: "dnf", file: repoFile},
		deployFailsIn(packagesTask),
	}},
	{name: "repo-proxy-is-omit-marker", kind: "E", want: []blame{
		{rule: "proxy-url-invalid", cause: "placeholder", steps: "deploy", nodes: "cp1", exe: "dnf", file: repoFile},
		deployFailsIn(packagesTask),
	}},
	{name: "proxy-host-keeps-scheme", kind: "E", want: []blame{
		{rule: "proxy-url-invalid", cause: "scheme-in-host", steps: "deploy", nodes: "cp1", exe: "subscription-manager", file: "/etc/rhsm/rhsm.conf"},
	}},
	{name: "apt-proxy-conditions-crossed", kind: "E", want: []blame{
		{rule: "bypass", steps: "deploy", nodes: "cp1", exe: "http", task: packagesTask, target: "deb.example.test:80"},
		{rule: "bypass", steps: "deploy", nodes: "cp1", exe: "http", task: packagesTask, target: "packages.distribution.test:80"},
	}},
	{name: "https-proxy-given-https-scheme", kind: "E", fast: true, want: []blame{
		{rule: "proxy-url-invalid", cause: "tls-to-plain-port", steps: "install", nodes: "n1", exe: "curl"},
		{rule: "proxy-bad-request", cause: "tls-on-plain-port", warning: true, steps: "install", nodes: "n1", exe: "curl"},
		installFails,
	}},
	{name: "ipv6-proxy-without-brackets", kind: "E", fast: true, want: []blame{
		{rule: "proxy-url-invalid", cause: "bare-ipv6", steps: "install", nodes: "n1", unit: agentUnit, file: agentEnvFile},
	}},
	{name: "password-encoded-twice", kind: "E", want: []blame{
		{rule: "proxy-auth-failed", cause: "auth-wrong", steps: "install", nodes: "n1", exe: "curl", target: "dl.example.test:443"},
		installFails,
	}},
	{name: "docker-json-trailing-comma", kind: "E", want: []blame{
		{rule: "setting-ineffective", cause: "rejected", steps: "install", nodes: "n1", unit: "docker.service", file: "/etc/docker/daemon.json"},
		{rule: "settings-unreadable", steps: "install", nodes: "n1", file: "/etc/docker/daemon.json"},
	}},

	// F. Running again, adding a node, changing or removing the proxy, and resetting.
	{name: "rerun-reorders-no-proxy", kind: "F", want: []blame{
		inDropIn("setting-drift", "unchanged", "again"),
		{rule: "service-restarted", steps: "again", nodes: "cp1", unit: containerdUnit},
	}},
	{name: "reinstall-loses-no-proxy", kind: "F", fast: true, want: append(agentLosesIntranet("reinstall"),
		blame{rule: "setting-drift", cause: "unchanged", steps: "reinstall", nodes: "n1", unit: agentUnit, file: agentEnvFile},
	)},
	{name: "scale-restarts-runtime", kind: "F", want: []blame{
		{rule: "service-restarted", steps: "scale", nodes: "cp1.cluster.local", unit: containerdUnit},
	}},
	{name: "new-proxy-without-restart", kind: "F", want: []blame{
		inDropIn("setting-ineffective", "not-restarted", "change-proxy"),
		{rule: "stale-proxy", cause: "first", steps: "change-proxy", nodes: "cp1", unit: containerdUnit, target: outsideRegistry, file: containerdDropIn},
	}},
	{name: "apt-proxy-written-once", kind: "F", want: []blame{
		{rule: "stale-proxy", cause: "first", steps: "change-proxy", nodes: "cp1", exe: "http", task: packagesTask, target: "deb.example.test:80"},
		{rule: "stale-proxy", cause: "first", steps: "change-proxy", nodes: "cp1", exe: "http", task: packagesTask, target: "packages.distribution.test:80"},
	}},
	{name: "removed-proxy-keeps-drop-in", kind: "F", want: []blame{
		inDropIn("setting-drift", "absent", "remove-proxy"),
		{rule: "stale-proxy", cause: "first", steps: "remove-proxy", nodes: "cp1", unit: containerdUnit, target: outsideRegistry, file: containerdDropIn},
	}},
	{name: "removed-proxy-stays-in-dnf", kind: "F", want: []blame{
		{rule: "setting-drift", cause: "absent", steps: "remove-proxy", nodes: "cp1", exe: "dnf", file: "/etc/dnf/dnf.conf"},
		{rule: "stale-proxy", cause: "first", steps: "remove-proxy", nodes: "cp1", exe: "python3", task: packagesTask, target: "rpm.example.test:443"},
	}},
	{name: "reset-leaves-drop-in", kind: "F", want: []blame{inDropIn("setting-drift", "absent", "reset")}},

	// G. The proxy's plumbing aborts the play.
	{name: "proxy-environment-needs-itself", kind: "G", want: []blame{deployFailsIn("Generate no_proxy")}},
	{name: "tag-filter-skips-no-proxy", kind: "G", want: []blame{deployFailsIn(downloadTask)}},
	{name: "skipped-check-is-read", kind: "G", want: []blame{deployFailsIn("Set apt's proxy")}},
}
