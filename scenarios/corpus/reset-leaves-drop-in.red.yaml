version: 1
description: >-
  The reset's list of files lacks containerd's drop-in.
nodes:
  - {name: cp1, groups: [control_plane], packages: [containerd]}
ansible:
  vars:
    fault: reset-leaves-drop-in
    http_proxy: "{{ lab_proxy_url }}"
internet:
  images:
    - {name: "registry.example.test/pause:*"}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [runtime]
  - name: reset
    playbook: ../../fixtures/deployer/reset.yml
    expect: {settings: absent}
components:
  - {name: runtime, match: {unit: containerd.service}, proxy: required}
