version: 1
description: >-
  The play blanks the proxy that a login brings.
nodes:
  - {name: cp1, groups: [control_plane], login_proxy: {no_proxy: "localhost,cp1,10.77.0.0/24,cluster.local"}}
ansible:
  vars:
    http_proxy: "{{ lab_proxy_url }}"
internal: [cluster.local]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [control-plane, peers]
