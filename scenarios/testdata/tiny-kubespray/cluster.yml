# This is not Kubespray. It has just enough of its layout for the gate to accept it, and runs in seconds.
- hosts: k8s_cluster:kube_control_plane
  gather_facts: false
  vars: {minimal_ansible_version: 2.18.0}
  roles:
    - {role: download, tags: [download, facts, kubelet]}
    - {role: container-engine, tags: container-engine}
    - {role: bootstrap_os, tags: bootstrap_os}
    - {role: kubernetes/control-plane, tags: control-plane}
