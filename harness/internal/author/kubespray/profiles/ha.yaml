description: All of cluster.yml for two control planes, a worker, separate etcd and a load balancer, with a proxy in the nodes' login.
notes: ["Only w1 gets a runtime. kubeadm's stand-in fails once on each control plane, so that the second tries run too."]

ansible:
  vars:
    deploy_container_engine: "{{ inventory_hostname == 'w1' }}"

internet:
  stand_ins:
    - name: kubeadm
      answers:
        - args: ["init --config*", "join --config*controlplane*"]
          when: '{{not (exists "/var/tmp/kubeadm-failed")}}'
          contact: https://lb.cluster.test:6443/healthz
          write: {/var/tmp/kubeadm-failed: ""}
          print_error: timed out waiting for the condition
          exit: 1

steps:
  # With any_errors_fatal, Ansible would end the playbook once both control planes have been rescued.
  - {name: deploy, playbook: cluster.yml, vars: {any_errors_fatal: false}, skip_tags: [validate-container-engine]}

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
  seconds: 240
  steps:
    deploy: {probe_nodes: [w1]}
