version: 1
description: >-
  With the proxy unset, the task that writes the drop-in is merely skipped, so containerd keeps the old proxy.
nodes:
  - {name: cp1, groups: [control_plane], packages: [containerd]}
ansible:
  vars:
    fault: removed-proxy-keeps-drop-in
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
  - name: remove-proxy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [runtime]
    proxy: none
    vars: {http_proxy: ""}
    expect: {settings: absent}
components:
  - {name: runtime, match: {unit: containerd.service}, proxy: required}
