version: 1
description: >-
  containerd is given the intercepting proxy's CA.
nodes:
  - {name: cp1, groups: [control_plane], packages: [containerd]}
proxy:
  intercept: true
ansible:
  vars:
    http_proxy: "{{ lab_proxy_url }}"
    proxy_ca: "{{ lab_proxy_ca }}"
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
