version: 1
description: >-
  In a dual-stack cluster, no_proxy has only the nodes' IPv4 addresses.
nodes:
  - {name: cp1, groups: [control_plane], packages: [containerd]}
network: dual
ansible:
  vars:
    fault: no-proxy-misses-ipv6-addresses
    http_proxy: "{{ lab_proxy_url }}"
    ip6: "{{ lab_address6 }}"
internet:
  images:
    - {name: "registry.example.test/pause:*"}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [runtime]
components:
  - {name: runtime, match: {unit: containerd.service}, proxy: required}
