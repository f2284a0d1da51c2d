version: 1
description: >-
  The host name is taken from the URL by a parser.
nodes:
  - {name: cp1, groups: [control_plane]}
ansible:
  vars:
    http_proxy: "{{ lab_proxy_url }}"
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [subscription]
