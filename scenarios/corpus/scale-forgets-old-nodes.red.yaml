version: 1
description: >-
  no_proxy lists nodes one by one, and adding one leaves the old nodes' lists as they were.
nodes:
  - {name: cp1, groups: [control_plane], packages: [containerd]}
  - {name: w1, groups: [workers, new], packages: [containerd], joins: scale}
ansible:
  vars:
    fault: scale-forgets-old-nodes
    http_proxy: "{{ lab_proxy_url }}"
internet:
  images:
    - {name: "registry.example.test/pause:*"}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [runtime]
  - name: scale
    playbook: ../../fixtures/deployer/scale.yml
    tags: [runtime]
components:
  - {name: runtime, match: {unit: containerd.service}, proxy: required}
