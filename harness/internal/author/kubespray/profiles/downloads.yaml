description: Every download that is on by default, fetched once and handed out, with images saved and loaded.
nodes:
  - {name: cp1, groups: [kube_control_plane, kube_node, etcd]}
ansible:
  vars: {download_run_once: true}
steps:
  - {name: deploy, playbook: cluster.yml, skip_tags: [etcd, preinstall, resolvconf]}
x-kubespray:
  covers: [roles/download/*]
  variables: [downloads]
  seconds: 75
  absent: [kubeadm, kubelet, kubelet-unit, etcd, control-plane, cluster-clients, package-manager]
  steps:
    deploy: {roles: [container-engine, download], probes: [pull-outside]}
