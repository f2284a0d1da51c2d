version: 1
description: >-
  The drop-in doubles each percent sign.
nodes:
  - {name: cp1, groups: [control_plane], packages: [containerd]}
proxy:
  auth: {user: ci, password: "s3cret@lab"}
ansible:
  vars:
    http_proxy: "{{ lab_proxy_url }}"
internet:
  direct: serve
  images:
    - {name: "registry.example.test/pause:*"}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [runtime]
components:
  - {name: runtime, match: {unit: containerd.service}, proxy: required}
