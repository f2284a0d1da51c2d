version: 1
description: >-
  The upgrade blanks the proxy that a login brings.
nodes:
  - {name: cp1, groups: [control_plane], login_proxy: {no_proxy: "localhost,cp1,10.77.0.11,cluster.local"}}
ansible:
  vars:
    http_proxy: "{{ lab_proxy_url }}"
internal: [cluster.local]
steps:
  - name: upgrade
    playbook: ../../fixtures/deployer/upgrade.yml
    tags: [control-plane]
components:
  - {name: control-plane, match: {file: /etc/kubernetes/manifests/*}, proxy: forbidden}
