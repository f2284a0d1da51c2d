version: 1
description: >-
  dnf's proxy is whichever of the two is set.
nodes:
  - {name: cp1, groups: [control_plane], packages: [dnf]}
ansible:
  vars:
    https_proxy: "{{ lab_proxy_url }}"
internet:
  direct: serve
  packages:
    - {repository: "https://rpm.example.test/el9", format: rpm, name: node-tools}
internal: [cluster.local, 10.233.0.0/18, 10.233.64.0/18]
steps:
  - name: deploy
    playbook: ../../fixtures/deployer/cluster.yml
    tags: [dnf]
components:
  - {name: packages, match: {role: dnf}, proxy: allowed}
