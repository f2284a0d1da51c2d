# Faults of the newest revision that was tried, each with the flags that show it. Paths start at this folder.
# --until and --skip-tags only save time.
commit: 46dbdd399
faults:
  - name: empty-entry
    fault: the default no_proxy has an empty entry
    flags: [--steps, deploy, -e, additional_no_proxy=, --until, "*Write containerd proxy drop-in"]
    findings: [{rule: no-proxy-style, unit: containerd.service, text: empty}]

  - name: percent-in-password
    fault: a percent-encoded password costs the runtime its proxy
    flags: [--steps, deploy, --proxy, "{auth: {user: ci, password: 'p@ss'}}", --skip-tags, "control-plane,kubelet"]
    findings: [{rule: setting-ineffective, unit: containerd.service}, {rule: bypass, unit: containerd.service}]

  - name: apt-keeps-old-proxy
    fault: apt's proxy is written once
    flags: [--steps, "deploy,change-proxy", --skip-tags, "control-plane,kubelet"]
    findings: [{rule: stale-proxy, component: package-manager}]

  - name: ip-beside-access-ip
    fault: no_proxy lacks ip when access_ip differs
    flags: [--steps, deploy, --second-address, -e, "ip={{lab_address}} access_ip={{lab_second_address}} kube_network_plugin=cilium"]
    findings: [{rule: no-proxy-incomplete, unit: containerd.service}, {rule: internal-via-proxy, component: cilium-cli}]

  - name: unset-keeps-proxy
    fault: unsetting the proxy removes nothing
    flags: [--steps, "deploy,unset-proxy", --skip-tags, "control-plane,kubelet"]
    findings:
      - {rule: setting-drift, step: unset-proxy, file: "*/containerd.service.d/http-proxy.conf"}
      - {rule: setting-drift, step: unset-proxy, file: /etc/apt/apt.conf}

  - name: runtime-lacks-ca
    fault: https_proxy_cert_file does not reach the runtime
    flags: [--steps, deploy, --proxy, "{intercept: true}", --skip-tags, "control-plane,kubelet"]
    findings: [{rule: proxy-ca-rejected, unit: containerd.service}]

  - name: apt-lacks-no-proxy
    fault: apt sends an intranet mirror to the proxy
    flags: [--steps, deploy, --apt-mirror, "http://apt.intranet.test/debian", --until, Manage packages]
    findings: [{rule: internal-via-proxy, component: package-manager, target: "apt.intranet.test:80"}]

  - name: scale-restarts-runtime
    fault: after a new worker, the next run restarts the runtime on the old nodes
    flags: [--steps, "deploy,scale", --skip-tags, "control-plane,kubelet,kubeadm"]
    findings: [{rule: service-restarted, node: cp1, unit: containerd.service}]

  - name: first-host-decides
    fault: with a proxy on the workers only, they get no no_proxy
    flags: [--steps, deploy, --nodes, "2", --group-vars, workers-only, --until, "*Ensure containerd is started and enabled"]
    findings: [{rule: no-proxy-incomplete, node: w1, unit: containerd.service}]

  - name: no-proxy-as-list
    fault: no_proxy given as a YAML list is printed as Python's
    flags: [--steps, deploy, -e, "{no_proxy: [localhost, cp1]}", --until, "*Write containerd proxy drop-in"]
    findings: [{rule: no-proxy-malformed, unit: containerd.service}]

  - name: coreos-lacks-https-proxy
    fault: rpm-ostree on Fedora CoreOS gets only http_proxy
    flags: [--profile, no-python, --steps, deploy]
    findings: [{rule: bypass, task: "*Install required packages on fedora coreos", target: "*:443"}]

  - name: flatcar-pyyaml
    fault: pip installs Helm's PyYAML on Flatcar with no proxy
    flags: [--profile, no-python]
    findings: [{rule: bypass, task: "*Install PyYAML"}]

  - name: settings-outlive-the-proxy
    fault: apt keeps the first proxy, and neither unsetting the proxy nor a reset removes the settings
    flags: [--profile, lifecycle]
    findings:
      - {rule: stale-proxy, component: package-manager}
      - {rule: setting-drift, step: unset-proxy, file: /etc/systemd/system/containerd.service.d/http-proxy.conf}
      - {rule: setting-drift, step: reset, file: /etc/apt/apt.conf}

  - name: readable-password
    fault: every user can read the proxy's password
    flags: [--profile, intercept]
    findings: [{rule: credential-exposed, file: /etc/apt/apt.conf}, {rule: credential-exposed, unit: containerd.service}]
