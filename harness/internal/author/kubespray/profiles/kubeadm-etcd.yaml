description: etcd under kubeadm as Calico's datastore, a route reflector, WireGuard, a time zone and a bastion, with a proxy in the nodes' login.
notes: ["Left out: the runtime, container images, and most of preinstall and the apps."]

nodes:
  - {name: cp1, groups: [kube_control_plane, etcd, bastion]}
  - {name: w1, groups: [calico_rr]}

ansible:
  vars:
    etcd_deployment_type: kubeadm
    calico_datastore: etcd
    calico_wireguard_enabled: true
    cluster_id: 1.0.0.1
    ntp_enabled: true
    ntp_package: chrony
    ntp_timezone: Etc/UTC
    skip_kubeadm_images: true

internet:
  packages:
    - {repository: "{{ gate_apt_mirror }}", name: wireguard}
    - {repository: "{{ gate_apt_mirror }}", name: chrony, version: "9999", units: {chronyd.service: /bin/sleep infinity}}

steps:
  - name: deploy
    playbook: cluster.yml
    tags: [bastion, bootstrap_os, facts, download, kubelet, control-plane, kubeadm, network]
    skip_tags: [container-engine, win_nodes]
  - name: upgrade
    playbook: upgrade-cluster.yml
    limit: cp1
    tags: [facts, control-plane]
    skip_tags: [container-engine, win_nodes]
    # With a further name, the API server's certificate is made again.
    vars: {supplementary_addresses_in_ssl_keys: [api.intranet.test]}
  # The play that fills the controller's cache runs only with this variable.
  - {name: upgrade-by-cache, playbook: upgrade-cluster.yml, limit: cp1, tags: [preinstall], vars: {download_run_once: true}, until: {task: "*Check if calico ready"}}

x-kubespray:
  include: [container-kernel, login-proxy]
  covers:
    - playbooks/boilerplate.yml
    - playbooks/cluster.yml
    - playbooks/upgrade_cluster.yml
    - roles/bastion-ssh-config/*
    - roles/kubernetes/control-plane/tasks/kubeadm-etcd.yml
    - roles/kubernetes/control-plane/tasks/kubeadm-setup.yml
    - roles/kubernetes/control-plane/tasks/kubeadm-upgrade.yml
    - roles/kubernetes/kubeadm/*
    - roles/kubernetes/preinstall/tasks/*ntp*
    - roles/network_plugin/calico*
  seconds: 105
  absent: [container-runtime, etcd]
  skip_downloads: [containerd, crictl, etcd, nerdctl, runc]
  skip_images: true
  steps:
    deploy: {probes: none}
    upgrade: {probes: none}
