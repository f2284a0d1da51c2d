version: 1
description: >-
  A node that joins downloads through the proxy, as the first did.
nodes:
  - {name: cp1, groups: [control_plane]}
  - {name: w1, groups: [workers, new], joins: scale}
ansible:
  vars:
    http_proxy: "{{ lab_proxy_url }}"
internet:
  direct: serve
  files:
    - {url: "https://dl.example.test/*/agent", text: agent}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [download]
  - name: scale
    playbook: ../../fixtures/deployer/scale.yml
    tags: [download]
components:
  - {name: downloads, match: {role: download}, proxy: allowed}
