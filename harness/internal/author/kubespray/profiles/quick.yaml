description: "Deploy and upgrade with containerd: the bootstrap, the runtime, the downloads, kubelet and kubeadm."

notes:
  - >-
    Left out: etcd, preinstall, most of node, the upgrade's bootstrap, draining, a second control plane, the plays for workers (--nodes 2 runs them),
    crun, gVisor, Kata, youki, network plugins other than Cilium, and add-ons other than cert-manager and Helm charts.
    No cluster comes up, and the upgrade is to the same version.

ansible:
  vars:
    kube_network_plugin: cni
    kube_proxy_mode: iptables
    # These save time. Debian's containerd would not read the files that they write.
    containerd_registries_mirrors: []
    containerd_base_runtime_specs: {}

x-narrowed: &narrowed
  # Until 2020 the plays that gather facts and work out the proxy variables had no tag.
  tags: [untagged, facts, kubelet]
  # These tasks share a tag with a wanted role, so they have to be skipped by name.
  skip_tags: [etcd, preinstall, resolvconf, win_nodes]

steps:
  - {name: deploy, <<: *narrowed}
  - {name: upgrade, <<: *narrowed}
  - {name: scale, <<: *narrowed}
  - {name: change-proxy, <<: *narrowed}
  - {name: unset-proxy, <<: *narrowed}
  # The lab's network is not the node's to restart.
  - {name: reset, skip_tags: [network]}

x-kubespray:
  include: [whole-playbooks]
  seconds: 60
  covers:
    - cluster.yml
    - upgrade-cluster.yml
    - playbooks/cluster.yml
    - playbooks/upgrade_cluster.yml
    - roles/bootstrap?os/tasks/debian.yml
    - roles/container-engine/containerd/*
    - roles/download/*
    - roles/kubernetes/control-plane/*
  absent: [etcd]
  vars:
    crun_enabled: false
    gvisor_enabled: false
    kata_containers_enabled: false
    youki_enabled: false
    # An upgrade runs openssl once for each of these names.
    apiserver_sans: [localhost, 127.0.0.1]
  # The roles that install these fetch them too, and once is enough.
  skip_downloads: [cni, containerd, cri_dockerd, crictl, crio, etcd, kubeadm, nerdctl, runc, skopeo]
  # All images go through the same tasks, and kubeadm's are still pulled.
  skip_images: true
  steps:
    deploy: {roles: [container-engine, download, bootstrap_os|bootstrap-os, kubernetes/control-plane|kubernetes/master]}
    upgrade: {roles: [container-engine, download, kubernetes/control-plane|kubernetes/master]}
    scale: {roles: [container-engine, download, bootstrap_os|bootstrap-os, kubernetes/kubeadm]}
    change-proxy: {roles: [container-engine, download, bootstrap_os|bootstrap-os]}
    unset-proxy: {roles: [container-engine, download, bootstrap_os|bootstrap-os]}
  further:
    - {when: {gate_workers: true}, roles: kubernetes/kubeadm}
    - {when: {kube_network_plugin: cilium}, tags: cilium}
    - {when: {cilium_deploy_additionally: true}, tags: cilium}
    - {when: {kube_network_plugin: custom_cni}, tags: custom_cni}
    - {when: {cert_manager_enabled: true}, tags: cert-manager}
    - {when: {helm_enabled: true}, tags: helm}
    - {when: {kubelet_csr_approver_enabled: true}, tags: kubelet-csr-approver}
