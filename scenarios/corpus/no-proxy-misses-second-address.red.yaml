version: 1
description: >-
  no_proxy has the address that Ansible connects to, but not the one that services listen on.
nodes:
  - {name: cp1, groups: [control_plane], packages: [containerd], second_address: true}
ansible:
  vars:
    fault: no-proxy-misses-second-address
    http_proxy: "{{ lab_proxy_url }}"
    ip: "{{ lab_second_address }}"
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
