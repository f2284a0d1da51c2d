version: 1
description: >-
  With no proxy at all, Ansible's omit marker is written as the repository's proxy.
nodes:
  - {name: cp1, groups: [control_plane], packages: [dnf]}
ansible:
  vars:
    fault: repo-proxy-is-omit-marker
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
