version: 1
description: >-
  A second runtime's template builds a list of its own, which lacks the user's entries.
nodes:
  - {name: cp1, groups: [control_plane], packages: [containerd]}
ansible:
  vars:
    fault: runtimes-disagree-on-no-proxy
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
