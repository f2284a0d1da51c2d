# A runtime is installed, given another proxy, and removed.
#
# Kubespray neither changes nor removes apt's proxy. Two steps do that by hand, so that only the runtime is judged
# here. The profile lifecycle shows those faults.
nodes:
  - {name: cp1, groups: [kube_control_plane, kube_node, etcd]}
steps:
  - name: deploy
    playbook: cluster.yml
    vars: {http_proxy: "{{ lab_proxy_url }}", https_proxy: "{{ lab_proxy_url }}"}
    skip_tags: &others [etcd, preinstall, resolvconf]
  - {name: change-apt-proxy, run: 'sed -i "s|$LAB_PROXY_URL|$LAB_SECOND_PROXY_URL|" /etc/apt/apt.conf'}
  - name: change-proxy
    playbook: cluster.yml
    proxy: second
    # One of the two variables must be enough to get a drop-in.
    vars: {https_proxy: "{{ lab_second_proxy_url }}"}
    skip_tags: *others
  # So must the other. The downloads are over HTTPS, and are left out.
  - name: http-only
    playbook: cluster.yml
    vars: {http_proxy: "{{ lab_second_proxy_url }}", proxy_env: "{{ gate_download_env }}"}
    skip_tags: [download, etcd, preinstall, resolvconf]
  - name: reset
    playbook: reset.yml
    vars: {reset_confirmation: "yes", https_proxy: "{{ lab_second_proxy_url }}"}
    skip_tags: [bootstrap_os, files, ip6tables, iptables, mounts, network]
  - {name: nothing-left, run: rm /etc/apt/apt.conf, expect: {settings: absent}}
x-kubespray:
  include: [plain-registry]
  skip_downloads: ["*"]
  absent: [kubeadm, kubelet, kubelet-unit, etcd, control-plane, cluster-clients]
  steps:
    deploy:
      roles: ["bootstrap_os|bootstrap-os", container-engine, download]
      probes: [pull-outside, pull-intranet, pull-plain, apt]
    change-proxy:
      roles: [container-engine]
      probes: [pull-outside]
    http-only:
      roles: [container-engine]
      probes: [pull-plain]
