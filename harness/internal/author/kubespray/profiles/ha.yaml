description: All of cluster.yml for two control planes, a worker, separate etcd and a load balancer, with a proxy in the nodes' login.
notes: ["Only w1 gets a runtime."]

ansible:
  vars:
    deploy_container_engine: "{{ inventory_hostname == 'w1' }}"

steps:
  - {name: deploy, playbook: cluster.yml, skip_tags: [validate-container-engine]}

x-kubespray:
  include: [four-nodes]
  covers:
    - cluster.yml
    - playbooks/cluster.yml
    - roles/kubernetes/client/*
    - roles/kubernetes/control-plane/handlers/*
    - roles/kubernetes/control-plane/tasks/kubeadm-se*
    - roles/kubernetes/control-plane/templates/kubeadm-controlplane*
    - roles/kubernetes/kubeadm/*
    - roles/kubernetes/node*
    - roles/kubernetes/preinstall/*
    - roles/kubernetes-apps/ansible/*
    - roles/kubernetes-apps/cluster_roles/*
    - roles/kubernetes-apps/policy_controller/*
    - roles/kubernetes-apps/utils/*
    - roles/network_plugin/calico*
    - roles/network_plugin/cni/*
    - roles/network_plugin/tasks/*
    - roles/win_nodes/*
  variables: [proxy_disable_env]
  seconds: 180
  steps:
    deploy: {probe_nodes: [w1]}
