version: 1
description: >-
  The handler only starts containerd, so after a change of proxy the daemon keeps the old one.
nodes:
  - {name: cp1, groups: [control_plane], packages: [containerd]}
ansible:
  vars:
    fault: new-proxy-without-restart
    http_proxy: "{{ lab_proxy_url }}"
internet:
  images:
    - {name: "registry.example.test/pause:*"}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: prepare
    run: systemctl stop containerd
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [runtime]
  - name: change-proxy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [runtime]
    proxy: second
    vars: {http_proxy: "{{ lab_second_proxy_url }}"}
components:
  - {name: runtime, match: {unit: containerd.service}, proxy: required}
