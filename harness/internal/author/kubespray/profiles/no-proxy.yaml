description: A deploy with no proxy at all, which must work and write no setting.
nodes:
  - {name: cp1, groups: [kube_control_plane, kube_node, etcd]}
steps:
  - name: deploy
    playbook: cluster.yml
    proxy: none
    tags: [facts, kubelet, network, cert-manager, kubelet-csr-approver]
    skip_tags: [etcd, preinstall, resolvconf, win_nodes]
    expect: {settings: absent}
x-kubespray:
  include: [charts-and-manifests]
  covers:
    - roles/bootstrap?os/tasks/debian.yml
    - roles/kubernetes-apps/ingress_controller/cert_manager/*
    - roles/network_facts/*
  variables: [proxy_env]
  seconds: 60
  absent: [etcd]
  steps:
    deploy:
      roles: [bootstrap_os|bootstrap-os, container-engine, download, kubernetes/control-plane|kubernetes/master]
      probes: [pull-outside, apt]
