description: Every part of the no_proxy that Kubespray generates, each on a host or in a range that no other part covers.
notes: ["Only cp1 gets a runtime, and only https_proxy is set. Nothing else is installed."]
nodes:
  - {name: cp1, groups: [kube_control_plane]}
  # As behind NAT, the others reach w1 at an address that it does not have.
  - {name: w1, groups: [kube_node], vars: {access_ip: 10.99.0.12}}
  - {name: w2, groups: [calico_rr]}
  - {name: etcd1, groups: [etcd]}
ansible:
  vars:
    https_proxy: "{{ lab_proxy_url }}"
    # These differ from the defaults, so that a default written in place of the variable shows.
    dns_domain: k8s.test
    kube_service_addresses: 10.96.0.0/16
    kube_pods_subnet: 10.97.0.0/16
    ipv6_stack: true
    kube_service_addresses_ipv6: fd96::/116
    kube_pods_subnet_ipv6: fd97::/112
    # Kubespray leaves out a node's own address if it has an access_ip, so w1's is added here.
    additional_no_proxy: intranet.test,10.77.0.12
internal:
  - intranet.test
  - 10.99.0.12
  - fd96::/116
  - fd97::/112
  - cp1.k8s.test
  - w1.k8s.test
  - w2.k8s.test
  - etcd1.k8s.test
  - host-of-w1
  - host-of-w1.k8s.test
steps:
  - {name: rename, node: w1, run: hostname host-of-w1}
  - {name: facts, playbook: playbooks/facts.yml, skip_tags: [bootstrap_os]}
  - {name: deploy, playbook: cluster.yml, limit: cp1}
  # Go never sends loopback to a proxy. Python, in which Ansible downloads, does unless the list says otherwise.
  - name: loopback
    node: cp1
    run: |
      while IFS= read -rd '' variable; do export "$variable"; done <"/proc/$(systemctl show --value -p MainPID containerd)/environ"
      for host in localhost 127.0.0.1; do
        python3 -c 'import sys, urllib.request; urllib.request.urlopen(sys.argv[1])' "https://$host:8443" 2>/dev/null || true
      done
x-kubespray:
  include: [load-balancer]
  covers:
    - playbooks/facts.yml
    - playbooks/internal_facts.yml
    - roles/container-engine/containerd/tasks/main.yml
    - roles/container-engine/containerd/templates/*proxy*
    - roles/network_facts/*
  variables: [no_proxy, proxy_env]
  seconds: 35
  absent: [cluster-clients, control-plane, etcd, kubeadm, kubelet, kubelet-unit, package-manager]
  steps:
    facts: {probes: none}
    deploy: {roles: [container-engine], probes: [pull-outside, pull-intranet], probe_nodes: [cp1]}
