version: 1
description: >-
  Both runtimes get the one generated list.
nodes:
  - {name: cp1, groups: [control_plane], packages: [containerd]}
ansible:
  vars:
    http_proxy: "{{ lab_proxy_url }}"
    additional_no_proxy: git.corp.test
internet:
  images:
    - {name: "registry.example.test/pause:*"}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [runtime, builder]
components:
  - {name: runtime, match: {unit: containerd.service}, proxy: required}
rules: {no-proxy-inconsistent: error}
