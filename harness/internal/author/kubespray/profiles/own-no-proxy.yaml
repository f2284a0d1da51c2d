description: An inventory's own no_proxy, which Kubespray must use in place of the one that it generates.

nodes:
  - {name: cp1, groups: [kube_control_plane, kube_node, etcd]}

ansible:
  vars:
    no_proxy: localhost,127.0.0.1,cp1,10.77.0.11,10.0.0.0/8,svc,cluster.local,intranet.test

# The generated list would lack this one.
internal: [intranet.test]

steps:
  - {name: deploy, playbook: cluster.yml}

x-kubespray:
  covers: [roles/network_facts/*]
  seconds: 25
  absent: [cluster-clients, control-plane, etcd, kubeadm, kubelet, kubelet-unit, package-manager]
  steps:
    deploy: {roles: [container-engine], probes: [pull-outside, pull-intranet]}
