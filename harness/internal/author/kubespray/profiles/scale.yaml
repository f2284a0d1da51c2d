description: A worker is added with scale.yml and removed with remove-node.yml, on nodes that have a proxy in their login.
nodes:
  - {name: cp1, groups: [kube_control_plane, kube_node, etcd]}
  - {name: w1, groups: [kube_node], joins: scale}
ansible:
  vars:
    kube_network_plugin: none
    kube_proxy_mode: iptables
    dns_mode: manual
    manual_dns_server: 10.77.0.1
    # With these, a new worker leaves no_proxy as it is, and so must restart nothing.
    no_proxy_exclude_workers: true
    additional_no_proxy: intranet.test,10.77.0.12,w1
internal: [intranet.test]
steps:
  - {name: deploy, playbook: cluster.yml, tags: [facts, kubelet], skip_tags: [etcd, preinstall, resolvconf, win_nodes]}
  - name: scale
    playbook: scale.yml
    vars:
      # Each of these two has a play of its own.
      download_run_once: true
      resolvconf_mode: "{{ 'host_resolvconf' if inventory_hostname == 'w1' else 'none' }}"
      # Ansible 2.19 makes None of the empty templates that set these two.
      base: ""
      head: ""
    tags: [facts, kubelet, resolvconf]
    skip_tags: [etcd, preinstall]
    expect: {restarts: none}
  - name: remove-node
    playbook: remove-node.yml
    vars: {node: w1, skip_confirmation: true}
    skip_tags: [bootstrap_os, files, ip6tables, iptables, network]
x-kubespray:
  include: [login-proxy]
  covers:
    - scale.yml
    - remove-node.yml
    - playbooks/scale.yml
    - playbooks/remove_node.yml
    - roles/remove?node/p*
  seconds: 150
  absent: [etcd]
  skip_downloads: [cni, containerd, crictl, etcd, nerdctl, runc]
  skip_images: true
  steps:
    deploy: {roles: [bootstrap_os|bootstrap-os, container-engine, download, kubernetes/control-plane|kubernetes/master], probes: none}
    scale: {roles: [bootstrap_os|bootstrap-os, container-engine, download, kubernetes/kubeadm, kubernetes/node-label], probes: [pull-outside]}
    remove-node: {probes: none}
