version: 1
description: >-
  The play that generates no_proxy needs no proxy.
nodes:
  - {name: cp1, groups: [control_plane]}
ansible:
  vars:
    http_proxy: "{{ lab_proxy_url }}"
internet:
  files:
    - {url: "https://dl.example.test/*/agent", text: agent}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [download]
