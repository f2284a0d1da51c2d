version: 1
description: >-
  no_proxy has the nodes' range and domain, so adding one changes nothing on the others.
nodes:
  - {name: cp1.cluster.local, groups: [control_plane], packages: [containerd]}
  - {name: w1.cluster.local, groups: [workers, new], packages: [containerd], joins: scale}
ansible:
  vars:
    http_proxy: "{{ lab_proxy_url }}"
    node_subnet: 10.77.0.0/24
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
    expect: {restarts: none}
components:
  - {name: runtime, match: {unit: containerd.service}, proxy: required}
