version: 1
description: >-
  The drop-in sets HTTP_PROXY alone, which Go does not use for https.
nodes:
  - {name: cp1, groups: [control_plane], packages: [containerd]}
ansible:
  vars:
    fault: runtime-gets-only-http-proxy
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
