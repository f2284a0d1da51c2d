description: With no_proxy_exclude_workers, a new worker leaves the other nodes' no_proxy as it is.

nodes:
  - {name: cp1, groups: [kube_control_plane, kube_node, etcd]}
  - {name: w1, groups: [kube_node], joins: facts}

ansible:
  vars:
    no_proxy_exclude_workers: true
    # Users who set the option cover their workers like this.
    additional_no_proxy: intranet.test,10.77.0.12,w1

internal: [intranet.test]

steps:
  - {name: deploy, playbook: cluster.yml}
  - {name: facts, playbook: playbooks/facts.yml, skip_tags: [bootstrap_os]}
  - {name: again, playbook: cluster.yml, limit: cp1, skip_tags: [download], expect: {settings: unchanged, restarts: none}}

x-kubespray:
  covers: [roles/network_facts/*]
  seconds: 40
  absent: [cluster-clients, control-plane, etcd, kubeadm, kubelet, kubelet-unit, package-manager]
  steps:
    deploy: {roles: [container-engine], probes: [pull-outside]}
    facts: {probes: none}
    again: {roles: [container-engine], probes: none}
