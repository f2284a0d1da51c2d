version: 1
description: >-
  Each node builds no_proxy from its own variables, so only one knows the API's other name.
nodes:
  - {name: cp1, groups: [control_plane], packages: [containerd], vars: {aliases: [api.corp.test]}}
  - {name: w1, groups: [workers], packages: [containerd]}
ansible:
  vars:
    fault: nodes-disagree-on-no-proxy
    http_proxy: "{{ lab_proxy_url }}"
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
rules: {no-proxy-inconsistent: error}
