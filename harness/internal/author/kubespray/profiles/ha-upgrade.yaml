description: All of upgrade-cluster.yml for two control planes, a worker, separate etcd and a load balancer, with a proxy in the nodes' login.
notes: ["The old cluster is made by kubeadm's stand-in. Only etcd1 gets a runtime, and only w1 a system upgrade. Left out: draining."]

nodes:
  - {name: cp1}
  - {name: cp2}
  - {name: w1, groups: [calico_rr]}
  - {name: etcd1}

ansible:
  vars:
    deploy_container_engine: "{{ inventory_hostname == 'etcd1' }}"
    drain_nodes: false # Ansible would sleep for 15 seconds on each node
    cluster_id: 1.0.0.1
    system_upgrade: "{{ inventory_hostname == 'w1' }}"
    system_upgrade_autoclean: true
    system_upgrade_reboot: never

internet:
  stand_ins:
    - {name: kubeadm, nodes: ["cp*", "w*"], file: /usr/local/bin/kubeadm}
    - {name: kubectl, nodes: ["cp*"], file: /usr/local/bin/kubectl}

steps:
  - name: old-cluster
    run: |
      echo 'controlPlaneEndpoint: lb.cluster.test:6443' >/tmp/cluster.yaml
      case $LAB_NODE in
        cp*) kubeadm init --config /tmp/cluster.yaml ;;
        w*) kubeadm join --config /tmp/cluster.yaml ;;
      esac
  - {name: upgrade, playbook: upgrade-cluster.yml, skip_tags: [validate-container-engine]}

x-kubespray:
  include: [four-nodes]
  covers:
    - "*upgrade?cluster.yml"
    - roles/kubernetes/control-plane/tasks/kubeadm-upgrade.yml
    - roles/upgrade/*
  seconds: 230
  steps:
    upgrade: {probe_nodes: [etcd1]}
