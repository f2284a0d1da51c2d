version: 1
description: >-
  With no proxy, the repository has no proxy line.
nodes:
  - {name: cp1, groups: [control_plane], packages: [dnf]}
ansible:
  vars:
    http_proxy: ""
internet:
  direct: serve
  packages:
    - {repository: "https://rpm.example.test/el9", format: rpm, name: node-tools}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [dnf]
    proxy: none
